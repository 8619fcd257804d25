import secrets
from concurrent.futures import ThreadPoolExecutor

import pytest
from rq import Queue
from rq.serializers import JSONSerializer

from shunter.shared.config import Options
from shunter.shared.errors import ConflictError
from shunter.shared.records.base import Record
from shunter.shared.store.connection import connect
from shunter.shared.store.jobs import Job, JobCall
from shunter.shared.store.reader import Store
from shunter.shared.store.transition import Transition, transact


class Tally(Record):
    kind = "tally"

    count: int = 0

    def indexes(self):
        return {"odd" if self.count % 2 else "even": self.count}


@pytest.fixture
def store(redis_url):
    store = Store(connect(redis_url), Options(namespace=f"test-{secrets.token_hex(4)}"))
    transact(store, lambda tx: tx.add(Tally(id="a")))
    return store


def count_up(tx, by=1):
    tx.get(Tally, "a").count += by


def everything(store):
    return {key: store.redis.dump(key) for key in store.redis.keys(f"*{store.keys.namespace}*")}


@pytest.mark.parametrize(
    "meanwhile", [count_up, lambda tx: tx.add(Tally(id="absent"))], ids=["one changed", "one appeared"]
)
def test_nothing_commits_if_a_record_that_was_only_read_is_no_longer_as_it_was(store, meanwhile):
    late = Transition(store)
    late.find_all(Tally, ["a", "absent"])
    late.add(Tally(id="b"))
    late.write("SADD", store.keys.sources, "late")
    late.enqueue(Job.ADMIT)
    late.schedule(JobCall(Job.ADMIT), at=0)
    transact(store, meanwhile)
    before = everything(store)

    assert not late.commit()
    assert everything(store) == before


def test_transitions_that_race_lose_no_change_and_double_no_consequence(store):
    def count_and_note(tx):
        count_up(tx)
        tx.write("RPUSH", store.keys.receipt("a"), tx.get(Tally, "a").count)

    with ThreadPoolExecutor(6) as racers:
        list(racers.map(lambda _: transact(store, count_and_note), range(60)))

    assert store.redis.lrange(store.keys.receipt("a"), 0, -1) == [str(count) for count in range(1, 61)]


def test_indexes_follow_their_record(store):
    def listed():
        return [store.redis.zrange(store.keys.index(name), 0, -1, withscores=True) for name in ("even", "odd")]

    transact(store, lambda tx: count_up(tx, 2))
    assert listed() == [[("a", 2)], []]
    transact(store, count_up)
    assert listed() == [[], [("a", 3)]]


def test_a_transition_that_only_reads_writes_nothing(store):
    before = everything(store)

    assert transact(store, lambda tx: tx.get(Tally, "a").count) == 0
    assert everything(store) == before


def test_a_job_is_queued_once_until_it_has_started(store, redis_url):
    queue = Queue(store.keys.queue_name, connection=connect(redis_url, decode=False), serializer=JSONSerializer)
    for thread in ("T-1", "T-2", "T-1"):
        transact(store, lambda tx, thread=thread: tx.enqueue(Job.ROUTE, thread))
    assert [list(job.args) for job in queue.jobs] == [["T-1"], ["T-2"]]

    queue.fetch_job(queue.pop_job_id()).set_status("started")
    transact(store, lambda tx: tx.enqueue(Job.ROUTE, "T-1"))
    assert [list(job.args) for job in queue.jobs] == [["T-2"], ["T-1"]]


def test_a_refusal_that_rests_on_a_record_since_changed_is_decided_again_and_any_other_stands(store):
    def refuse_at_zero(tx):
        if tx.get(Tally, "a").count == 0:
            transact(store, count_up)
            raise ConflictError("it is zero")
        raise ConflictError("it is one")

    with pytest.raises(ConflictError, match="it is one"):
        transact(store, refuse_at_zero)
