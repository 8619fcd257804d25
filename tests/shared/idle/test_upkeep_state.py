import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from shunter.cli.main import main
from shunter.shared.idle import accounts, decisions, returns
from shunter.shared.idle.following import Billed
from shunter.shared.idle.records import Activity, Agenda, Kind, LivePeriod, ModelRequest, Upkeep
from shunter.shared.idle.savings import savings
from shunter.shared.idle.terms import assumed_terms
from shunter.shared.records.spend import Spend
from shunter.shared.runtime import Runtime
from shunter.shared.store.transition import transact


@pytest.fixture
def runtime(tmp_path, redis_url):
    (tmp_path / "shunter.toml").write_text(f'namespace = "{tmp_path.name}"')
    return Runtime.open(
        {"SHUNTER_HOME": str(tmp_path), "SHUNTER_CONFIG": str(tmp_path / "shunter.toml"), "REDIS_URL": redis_url}
    )


def period(started_at, **more):
    request = ModelRequest(started_at, 100_000, 10_000, 10, Activity.IDLE)
    return LivePeriod(step_id="s", model="acme/one", request=request, **more)


def test_a_period_counts_once_it_is_quiet_whether_or_not_it_returns_with_no_timer(runtime):
    now = runtime.store.now()
    ages = {"young": (10, False), "soon back": (10, True), "never back": (400, False), "back": (400, True)}
    for name, (age, is_back) in ages.items():
        facts = (Upkeep(id=name, session_kind=Kind.WORKER), period(now - age))
        transact(runtime.store, lambda tx, facts=facts: returns.count_open(tx, *facts, 300))
        if is_back:
            transact(runtime.store, lambda tx, facts=facts: returns.count_return(tx, *facts, now, 300))

    counters = transact(runtime.store, lambda tx: returns.counters(tx, *facts))

    assert counters == {"worker:idle:quiet": 2, "worker:idle:back_by_570": 1}


def test_three_misses_in_a_row_stop_a_models_keep_alives_and_unpriced_figures_are_in_tokens(runtime):
    kept = period(0, keep_alives=1, kept_alive_at=285, agenda=Agenda(terms=assumed_terms()))
    stopped = []
    for cached in (0, 0, 100_000, 0, 0, 0):
        billed = Billed(kept, 500, Spend(prompt_tokens=100_000, cached_tokens=cached), 0)
        transact(runtime.store, lambda tx: accounts.keep_alive_sent(tx, Upkeep(id="s"), kept, kept.agenda))
        transact(runtime.store, lambda tx, billed=billed: accounts.came_back(tx, Upkeep(id="s"), billed))
        stopped.append(accounts.keep_alives_miss(runtime.store, "acme/one"))

    assert stopped == [False] * 5 + [True]
    assert savings(runtime.store)["net"] == {"tokens": 115_000 - 6 * 10_050, "estimated": True}


def test_writers_at_once_rotate_the_log_and_tear_no_line(tmp_path):
    path, line = tmp_path / "new" / "decisions.jsonl", json.dumps({"filler": "x" * 100_000})

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: decisions.append(path, [line]), range(60)))

    older, newer = (file.read_text().splitlines() for file in (path.with_suffix(".jsonl.1"), path))
    assert (len(older), len(newer), set(older + newer)) == (53, 7, {line})
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_log_that_cannot_be_written_stops_nothing(runtime, tmp_path, caplog):
    idle = runtime.options.idle.model_copy(update={"log_file": str(tmp_path)})

    decisions.announce(runtime, idle, decisions.LogEvent.LOADED)

    assert "check idle.log_file" in caplog.text
    assert runtime.store.redis.xlen(runtime.store.keys.decisions) == 1


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--idle-seconds 300", "idle_seconds (300) must be below cache_ttl_seconds (300)"),
        ("--idle-seconds 0", "greater than 0"),
        ("--idle-seconds 60 --cache-ttl-seconds 60", "must be below cache_ttl_seconds (60)"),
        ("--log-file here.jsonl", "must be an absolute path, or false"),
    ],
)
def test_autocompact_refuses_bad_options_before_it_starts_anything(tmp_path, flags, complaint):
    (tmp_path / "shunter.toml").touch()
    environ = {"SHUNTER_HOME": str(tmp_path / "state"), "SHUNTER_CONFIG": str(tmp_path / "shunter.toml")}

    result = CliRunner(env=environ).invoke(main, ["autocompact", *flags.split()])

    assert (result.exit_code, complaint in result.stderr) == (1, True)
    assert not (tmp_path / "state").exists()
