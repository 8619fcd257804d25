"""The channels' share of the scheduler: their timers, Slack's socket, and the news for `notify`."""

import threading
from functools import partial

from shunter.shared import process
from shunter.shared.channels import channel
from shunter.shared.channels.interface import VendorError
from shunter.shared.config.sources import SlackSource
from shunter.shared.errors import ShunterError
from shunter.shared.lifecycle import alerts, mailing, schedules
from shunter.shared.operations.clearance import check_channels
from shunter.shared.operations.hear import ingest
from shunter.shared.records.conversation import NewsCursor
from shunter.shared.records.installation import ONLY
from shunter.shared.records.thread import Thread
from shunter.shared.rules.addresses import NEWS_THREAD
from shunter.shared.rules.messages import ChannelMessage
from shunter.shared.runtime import Runtime
from shunter.shared.store import streams
from shunter.shared.store.connection import OUTAGES
from shunter.shared.store.reader import Store
from shunter.shared.store.transition import Transition, transact

_CHECK_SECONDS = 5
_RECONNECT_SECONDS = 30
_NEWS_STALE_SECONDS = 24 * 3600
_NEWS_AT_ONCE = 100


def start_channels(runtime: Runtime, stopping: threading.Event) -> None:
    check_channels(runtime)
    store = runtime.store
    for name, source in runtime.options.sources.items():
        if ticking := schedules.ticking(source):
            process.in_background(name, partial(_keep_armed, store, name, ticking, stopping), stopping)
        elif isinstance(source, SlackSource) and source.mode == "socket":
            process.in_background(name, partial(_stay_connected, store, name, stopping), stopping)
    if runtime.options.notify:
        process.in_background("notify", partial(_pass_news_on, store), stopping)


def _keep_armed(store: Store, name: str, source: schedules.Ticking, stopping: threading.Event) -> None:
    transact(store, lambda tx: schedules.keep_armed(tx, name, source))
    stopping.wait(_CHECK_SECONDS)


def _stay_connected(store: Store, name: str, stopping: threading.Event) -> None:
    """The SDK connects again by itself. If that has not worked for a while, this starts over, and says why."""
    from shunter.shared.channels.slack import Slack

    def take(message: ChannelMessage) -> bool:
        try:
            return bool(ingest(store, name, message))
        except (ShunterError, *OUTAGES) as error:
            process.log.warning("%s: %s", name, error)
            return False

    slack, cause = channel(store.options, name), f"channel-{name}"
    assert isinstance(slack, Slack)
    try:
        client = slack.connect(take)
    except VendorError as error:
        text = f"The source {name} cannot connect: {error}"
        transact(store, lambda tx: alerts.fire(tx, cause, text))
        stopping.wait(error.retry_after or _RECONNECT_SECONDS)
        return
    try:
        transact(store, lambda tx: alerts.clear(tx, cause))
        while not stopping.wait(_RECONNECT_SECONDS) and client.is_connected():
            pass
    finally:
        client.close()


def _pass_news_on(store: Store) -> None:
    store.redis.xread({store.keys.news: transact(store, _news_to_outbox)}, count=1, block=1000)


def _news_to_outbox(tx: Transition) -> str:
    """News is said to a thread of its own, so that it is posted as any reply is. Gives the last entry taken."""
    cursor = tx.find(NewsCursor, ONLY) or tx.add(NewsCursor(id=ONLY, entry_id=f"{int(tx.now * 1000)}-0"))
    for entry_id, news in tx.store.redis.xrange(tx.keys.news, f"({cursor.entry_id}", count=_NEWS_AT_ONCE):
        cursor.entry_id = entry_id
        if int(entry_id.partition("-")[0]) / 1000 > tx.now - _NEWS_STALE_SECONDS:
            if tx.find(Thread, NEWS_THREAD) is None:
                tx.add(Thread(id=NEWS_THREAD, router=NEWS_THREAD, source=NEWS_THREAD))
            mailing.to_thread(tx, NEWS_THREAD, news["text"], [])
            streams.mark_active(tx, NEWS_THREAD)
    return cursor.entry_id
