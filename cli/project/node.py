"""Proposes a setup and checks for Node."""

import re
from typing import Any

from shunter.cli.project.manifests import Files, Proposal, read_json, strings, table

# npm comes last, since its lock file is the one that is left behind by mistake.
_LOCK_FILES = {
    "pnpm": ("pnpm-lock.yaml",),
    "yarn": ("yarn.lock",),
    "bun": ("bun.lock", "bun.lockb"),
    "npm": ("package-lock.json", "npm-shrinkwrap.json"),
}
_CONFIG_FILES = {
    "pnpm": ("pnpm-workspace.yaml", ".pnpmfile.cjs"),
    "yarn": (".yarnrc", ".yarnrc.yml", ".yarn"),
    "bun": ("bunfig.toml",),
    "npm": (),
}
_DEPENDENCIES = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_INSTALL_SCRIPTS = (
    *("preinstall", "install", "postinstall", "prepublish", "preprepare", "prepare", "postprepare", "dependencies"),
    "pnpm:devPreinstall",
)


def propose(files: Files) -> Proposal | None:
    if "package.json" not in files:
        return None
    package = read_json(files, "package.json")
    named, _, version = str(package.get("packageManager", "")).partition("@")
    locked = [manager for manager, locks in _LOCK_FILES.items() if files.keys() & locks]
    manager = named if named in _LOCK_FILES else next(iter(locked), "npm")
    checks = _checks(manager, table(package, "scripts").get("test"))
    why_not = _what_else_it_reads(files, package)
    if not why_not and not any(table(package, kind) for kind in _DEPENDENCIES):
        return Proposal(checks=checks)

    if manager not in locked:
        setup = "npm install --no-package-lock" if manager == "npm" else f"{manager} install"
    elif manager == "npm":
        setup = "npm ci"
    elif manager == "yarn" and (".yarnrc.yml" in files or (named == "yarn" and not version.startswith("1."))):
        setup = "yarn install --immutable"
    else:
        setup = f"{manager} install --frozen-lockfile"
    notes = [f"There is no lock file for {manager}, so versions may differ between runs."] * (manager not in locked)
    if why_not:
        return Proposal(setup, None, checks, [*notes, f"No setup_files: {why_not}."])
    return Proposal(setup, ["package.json", *_LOCK_FILES[manager], ".npmrc", *_CONFIG_FILES[manager]], checks, notes)


def _checks(manager: str, script: object) -> list[str]:
    if not isinstance(script, str) or not script.strip() or "no test specified" in script:
        return []
    command = "bun run test" if manager == "bun" else f"{manager} test"  # `bun test` is Bun's own runner
    watches_unless_in_ci = re.search(r"\b(react-scripts|craco|react-app-rewired) test\b", script)
    return [f"CI=true {command}" if watches_unless_in_ci else command]


def _what_else_it_reads(files: Files, package: dict[str, Any]) -> str | None:
    """Says why an install depends on more than the manifest and its lock file."""
    scripts = table(package, "scripts")
    for name in _INSTALL_SCRIPTS:
        if scripts.get(name) not in (None, "", "husky", "husky install"):  # which only sets up git's hooks
            return f"installing runs the `{name}` script, which may read any file"
    if "binding.gyp" in files:
        return "installing builds native code"
    if "workspaces" in package or "pnpm-workspace.yaml" in files:
        return "installing reads the packages of its workspaces"
    pnpm = table(package, "pnpm")
    wanted = strings([*(package.get(kind) for kind in (*_DEPENDENCIES, "overrides", "resolutions")), pnpm])
    is_local = any(re.match(r"(file|link|portal|patch|workspace):|\.|/|~/", text) for text in wanted)
    if is_local or "patchedDependencies" in package | pnpm:
        return "some Node dependencies are local files"
    return None
