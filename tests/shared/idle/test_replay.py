from shunter.shared.idle.records import Activity, Kind, ModelRequest
from shunter.shared.idle.replay import Recorded, Replay, Trace
from shunter.shared.idle.terms import CacheTerms


def recorded(at: float, shared_tokens: int = 100_000) -> Recorded:
    return Recorded(ModelRequest(at, 100_000, 15_000, 10, Activity.IDLE), shared_tokens)


def test_what_a_policy_sees_does_not_depend_on_what_came_next() -> None:
    past = [recorded(0), recorded(700)]
    futures = [[], [recorded(1100)], [recorded(9000, shared_tokens=0), recorded(9900)]]
    seen = {list(Trace(past + future).periods(200))[1].request for future in futures}
    assert seen == {past[1].request}


def test_a_thousand_finished_workers_cost_no_more_than_the_first_ten() -> None:
    replay = Replay(CacheTerms(300, 0.1, 1.25, 5, 4096))
    bills = []
    for _ in range(1000):
        replay.play(Trace([recorded(0)], Kind.WORKER))
        bills.append(replay.bills["cost"])
    assert 0 < bills[9] == bills[-1] < 200_000
    assert replay.bills["fixed"] == 1000 * 30_000
