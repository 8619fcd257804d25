import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from shunter.cli.commands.simulate import simulate
from shunter.shared.errors import InvalidError

HEADER = "trace,t,in,out,prefix_shared,static_tokens,stop,api_time"
ROWS = [
    "01,0,100000,300,0,10000,tool_use,8.5",
    "01,500,100000,300,100000,10000,end_turn,20.5",
    "01,1000,100000,300,100000,10000,,",
]
TABLE = "\n".join([HEADER, *ROWS, ""])


def run(folder: Path, content: str | bytes, *options: str) -> str:
    file = folder / "requests.csv"
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return CliRunner().invoke(simulate, [str(file), *options], catch_exceptions=False).output


def test_json_gives_each_policys_ratio_to_doing_nothing(tmp_path: Path) -> None:
    ratios = json.loads(run(tmp_path, TABLE, "--json"))
    # Two lapses cost 230,000. Two keep-alives prevent both; `cost` also pays for the return that never comes.
    assert 0.087 < ratios.pop("cost") < 0.5
    assert ratios == {"nothing": 1.0, "plugin": 1.276, "fixed": 0.776, "oracle": 0.087}


def test_the_table_says_what_was_replayed(tmp_path: Path) -> None:
    output = run(tmp_path, TABLE, "--ttl", "400")
    assert "Sessions: 1. Requests: 3. Cache lifetime: 400 s." in output
    assert "  oracle   0.087  " in output


@pytest.mark.parametrize(
    "content",
    [
        pytest.param("\ufeff" + TABLE.replace("\n", "\r\n"), id="BOM and CRLF"),
        pytest.param(TABLE.upper().replace(",", ", "), id="capitals and spaces"),
        pytest.param("\n" + TABLE.replace("\n", "\n\n,,,\n"), id="blank rows"),
        pytest.param(TABLE.replace(",", ";"), id="semicolons"),
        pytest.param(TABLE.replace(",", "\t"), id="tabs"),
        pytest.param("\n".join([HEADER, *reversed(ROWS)]), id="rows out of order"),
        pytest.param("\n".join(["model," + HEADER, *("m," + row for row in ROWS)]), id="another column"),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_result(tmp_path: Path, content: str) -> None:
    assert run(tmp_path, content) == run(tmp_path, TABLE)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "there is no header"),
        (HEADER, "no requests under the header"),
        (TABLE.encode("utf-16"), "is not UTF-8 text"),
        (TABLE.replace("01,500", "é,500").encode("latin-1"), "line 3 is not UTF-8 text"),
        ("My requests\n\n" + TABLE, "line 1: there is no header"),
        (TABLE + TABLE, "line 5: stop is 'stop'"),
        (TABLE.replace(",", ";").replace(".", ","), "line 2: api_time is '8,5'; write seconds"),
        (TABLE.replace(",", ";").replace("01;1000", "01;1.000"), "line 4: t is '1.000'; that could be thousands"),
        (TABLE.replace("20.5", "20,5"), "line 3: 9 cells under 8 columns"),
        (TABLE.replace("prefix_shared", "shared"), "line 1: the header lacks prefix_shared"),
        (TABLE.replace("api_time", "api_time,in"), "line 1: the header repeats in"),
        (TABLE.replace("500,100000", "500,100.000"), "line 3: in is '100.000'; write a whole number"),
        (TABLE.replace("01,500", "01,nan"), "line 3: t is 'nan'; write seconds"),
        (TABLE.replace("01,1000", '01,"1,000"'), "line 4: t is '1,000'; that could be thousands or decimals"),
        (TABLE.replace("end_turn", "done"), "line 3: stop is 'done'; write end_turn or tool_use"),
        (TABLE.replace("01,500", ",500"), "line 3: trace is empty"),
        (TABLE + "Total,1500,300000,900,200000,30000,,29", "line 5: trace is 'Total'; remove the row"),
        (TABLE + "01,1200", "line 5: 2 cells under 8 columns"),
        (TABLE + '"01,1200', "line 5: .* check the quotes"),
        (f"{HEADER}\n{ROWS[0]}", "no session came back to an expired cache"),
    ],
)
def test_a_file_that_cannot_be_replayed_is_told_why(tmp_path: Path, content: str | bytes, message: str) -> None:
    with pytest.raises(InvalidError, match=message):
        run(tmp_path, content)


def test_a_missing_file_is_named(tmp_path: Path) -> None:
    with pytest.raises(InvalidError, match=r"cannot read .*absent\.csv: No such file"):
        CliRunner().invoke(simulate, [str(tmp_path / "absent.csv")], catch_exceptions=False)
