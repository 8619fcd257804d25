"""What the fixtures' generator and their tests agree on. Both the release and today's code import it."""

from pathlib import Path

FIXTURES = Path(__file__).parent / "format-1"

# Stored records name directories, so the fixtures are made in one that can exist on any machine.
ROOT = Path("/var/tmp/shunter-format-1")
SHOP, NOTES = ROOT / "shop", ROOT / "notes"

# Each works in a directory of its own under NOTES, since two Workers never edit one at once.
THREADS = ("question", "failed", "blocked", "budget", "approval", "family", "running", "queued", "parked", "unrouted")

TIMERS = "shunter:default:timers"

SECRETS = {
    "HOOK_SECRET": "whsec_c2h1bnRlci10ZXN0LXNlY3JldC1vZi0zMi1ieXRlcyE=",
    "SLACK_SECRET": "the-signing-secret",
    "SLACK_TOKEN": "xoxb-the-bot-token",
}


def make_directories():
    for directory in (SHOP, *(NOTES / thread for thread in THREADS)):
        directory.mkdir(parents=True, exist_ok=True)


def stored_jobs(redis):
    """The description of each job, by the place that holds it."""

    def described(job_ids):
        return sorted(redis.hget(f"rq:job:{job_id}", "description") for job_id in job_ids)

    return {
        "queued": described(redis.lrange("rq:queue:shunter-default", 0, -1)),
        "parked": sorted(redis.smembers("shunter:default:parked:default")),
        "failed": described(redis.zrange("rq:failed:shunter-default", 0, -1)),
        "scheduled": described(redis.zrange(TIMERS, 0, -1)),
    }
