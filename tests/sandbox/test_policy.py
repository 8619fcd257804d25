"""The pure parts: which files a sandbox has, what the package tools' answers come to, and the remedies."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from shunter.cli.demo import opencode
from shunter.shared.config import Options
from shunter.shared.config.sections import SandboxOptions
from shunter.shared.records.sandbox import HostFacts, PackageSettings
from shunter.shared.workspace.sandbox import mounts, package_tools, remedies
from shunter.shared.workspace.sandbox.mounts import Access, holds
from shunter.shared.workspace.sandbox.policy import Sandbox, why_not_in_place
from shunter.shared.workspace.script import Answers

PRIVATE = ["/opt/me/.local/state/shunter/", "/opt/me/.config/shunter/shunter.toml", "/usr/etc/npmrc"]
HOST = HostFacts.model_construct(
    runtime="/opt/me/.opencode/bin/opencode",
    home="/opt/me",
    temporary="/tmp",
    private=PRIVATE,
    links={"/bin": "usr/bin"},
    folders=["/usr", "/opt", "/bin", "/opt/me", "/tmp", "/opt/me/.local/bin", "/usr/src/app/.venv/bin"],
    toolchains=[".pyenv"],
    user_sites=[],
    packages=PackageSettings(),
)


def access_to(path, wanted):
    planned = mounts.plan(HOST, wanted, ["/usr/src/app", "/opt/me/code/app"])
    innermost = max((folder for folder in planned if holds(folder, path)), key=len, default=None)
    return planned[innermost] if innermost and planned[innermost] in (Access.READ, Access.WRITE) else None


@pytest.mark.parametrize(
    ("path", "wanted", "access"),
    [
        ("/usr/bin/git", {}, Access.READ),
        ("/opt/me/.pyenv/bin", {}, Access.READ),
        ("/opt/me/.local/bin/uv", {}, Access.READ),
        ("/opt/me/.ssh/id", {}, None),
        ("/usr/src/app/.env", {}, None),
        ("/usr/src/app/.venv/bin/python", {}, None),
        ("/usr/etc/npmrc", {}, None),
        ("/tmp/agent.sock", {}, None),
        ("/usr/src/app/.env", {"/usr/src/app": Access.READ}, Access.READ),
        ("/opt/me/code/app/a", {"/opt/me/code": Access.WRITE}, Access.WRITE),
        ("/opt/me/.local/state/shunter/ws/a", {"/opt/me/.local/state/shunter/ws": Access.WRITE}, Access.WRITE),
    ],
)
def test_a_sandbox_has_the_system_and_what_is_wanted_but_no_home_or_checkout_within_those(path, wanted, access):
    assert access_to(path, wanted) is access


_AROUND = ["/", "/opt", "/opt/me", "/opt/me/.local", "/opt/me/.local/state", "/opt/me/.config", "/usr", "/usr/etc"]


@given(st.dictionaries(st.sampled_from(_AROUND), st.sampled_from([Access.READ, Access.WRITE])))
def test_no_folder_that_the_operator_lists_brings_a_private_path_with_it(wanted):
    assert [access_to(path + "token" * path.endswith("/"), wanted) for path in PRIVATE] == [None] * 3


def test_the_package_tools_settings_come_without_their_credentials():
    said = {
        "pip": "global.index-url='https://old.example/simple'\n:env:.index-url='https://me:SECRET@py.example/simple'\n"
        "global.proxy='http://me:SECRET@proxy.example'\nglobal.extra-index-url='\\nfile:///srv/py/simple'\n",
        "uv": "--index-url https://me:SECRET@uv.example:8443/x9Qk2SECRET7fLp0aZ3vB8nW/simple?key=SECRET\n",
        "npm": "npm warn old\n"
        + json.dumps(
            {
                "registry": "https://npm.example/",
                "@a:registry": "http://a.example",
                "//npm.example/:_authToken": "SECRET",
            }
        ),
        "cargo": '[registries.own]\nindex = "sparse+https://own.example/"\ntoken = "SECRET"\n',
        "cargo_default": "failed to download from `https://crates.example/config.json`",
        "go": json.dumps(
            {"GOPROXY": "https://me:SECRET@go.example,direct", "GOSUMDB": "sums.example", "GOAUTH": "SECRET"}
        ),
        "mise": '[tools]\nnode = "22"\n[env]\nKEY = "SECRET"\n',
    }

    settings, pages = package_tools.read(lambda name: said.get(name, ""))

    assert "SECRET" not in settings.model_dump_json() + str(pages)
    names = ["a.example:80", "crates.example:443", "go.example:443", "npm.example:443", "own.example:443"]
    assert settings.hosts == [*names, "py.example:443", "sums.example:443", "uv.example:8443"]
    assert (settings.paths, "https://py.example/simple/pip/" in pages) == (["/srv/py"], True)
    assert settings.files[".config/mise/config.toml"] == '[tools]\nnode = "22"\n'


@given(st.text(), st.sampled_from(["pip", "pip_help", "uv", "npm", "yarn", "cargo", "cargo_default", "go", "mise"]))
def test_whatever_else_a_tool_prints_opens_no_host(text, tool):
    assert package_tools.read(lambda name: text * (name == tool))[0].hosts == []


def test_only_a_pages_downloads_count_and_not_its_other_links():
    page = (
        '<a href="https://blog.example/">x</a><a href="https://files.example/a.whl#sha256=1">a</a><a href="../b.whl">'
    )
    page += '{"homepage": "https://home.example", "tarball": "https:\\/\\/tars.example/a.tgz", "dl": "http://dl.example:81/c"}'

    assert package_tools.downloads_in(page) == ["dl.example:81", "files.example:443", "tars.example:443"]


@pytest.mark.parametrize(
    ("complaint", "facts", "remedy"),
    [
        ("", "release=ubuntu debian\0missing=bubblewrap", "sudo apt install bubblewrap"),
        ("", "release=rocky rhel fedora\0missing=bubblewrap", "sudo dnf install bubblewrap"),
        ("", "release=alpine\0missing=bash", "sudo apk add bash"),
        ("", "system=Darwin", "npm install --global @anthropic-ai/sandbox-runtime"),
        ("bwrap: loopback: Failed RTM_NEWADDR", "program=x\0apparmor=1", "bwrap-userns-restrict"),
        ("bwrap: setting up uid map: Permission denied", "program=x\0apparmor=1", "bwrap-userns-restrict"),
        ("bwrap: No permissions to create new namespace", "program=x\0container=yes", "seccomp=unconfined"),
        ("bwrap: No permissions to create new namespace", "program=x", "user.max_user_namespaces"),
    ],
)
def test_each_system_gets_its_own_remedy(complaint, facts, remedy):
    assert remedy in remedies.remedy(complaint, Answers(f"\0{facts}\0"))


def test_a_projects_lists_add_to_those_at_the_top_and_its_mode_holds_if_it_sets_one():
    projects = {
        "a": {"directory": "/a", "sandbox": {"allow_hosts": [" B.Example. "]}},
        "b": {"directory": "/b", "sandbox": {"mode": "on"}},
    }
    options = Options.model_validate({"sandbox": {"mode": "off", "allow_hosts": ["a.example"]}, "projects": projects})

    assert options.sandbox_of("a").allow_hosts == ["a.example", "b.example"]
    assert options.unconfined == "a, work outside projects"


@pytest.mark.parametrize(
    "table", [{"allow_hosts": ["https://a.example"]}, {"allow_hosts": ["*"]}, {"tools": ["*"]}, {"read": ["a"]}]
)
def test_an_entry_that_could_not_mean_what_it_says_is_refused(table):
    with pytest.raises(ValidationError):
        Options.model_validate({"sandbox": table})


def test_the_plugins_own_tests_pass():
    environment = {"PATH": os.environ["PATH"], "BUN_BE_BUN": "1"}
    plugins = Path(__file__).parents[2] / "plugins"

    done = subprocess.run([opencode.install(), "test"], cwd=plugins, env=environment, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr


def test_in_place_a_folder_with_the_hosts_programs_is_read_only():
    host = HOST.model_copy(update={"variables": {"PATH": "/srv/app/node_modules/.bin:/srv/tools/:/usr/bin"}})

    assert Sandbox(host, SandboxOptions(), "/s", "/srv/app", []).guarded[4:] == ["/srv/app/node_modules"]
    assert why_not_in_place(host, "/srv/tools") == "is on the host's PATH"
