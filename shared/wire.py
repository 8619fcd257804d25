"""The spelling of requests and answers for HTTP, the Router's tools and `--json`."""

from functools import cache
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel

from shunter.shared.text import printable

View = dict[str, Any]


@cache
def wire_name(name: str) -> str:
    """Spells thread_id as threadID, as the plugins that Shunter replaces do."""
    return to_camel(name.removesuffix("_id")) + "ID" if name.endswith("_id") else to_camel(name)


class Request(BaseModel):
    model_config = ConfigDict(
        alias_generator=wire_name,
        validate_by_name=True,
        extra="forbid",
        frozen=True,
        defer_build=True,
        str_min_length=0,  # any bound makes pydantic refuse half a surrogate pair, which could not be stored
    )


def view(**fields: Any) -> View:
    """Leaves out what is absent. Times, whose names end in `at`, become epoch milliseconds."""
    return {
        wire_name(name): round(value * 1000) if name.rpartition("_")[2] == "at" else value
        for name, value in fields.items()
        if value is not None
    }


def _not_blank(text: str) -> str:
    if not text or text.isspace():
        raise ValueError("must not be blank")
    return text


def _plain(text: str) -> str:
    if printable(text) != text or "\n" in text:
        raise ValueError("must be one line with no control characters")
    return text.strip()


def _whole_number_as_text(value: object) -> object:
    if isinstance(value, float):  # 1700000000.10 and 1700000000.1 would become one name
        raise ValueError("must be text or a whole number; put it in quotes")
    return str(value) if type(value) is int else value


NotBlank = AfterValidator(_not_blank)
Label = Annotated[str, Field(max_length=200), BeforeValidator(_whole_number_as_text), NotBlank, AfterValidator(_plain)]
Line = Annotated[str, Field(max_length=2_000), NotBlank]
Words = Annotated[str, Field(max_length=100_000), NotBlank]
TicketID = Annotated[Label, Field(description="As tk_….")]
WorkerID = Annotated[Label, Field(description="A Worker's, as ses_….")]
ThreadID = Annotated[Label, Field(description="As in a trigger's tag.")]
