"""Asks a host what its sandboxes are to be made of."""

import json
from urllib.parse import urlsplit

from shunter.shared.opencode import service
from shunter.shared.records.sandbox import HostFacts, PackageSettings
from shunter.shared.runtime import Runtime
from shunter.shared.workspace import commands, script
from shunter.shared.workspace.sandbox import plugin

# /etc is not given whole: root could read its keys, and anyone the passwords in a tool's config.
_FROM_ETC = (
    "alternatives ld.so.* ld-musl* passwd group hosts nsswitch.conf localtime timezone os-release debian_version "
    "ssl/certs ssl/cert.pem ssl/openssl.cnf ca-certificates pki/ca-trust pki/tls/certs pki/tls/cert.pem "
    "pki/tls/openssl.cnf crypto-policies mime.types protocols services terminfo fonts locale.alias magic "
    "static/ssl java* python* perl php R chromium* maven/m2.conf maven/logging"
)
_SYSTEM = (
    "/usr /bin /sbin /lib /lib32 /lib64 /opt /nix/store /snap /home/linuxbrew /sys/devices/system/cpu /sys/fs/cgroup"
)
_MACOS = "/System /Library/Developer /Library/Frameworks /Applications/Xcode.app /private/etc/ssl /private/var/select"
_FOLDERS = [*_SYSTEM.split(), *_MACOS.split(), *(f"/etc/{name}" for name in _FROM_ETC.split())]
# Under the home folder. Where one ends with a star, a sandbox can install other versions beside the host's.
_TOOLCHAINS = (
    ".pyenv .nvm .rbenv .asdf .tool-versions .volta .sdkman/candidates .bun/bin .deno/bin .cargo/bin sdk "
    ".rustup/settings.toml .rustup/toolchains/* .local/share/mise/installs/* .local/share/mise/shims "
    ".local/share/mise/plugins .local/share/uv/python/*-* .local/share/uv/tools/*/ .local/share/pipx/venvs "
    ".local/pipx/venvs .local/share/fnm .cache/ms-playwright/* .config/opencode/skills .claude/skills .agents/skills"
)
_VARIABLES = (
    "PATH PYENV_ROOT PYENV_VERSION NVM_DIR RUSTUP_HOME RUSTUP_TOOLCHAIN GOROOT JAVA_HOME VOLTA_HOME ASDF_DIR "
    "ASDF_DATA_DIR MISE_DATA_DIR DEVELOPER_DIR TZ SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE "
    "NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO CARGO_HTTP_CAINFO UV_NATIVE_TLS NIX_SSL_CERT_FILE NIX_LD NIX_LD_LIBRARY_PATH"
)
_HOMEBREWS_DATA = [
    f"{prefix}/{path}"
    for prefix in ("/opt/homebrew", "/usr/local", "/home/linuxbrew/.linuxbrew")
    for path in ("var", "etc/redis.conf", "etc/valkey.conf")
]
# With this, pip would fail after every install, since it cannot write pyenv's shims.
_PYENVS_REHASH = "~/.pyenv/pyenv.d/exec/pip-rehash.bash"
_TOOLS_SECONDS = 60
_REDIS_PORT = 6379


def listed_paths(runtime: Runtime) -> list[str]:
    tables = [runtime.options.sandbox, *(project.sandbox for project in runtime.options.projects.values())]
    return sorted({path for table in tables for path in table.read + table.write})


def gather(runtime: Runtime, packages: PackageSettings) -> tuple[HostFacts, script.Answers]:
    """Gives the facts, and the script's own answers for finding a remedy."""
    machine, installed = runtime.machine, f"plugin-{plugin.version()}"
    private = [machine.home, machine.config_file, machine.redis_socket.parent, *packages.config_files]
    private += [
        *_HOMEBREWS_DATA,
        _PYENVS_REHASH,
        *filter(None, [runtime.store.redis.connection_pool.connection_kwargs.get("path")]),
    ]
    found = commands.ask(
        runtime,
        "host_facts",
        pid=runtime.host.process_id(),
        folders=_FOLDERS,
        toolchains=_TOOLCHAINS.split(),
        passed_on=_VARIABLES.split(),
        private=map(str, private),
        listed=listed_paths(runtime),
        installed=installed,
        installed_files=plugin.files(),
    )

    def folder(key: str) -> str:
        return found.one(key).rstrip("/")

    facts = HostFacts(
        is_mac=found.one("system") == "Darwin",
        program=found.one("program"),
        disables_userns=bool(found.one("disables_userns")),
        mounts_proc=bool(found.one("mounts_proc")),
        runtime=found.one("runtime"),
        plugin=f"{folder('state')}/{installed}",
        home=folder("home"),
        state=folder("state"),
        temporary=folder("temporary"),
        host_data=folder("host_data"),
        private=_under_every_name(found.all("private"), found.all("alias")),
        closed_ports=_own_ports(runtime),
        links=dict(link.split("\n", 1) for link in found.all("link")),
        folders=list(dict.fromkeys(path.rstrip("/") for path in found.all("folder") if path.rstrip("/"))),
        toolchains=[path.rstrip("/") for path in found.all("toolchain")],
        user_sites=found.all("user_site"),
        variables=dict(variable.split("=", 1) for variable in found.all("variable")),
        packages=packages,
    )
    return facts, found


def _under_every_name(private: list[str], aliases: list[str]) -> list[str]:
    """Adds the names that private paths have beneath listed links, each of which is its name and then its target."""
    links = [alias.split("\n") for alias in aliases]
    others = (f"{name}/{path.removeprefix(real)}" for name, real in links for path in private if path.startswith(real))
    return list(dict.fromkeys([*private, *others]))


def _own_ports(runtime: Runtime) -> list[int]:
    machine = runtime.machine
    urls = [urlsplit(url) for url in (service.find(machine).url, machine.url)]
    redis = runtime.store.redis.connection_pool.connection_kwargs
    ports = {machine.port, *(url.port for url in urls), None if "path" in redis else redis.get("port", _REDIS_PORT)}
    return sorted(filter(None, ports))


def ask_package_tools(runtime: Runtime) -> tuple[PackageSettings, list[str]]:
    from shunter.shared.workspace.sandbox import package_tools  # late, since it is slow to import and seldom needed

    return package_tools.read(commands.ask(runtime, "package_tools", _TOOLS_SECONDS).one)


def find_downloads(runtime: Runtime, host: HostFacts, pages: list[str]) -> tuple[list[str], bool]:
    """Gives the hosts that the registries' pages send downloads to, and whether every registry answered."""
    from shunter.shared.workspace.sandbox import package_tools

    if not pages:
        return [], True
    fetch = 'cd / && BUN_BE_BUN=1 exec "$@"'
    output = runtime.shell.run(fetch, host.runtime, f"{host.plugin}/downloads.ts", *pages, seconds=_TOOLS_SECONDS)
    answers = json.loads(script.Answers(output).one("pages"))
    return [name for page in filter(None, answers) for name in package_tools.downloads_in(page)], None not in answers
