"""The base of every table in shunter.toml, and the kinds of value that they share."""

from pathlib import PurePosixPath
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)


def _absolute(path: str) -> str:
    if not path.startswith(("/", "~/")) or "\0" in path:
        raise ValueError(f"{path!r} must be an absolute path on the OpenCode host")
    return str(PurePosixPath(path))


def _model_name(name: str) -> str:
    if not all(name.partition("/")):
        raise ValueError(f"{name!r} must be written provider/model")
    return name


Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")]
VariableName = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
HostPath = Annotated[str, AfterValidator(_absolute)]
ModelName = Annotated[str, AfterValidator(_model_name)]
