"""What is played while the `worker` process crashes. Each story judges its own outcome, from outside."""

from pkgutil import iter_modules

import pytest

pytest.register_assert_rewrite(*(story.name for story in iter_modules(__path__, f"{__name__}.")))
