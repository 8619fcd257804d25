from pathlib import PurePosixPath
from posixpath import normpath

import pytest

from shunter.shared.rules.directories import Hint, aliases, hint, is_within, meant, mentions

LONG = "/srv/" + "很长的目录名" * 6
PLACES = ["/srv/api", "/srv/my app", "/srv/my", "/srv/项目", "/srv/v1.2", "/srv/it's (old)", "/home/ann/code", LONG]
EXISTING = {str(path) for place in PLACES for path in (place, *PurePosixPath(place).parents)}


def named_in(text):
    found = mentions(text)
    real = {reading: normpath(reading.replace("~", "/home/ann")) for m in found for reading in m.readings}
    return meant(found, {reading: path for reading, path in real.items() if path in EXISTING})


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    "sentence",
    [
        *("{}", "Fix {} now", "in {}.", "in {}/.", "in {}, then", "in {}?!", "in {}...", "in {}/...", "{}: fix it"),
        *('"{}"', "'{}'", "`{}`", "({})", "[{}]", "**{}**", "|{}|", "dir={}\nnext", "\u201c{}\u201d"),
        *("请在{}里修复", "在{}/\uff0c修复", "目录:{}。", "「{}」", "见https://example.com/a\uff0c在{}改"),
    ],
)
def test_a_path_is_found_whatever_stands_around_it(sentence, place):
    assert named_in(sentence.format(place)) == [place]


@pytest.mark.parametrize(
    "text",
    [
        *("https://example.com/srv/api", "https://example.com/?next=/srv/api", "https://example.com/#/srv"),
        *(
            "https://example.com/文档/srv",
            "git@host:/srv/api",
            "and/srv",
            "./srv",
            "../srv",
            "</srv>",
            "// srv",
            "1 / 2",
        ),
        *("/", "~/", "/srv/missing", "/srv/missing/deeper", "/srv/不存在", "/srv/api-2", "/srv/<name>/x", "/srv/*"),
        *("${HOME}/srv", "/srv/项目/home", "/srv/不存在/home"),
    ],
)
def test_what_only_looks_like_a_place_names_none_and_no_parent(text):
    assert named_in(f"See {text} today") == []


def test_several_paths_come_in_order_once_each_with_the_home_and_escaped_spaces_read():
    assert named_in(r"~/code and /srv/my\ app and ~/code") == ["/home/ann/code", "/srv/my app"]
    assert named_in("把/srv/项目和/srv/api合并") == ["/srv/项目", "/srv/api"]


def test_a_text_full_of_paths_gives_the_host_a_bounded_number_to_check():
    assert sum(len(mention.readings) for mention in mentions("/a 长" * 100_000)) <= 640


def test_a_place_holds_itself_and_what_is_under_it_but_not_a_longer_name():
    paths = ["/srv/api", "/srv/api/x", "/srv/api-2", "/srv"]
    assert [is_within(path, ["/srv/api"]) for path in paths] == [True, True, False, False]


KNOWN = aliases({"API": "/srv/backend"}, ["/a/Shop", "/b/shop", "/a/Shop", "/c/商店", "/"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Fix the Api.", Hint(["/srv/backend"], "a known alias")),
        ("修复商店的问题", Hint(["/c/商店"], "a known alias")),
        ("去api修登录", Hint(["/srv/backend"], "a known alias")),
        ("the shop", Hint(["/a/Shop", "/b/shop"], "ambiguous: ask which is meant")),
        ("rapid shopping, api-docs", Hint(["/default"], "the default: say that you used it")),
    ],
)
def test_an_alias_is_a_whole_word_in_any_case_and_one_that_fits_two_is_a_question(text, expected):
    assert hint(text, named=[], remembered=None, known=KNOWN, default="/default") == expected


def test_a_named_path_comes_before_the_threads_and_that_before_an_alias():
    def chosen(named, remembered):
        return hint("api", named=named, remembered=remembered, known=KNOWN, default="/default").directories

    assert (chosen(["/named"], "/thread"), chosen([], "/thread")) == (["/named"], ["/thread"])
    assert hint("it", named=[], remembered=None, known=KNOWN, default=None).directories == []
