"""The scripted model of one ticket's Worker."""

import shlex

from chaos.code.merges import shop
from chaos.code.merges.cases import Work
from support.model import DONE, shell

_SENT_BACK = "Run `git merge main`"
_FINISHED = "FINISHED"
_GIT = "git -c user.name=Worker -c user.email=worker@example.com"
# Keeps both sides of a conflict, and takes another name if its own is taken.
_FIT = """
rm -f .git/*.lock
{git} merge --no-edit main
grep -rl --exclude-dir=.git '^<<<<<<< ' . | xargs -r sed -i '/^[<=>]\\{{7\\}}/d'
{check} || echo {number} > {number}.name
git add --all --force && {git} commit --allow-empty -m Fit
"""


class Agent:
    """Repeats its command until it has seen that finish, since a kill of the host can cut it off."""

    def __init__(self, folder, number, work):
        self._number, self._work, self._lock = number, work, folder / f"worker-{number}.lock"
        paths = [shop.edited(number), shop.added(number), shop.added_too(number), *["notes"] * (work is Work.CONFLICTS)]
        self.marks = {path: f"MARK-ticket{number}-{index}-END" for index, path in enumerate(paths)}

    def answer(self, request):
        if any(_FINISHED in (call.result or "") for call in request.new_calls):
            return DONE
        is_sent_back = any(_SENT_BACK in prompt for prompt in request.prompts)
        script = _FIT.format(git=_GIT, check=shop.CHECK, number=self._number) if is_sent_back else self._change()
        return shell(shlex.join(["flock", "--close", str(self._lock), "sh", "-c", script]) + f" && echo {_FINISHED}")

    def _change(self):
        number = self._number
        steps = [f"mkdir -p $(dirname {shop.added(number)})", f"rm -f {shop.deleted(number)}"]
        steps += [f"(grep -qs {mark} {path} || echo {mark} >> {path})" for path, mark in self.marks.items()]
        return " && ".join(steps + [f"echo taken > {number}.name"] * (self._work is Work.CLASHES))
