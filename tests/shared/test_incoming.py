import pytest

from shunter.shared.errors import InvalidError
from shunter.shared.incoming import parse, with_defaults

LEAST = {"source": "test", "threadID": "T-1", "text": "Hello."}


def parsed(item):
    return parse({"": item}, limit=1)[""]


@pytest.mark.parametrize(
    "written",
    [
        1801387800000,
        "1801387800000",
        1801387800000.0,
        "2027-01-31T09:30:00Z",
        "2027-01-31t04:30-05:00",
        "2027-01-31 09:30",
    ],
)
def test_a_time_is_epoch_milliseconds_or_iso_8601(written):
    assert parsed(LEAST | {"createdAt": written}).created_at == 1801387800


@pytest.mark.parametrize(
    ("field", "value", "words"),
    [
        ("createdAt", 1801387800, "looks like epoch seconds"),
        ("createdAt", 1801387800000000, "not between 1970 and 9999"),
        ("createdAt", "01/02/2027", "neither epoch milliseconds nor ISO 8601"),
        ("createdAt", True, "neither"),
        ("id", 1801387800.10, "put it in quotes"),
        ("id", float("nan"), "put it in quotes"),
        ("threadID", True, "valid string"),
        ("threadID", "a\nb", "one line"),
        ("threadID", "x" * 201, "at most 200"),
        ("source", "\x1b[2J", "no control characters"),
        ("directory", "src", "absolute path"),
        ("text", "\ud800", "not valid UTF-8"),
    ],
)
def test_a_bad_value_is_refused_by_its_name(field, value, words):
    with pytest.raises(InvalidError, match=f"^{field}: .*{words}"):
        parsed(LEAST | {field: value})


def test_a_field_may_be_spelt_in_any_case_but_only_once():
    assert parsed({"Source": "test", "thread_id": 12, "TEXT": "Hello."}).thread_id == "12"
    with pytest.raises(InvalidError, match="given twice"):
        parsed(LEAST | {"threadId": "T-2"})


def test_a_default_fills_only_what_is_missing_or_null():
    item = parsed(with_defaults({"thread_id": "own", "Source": None, "text": "x"}, LEAST | {"author": "me"}))

    assert (item.thread_id, item.source, item.author, item.text) == ("own", "test", "me", "x")
