"""The real OpenCode, spared the work that no test looks at.

It builds its catalogue of every provider's models anew for each directory, and each test has two new directories.
Its tools, prompts and agents are all there. The demo's tests run it as it comes.
"""

from shunter.cli.demo.opencode import PrivateOpenCode


def _model(dollars_a_million):
    """As the catalogue has it."""
    cache = {"read": dollars_a_million / 10, "write": dollars_a_million * 1.25}
    return {
        "cost": {"input": dollars_a_million, "output": dollars_a_million * 5, "cache": cache},
        "variants": [{"id": "high", "body": {"thinking": {"type": "enabled", "budget_tokens": 9000}}}],
        "limit": {"context": 200_000, "output": 64_000},
    }


_CONFIG = {
    "plugins": [f"-opencode.{name}" for name in ("models.dev", "provider.*", "websearch.*", "wellknown", "vcs.hg")],
    "providers": {"anthropic": {"models": {"claude-sonnet-4-5": _model(3), "claude-haiku-4-5": _model(1)}}},
    "snapshots": False,
}
PLANTED_PASSWORD = "planted-fake-1"
_VARIABLES = {
    "PLANTED_URL": f"postgres://app:{PLANTED_PASSWORD}@localhost/shop",  # for tests that list it in `env`
    "OPENCODE_DISABLE_FILEWATCHER": "1",
    "OPENCODE_DISABLE_FFF": "1",  # its index of a directory's files
    "OPENCODE_LOG_LEVEL": "WARN",
    "BUN_JSC_useFTLJIT": "0",  # it never runs long enough to repay its runtime's last compiler tier
}


class LeanOpenCode(PrivateOpenCode):
    def __init__(self, folder, model_url, **variables):
        """A variable that is None is taken out of its environment."""
        super().__init__(folder, model_url, config=_CONFIG)
        self.variables = variables

    def _environment(self):
        given = super()._environment() | _VARIABLES | self.variables
        return {name: value for name, value in given.items() if value is not None}
