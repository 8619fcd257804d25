import tomllib

import pytest

from shunter.cli.project import config_file
from shunter.shared.errors import ShunterError

VALUES = {"directory": "/srv/api", "setup": None, "checks": ['echo "a\\b"']}
TABLE = {"directory": "/srv/api", "checks": ['echo "a\\b"']}


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# mine\nmax_workers = 2  # no newline",
        '[projects.b]\ndirectory = "/b"\n\n# about budget\n[budget]\nsubtasks = 1\n',
        'projects = { b = { directory = "/b" } }  # inline\n',
        'projects.b.directory = "/b"  # dotted\n',
        '[projects.api]  # mine\ndirectory = "/srv/api"  # here\nsetup = "old"\n\n# about budget\n[budget]\n',
        '[projects.b]\ndirectory = "/b"\n[budget]\n[projects.api]\ndirectory = "/srv/api"  # here\n',
        'projects.api.directory = "/srv/api"  # here\nmax_workers = 2\n',
        'projects = { api = { directory = "/srv/api", setup = "old" } }\n',
    ],
)
def test_the_project_is_set_and_every_comment_stays(text):
    edited = config_file.edited(text, "api", VALUES)
    assert tomllib.loads(edited)["projects"]["api"] == TABLE
    assert all(line[line.index("#") :] in edited for line in text.splitlines() if "#" in line)
    assert ("# about budget\n[budget]" in edited) == ("# about budget" in text)


def test_a_bom_line_ends_a_link_and_the_mode_stay(tmp_path):
    real, link = tmp_path / "real.toml", tmp_path / "shunter.toml"
    real.write_bytes(before := b"\xef\xbb\xbf# mine\r\nmax_workers = 2\r\n")
    real.chmod(0o640)
    link.symlink_to(real)

    assert config_file.write(link, "api", VALUES)
    assert not config_file.write(link, "api", VALUES)

    after = real.read_bytes()
    assert after.startswith(before)
    assert after.count(b"\n") == after.count(b"\r\n")
    assert real.stat().st_mode & 0o777 == 0o640
    assert link.is_symlink()
    assert set(tmp_path.iterdir()) == {real, link}


def test_a_result_that_is_not_valid_replaces_nothing(tmp_path):
    (path := tmp_path / "shunter.toml").write_text("# mine\n")
    with pytest.raises(ShunterError, match="absolute"):
        config_file.write(path, "api", {"directory": "relative"})
    assert path.read_text() == "# mine\n"
