"""docs/redis.md names every key."""

import inspect
import pkgutil
import re
from importlib import import_module
from pathlib import Path

from shunter.shared import records
from shunter.shared.records import indexes
from shunter.shared.records.base import Record
from shunter.shared.store.keys import Keys

PAGE = Path(__file__).parents[3] / "docs" / "redis.md"
NOT_KEYS = ("namespace", "prefix", "queue_name", "job_id", "record", "records", "index", "ANY")


def names_in(holder):
    """What its strings and functions come to, with <> for each part that varies."""
    for name, member in inspect.getmembers(holder):
        if name.startswith("_") or name in NOT_KEYS:
            continue
        if isinstance(member, str):
            yield member
        elif inspect.isroutine(member):
            yield member(*["<>"] * len(inspect.signature(member).parameters))


def kinds(model):
    for subclass in model.__subclasses__():
        if subclass.__module__.startswith("shunter.") and hasattr(subclass, "kind"):
            yield subclass.kind
        yield from kinds(subclass)


def test_every_key_index_and_record_kind_has_a_row():
    for module in pkgutil.walk_packages(records.__path__, f"{records.__name__}."):
        import_module(module.name)
    in_code = {
        *(key.removeprefix("shunter:<>:") for key in names_in(Keys("<>"))),
        *(f"index:{name}" for name in names_in(indexes)),
        *(f"{kind}:<>" for kind in kinds(Record)),
    }
    first_cells = re.findall(r"^\| `(\S+)` \|", PAGE.read_text(), re.MULTILINE)
    on_page = {re.sub(r"<[^>]*>|(?<=:)only$", "<>", cell) for cell in first_cells}

    assert {"trigger:<>", "index:tickets:<>:<>", "rq:queue:shunter-<>", "intake"} <= in_code
    assert not in_code - on_page, f"docs/redis.md has no row for {sorted(in_code - on_page)}"
