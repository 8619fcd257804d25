"""Catches a case's scripts at a chosen step, so that something can be killed just then."""

import shlex
from functools import cache

import psutil

from shunter.shared.workspace import script

# A step is a command that may change something. The count is kept in a file, since many run in subshells.
_TRAP = """
trap_step() {{
  [ -e {folder}/armed ] || return 0
  echo >>{folder}/steps
  trap_count=0
  while read -r _; do trap_count=$((trap_count + 1)); done <{folder}/steps
  [ $trap_count -ge {step} ] && command rm {folder}/armed 2>/dev/null || return 0
  echo "$1" >{folder}/caught
  while {holds} && [ -e {folder}/caught ]; do sleep 0.02; done
}}
"""
_SERVER = "nohup sleep 3600 >/dev/null 2>&1 &"
_STEPS = "".join(
    f'{name}() {{ trap_step $trapped; command {name} "$@"; }}\n' for name in ("git", "mv", "rm", "cp", "ln")
)


class Trap:
    def __init__(self, folder, thread, kill):
        self.thread, self.kill, self.has_struck, self._folder = thread, kill, False, folder
        text = _TRAP.format(folder=shlex.quote(str(folder)), step=kill.step, holds=str(kill.holds).lower())
        # A project's command is one step, and the script to kill is the one that runs it.
        steps = 'trap_step "$SHUNTER_TASK"\n' if kill.script in ("setup", "check") else _STEPS
        (folder / f"trap-{kill.script}").write_text(text + steps)
        self.arm()

    def arm(self):
        (self._folder / "armed").touch()

    def caught(self):
        """Gives the ID of the script's process, once it has reached the step."""
        file = self._folder / "caught"
        said = file.read_text().strip() if file.exists() else ""
        if said.isdigit() or not said:
            return int(said or 0)
        # A command in a sandbox knows only the mark that the script gave it.
        runners = (it for it in psutil.process_iter(["cmdline"]) if f"task={said}" in (it.info["cmdline"] or []))
        return min((runner.pid for runner in runners), default=None)

    def release(self):
        for name in ("armed", "caught"):
            (self._folder / name).unlink(missing_ok=True)


def with_trap(folder, name, command):
    """Gives one of the project's commands. It first starts a server, and then has a step that can be caught."""
    trap = shlex.quote(str(folder / f"trap-{name}"))
    return f"{_SERVER} [ ! -f {trap} ] || . {trap}; {command}"


def lay_in_scripts():
    """Runs in Shunter's processes. Each script then reads its trap, if there is one beside its repository."""
    text_of, prelude = script.text_of, (script._FOLDER / "prelude.sh").read_text()

    @cache
    def trapped(name):
        assert text_of(name).startswith(prelude)
        # The steps of a script in the sandbox count as those of the one that started it.
        own = f'trap_file=${{repository-}}/../trap-{name} trapped=$$ variables="$variables trap_file trapped"\n'
        reads = '[ ! -f "$trap_file" ] || . "$trap_file"\n'
        return prelude + ("" if name.startswith("inside/") else own) + reads + text_of(name).removeprefix(prelude)

    script.text_of = trapped
