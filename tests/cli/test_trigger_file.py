import json

import pytest

from shunter.cli.trigger_file import read_lines
from shunter.shared.errors import InvalidError

ITEMS = [{"text": "Café\u2028au lait"}, {"text": "Two", "threadID": "own"}]
LINES = [json.dumps(item, ensure_ascii=False) for item in ITEMS]


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "in.jsonl").write_bytes(content if isinstance(content, bytes) else content.encode())
        with (tmp_path / "in.jsonl").open("rb") as file:
            return list(read_lines(file, {"threadID": "given"}).values())

    return read


@pytest.mark.parametrize(
    "content",
    ["\n".join(LINES), "\ufeff" + "\r\n\r\n".join(LINES) + "\r\n", "\r".join(LINES), json.dumps(ITEMS, indent=2)],
    ids=["plain", "Windows", "old Mac", "a list"],
)
def test_a_file_as_people_save_it_gives_the_same_triggers(read, content):
    assert read(content) == [ITEMS[0] | {"threadID": "given"}, ITEMS[1]]


def test_one_trigger_may_be_laid_out_over_several_lines(read):
    assert read(json.dumps(ITEMS[1], indent=2)) == [ITEMS[1]]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("\n", "holds no triggers"),
        ("[]", "holds no triggers"),
        ('{}\n\n{"text": }', "line 3 is not JSON: Expecting value at column 10"),
        ("[\n{},\n{,}\n]", "at line 3, column 2"),
        (b'{}\n{"text": "caf\xe9"}', "line 2: not UTF-8"),
        ("{}".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_file_that_cannot_be_read_is_told_where(read, content, words):
    with pytest.raises(InvalidError, match=words):
        read(content)
