"""Where a story is played: a stack with GitHub and Slack around it, whose `worker` crashes once at each point."""

from contextlib import ExitStack, closing
from functools import partial

from chaos.cluster import start_patched
from chaos.crash_points import crash_once_at_each_point, revived
from chaos.killing import RECOVERY_SECONDS
from shunter.shared.store.jobs import Job, JobCall
from support import github, slack
from support.waiting import eventually

PATIENCE = 90
_MOST_ROUNDS = 5
_ENDLESS = {Job.WATCHDOG, Job.TICK}
_SECRETS = {
    "GH_SECRET": github.SECRET,
    "GH_TOKEN": github.TOKEN,
    "SLACK_SECRET": slack.SECRET,
    "SLACK_TOKEN": slack.TOKEN,
}
_CONFIG = """
idle.policy = "off"
{top}
[projects.shop]
directory = "$PROJECT"
{project}
{sources}
[[routes]]
"""


class Stage(ExitStack):
    def __init__(self, stack, folder, wanted):
        super().__init__()
        self.stack, self.folder, self._wanted, self._hit = stack, folder, wanted, folder / "points"
        self.github = self.enter_context(closing(github.GitHub(folder)))
        self.slack = self.enter_context(closing(slack.Slack()))
        self._hit.mkdir()

    def start(self, *, top="", project="", sources=""):
        """With no Router in the way, since the story of messages has crashed its steps."""
        stack = self.stack
        stack.environ |= _SECRETS | {"TMPDIR": str(self.folder)}
        sources = sources or self.slack.config('secret_env = "SLACK_SECRET"', 'approvers = ["UANN"]')
        stack.configure(_CONFIG.format(top=top, project=project, sources=sources))
        stack.start("web", "scheduler")
        self.enter_context(revived(stack.store, self._start_worker(), self._start_worker))
        return stack

    @property
    def points(self):
        return sorted(point.name for point in self._hit.iterdir())

    def rounds(self):
        """Until one meets no new point. A job that is run again may take another path, and skip steps of its first."""
        for number in range(1, _MOST_ROUNDS + 1):
            before = self.points
            yield number
            if self.points == before:
                return

    def until(self, look):
        return eventually(look, PATIENCE)

    def settle(self):
        """By Shunter's own records, so it says only when to judge. Work that is put off for long counts as lost."""
        self.until(self._is_settled)
        assert not self.stack.redis.exists(self.stack.keys.failed_jobs)

    def mention(self, text, thread=None):
        """On Slack. Gives the thread."""
        message = slack.message(f"<@{slack.BOT}> {text}", **{"thread_ts": thread} if thread else {})
        slack.deliver(self.stack, message)
        return thread or message["ts"]

    def said_on(self, thread):
        return [post["text"] for post in self.slack.posts if post["thread_ts"] == thread]

    def _start_worker(self):
        stack, patch = self.stack, partial(crash_once_at_each_point, self._hit, self._wanted)
        stack.processes["worker"] = [start_patched("worker", stack.environ, stack.log_file, patch)]
        return stack.processes["worker"][0]

    def _is_settled(self):
        redis, keys = self.stack.redis, self.stack.keys
        in_hand = (keys.queue, keys.leases, keys.index("busy-sessions:default"))
        soon = self.stack.store.now() + RECOVERY_SECONDS
        busy, timers = redis.pipeline().exists(*in_hand).zrangebyscore(keys.timers, 0, soon).execute()
        calls = [redis.hget(keys.job(timer), "description") for timer in timers]
        return not busy and all(call and JobCall.parse(call).job in _ENDLESS for call in calls)
