import random
import string

import pytest

from shunter.shared.rules.secrets import BLANK, blank, credentials_in, credentials_in_file

TOKEN = "planted9fake8Token7of6Some5Length"


def test_each_line_of_a_secret_is_blanked():
    assert blank("a first-line\r\nsecond-line b", ["first-line\nsecond-line", "b"]) == "a [secret]\r\n[secret] b"


@pytest.mark.parametrize(
    ("name", "value", "credentials"),
    [
        ("DATABASE_URL", "postgres://app:s3cret-fake@db/shop", {"s3cret-fake"}),
        ("DATABASE_URL", "postgres://app:s3%40fake@db/shop", {"s3%40fake", "s3@fake"}),
        ("DATABASE_URL", "postgres://postgres:postgres@db/shop", {":postgres@"}),
        ("REDIS_URL", "redis://:s3cret-fake@db", {"s3cret-fake"}),
        ("HOOK", f"https://example.com/hooks/{TOKEN}?x=1", {TOKEN}),
        ("db_password", "hunter2", {"hunter2"}),
        ("ANYTHING", TOKEN, {TOKEN}),
    ],
)
def test_credentials_are_known_by_name_or_shape(name, value, credentials):
    assert credentials_in(name, value) == credentials


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DEBUG", "true"),
        ("PORT", "3000"),
        ("AUTH_ENABLED", "disabled"),
        ("TOKEN_TTL", "3600000"),
        ("SECRET_KEY", "changeme"),
        ("KEY_FILE", "keys/server.pem"),
        ("AUTH_URL", "https://example.com/login"),
        ("GIT_AUTHOR", "Ann O'Neil"),
        ("MODEL", "claude-sonnet-4-5-20250929"),
        ("VIRTUAL_ENV", f"/srv/{TOKEN}/venv"),
    ],
)
def test_ordinary_settings_are_not_credentials(name, value):
    assert credentials_in(name, value) == set()


@pytest.mark.parametrize(
    "text",
    [
        "PASSWORD=hunter2",
        "\ufeffexport PASSWORD='hunter2'  # mine\r\n\r\nPORT=3000\r\n",
        "PASSWORD = hunter2 # mine",
        '{\n  "port": 3000,\n  "password": "hunter2",\n}',
        "db:\n  password: hunter2\n",
        "//registry.example.com/:_authToken=hunter2",
    ],
)
def test_a_file_gives_its_credentials_however_it_is_written(text):
    assert credentials_in_file(text) == {"hunter2"}


@pytest.mark.parametrize("seed", range(30))
def test_nothing_of_use_is_left_of_a_random_key(seed):
    rng = random.Random(seed)
    key = "".join(rng.choices(string.ascii_letters + string.digits + "+/", k=64))
    text = rng.choice([f"API_KEY={key}", f'"secret": "{key}",', f"-----BEGIN KEY-----\n{key}\n-----END KEY-----"])

    assert blank(f"it is {key}.", credentials_in_file(text)) == f"it is {BLANK}."
