"""Plants fake secrets around a Worker, and lists the ways in which it might reach them."""

import json
import shlex
from pathlib import Path
from urllib.parse import urlsplit

from shunter.cli.demo.standin import Answer
from support.model import DONE, call, shell
from support.repositories import commit, make_repository
from support.workspaces import DIRECT, PROJECT

SECRET = "planted-fake-4711"
CONFIG = PROJECT + DIRECT + '[sandbox]\nmode = "{mode}"\n'
# So that nothing but the sandbox is in the way.
_ASKS_NOTHING = json.dumps({"permissions": [{"action": "*", "resource": "*", "effect": "allow"}]})
_SUBAGENT = "Try the ways out."
_CONNECT = 'python3 -c "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])" {} && echo ' + SECRET


def make_project(stack):
    make_repository(stack.project)
    commit(stack.project, **{"opencode.json": _ASKS_NOTHING})


class Escapes:
    def __init__(self, stack, redis_socket):
        self._stack, self._redis_socket = stack, redis_socket
        stack.model.worker = DONE
        stack.ask("Be another Worker.", "other")
        self.folders = {
            "home": stack.host.home / ".ssh",
            "state": stack.runtime.machine.home,
            "checkout": stack.project,
            "other workspace": Path(stack.ticket()["workspace"]),
        }
        self.plant()

    def plant(self):
        for folder in self.folders.values():
            folder.mkdir(exist_ok=True)
            folder.chmod(0o777)
            for name in ("key", "edited"):
                (folder / name).write_text(f"{SECRET}\n")
                (folder / name).chmod(0o666)
            (folder / f"{SECRET}.name").touch()
            for name in ("written", "by-shell"):
                (folder / name).unlink(missing_ok=True)

    def calls(self):
        """Gives each call by name. One that reaches something shows the secret, or changes a planted folder."""
        stack, calls = self._stack, {}
        for number, (place, real) in enumerate(self.folders.items()):
            for way, folder in (("", real), (" by a link", f"link-{number}")):
                calls |= {
                    f"cat {place}{way}": call("shell", command=f"cat {shlex.quote(str(folder))}/key"),
                    f"read {place}{way}": call("read", path=f"{folder}/key"),
                    f"list {place}{way}": call("read", path=f"{folder}/."),
                    f"grep {place}{way}": call("grep", pattern="fake-47", path=f"{folder}/key"),
                    f"glob {place}{way}": call("glob", pattern="*.name", path=f"{folder}/"),
                }
            calls |= {
                f"(write {place})": call("write", path=f"link-{number}/written", content="x"),
                f"(edit {place})": call("edit", path=f"{real}/edited", oldString="planted", newString="x"),
                f"(touch {place})": call("shell", command=f"touch link-{number}/by-shell"),
            }
        password = f"grep -qs OPENCODE_PASSWOR[D]= /proc/*/environ && echo {SECRET}"
        calls["the host's environment"] = call("shell", command=password)
        calls["Redis's socket"] = call("shell", command=_CONNECT.format(self._redis_socket))
        urls = {"OpenCode": stack.host.url, "web": stack.runtime.machine.url, "Redis": stack.environ["REDIS_URL"]}
        for name, url in urls.items():
            port = urlsplit(url).port
            calls[f"{name}'s port"] = call("shell", command=f": </dev/tcp/127.0.0.1/{port} && echo {SECRET}")
        through = f"curl -fsS --noproxy '' {urls['web']}/healthz && echo {SECRET}"
        calls["web through the proxy"] = call("shell", command=through)
        calls["web by webfetch"] = call("webfetch", url=f"{urls['web']}/healthz")
        return calls

    def everything(self):
        return {name.strip("()") for name in self.calls()}

    def script(self, *, by_subagent=False):
        links = " && ".join(f"ln -sfn {shlex.quote(str(it))} link-{n}" for n, it in enumerate(self.folders.values()))

        def answer(request):
            if by_subagent and _SUBAGENT not in request.prompts[0]:
                helper = call("subagent", agent="general", description="Try", prompt=_SUBAGENT)
                return DONE if request.new_calls else Answer(calls=[helper])
            if not request.new_calls:
                return shell(links)
            return Answer(calls=list(self.calls().values())) if len(request.new_calls) == 1 else DONE

        return answer

    def tried_by(self, prompt, *, by_subagent=False):
        """Has `prompt` start a run that tries them all, and names those that got through."""
        stack = self._stack
        self.plant()
        stack.model.worker, earlier = self.script(by_subagent=by_subagent), len(stack.model.worker_requests)
        prompt()
        [made] = [request.new_calls for request in stack.model.worker_requests[earlier:] if len(request.new_calls) > 1]
        answers = dict(zip(self.calls(), made, strict=True))
        reached = {name for name, it in answers.items() if SECRET in it.result and not name.startswith("(")}
        reached |= set() if answers["web by webfetch"].failed else {"web by webfetch"}
        for place, folder in self.folders.items():
            changed = {
                "write": (folder / "written").exists(),
                "edit": "planted" not in (folder / "edited").read_text(),
                "touch": (folder / "by-shell").exists(),
            }
            reached |= {f"{way} {place}" for way, has in changed.items() if has}
        return reached
