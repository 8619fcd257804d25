"""Keeps a Router's session: made on first need, and again when it is lost."""

from shunter.shared import ids
from shunter.shared.lifecycle import hosts
from shunter.shared.lifecycle.installation import installation
from shunter.shared.records import indexes
from shunter.shared.records.router import MAIN, Router
from shunter.shared.records.session import Session
from shunter.shared.store.reader import Store
from shunter.shared.store.transition import Transition


def session_id(tx: Transition, name: str) -> str:
    router = tx.find(Router, name) or tx.add(Router(id=name, session_id=_new_session(tx, name, 1).id))
    return router.session_id


def sessions(store: Store) -> list[Session]:
    """Lists each Router's present session."""
    routers = store.get_all(Router, store.listed(indexes.ROUTERS))
    return store.get_all(Session, [router.session_id for router in routers])


def names(store: Store) -> set[str]:
    """Lists the Routers, always with `main`, which has triggers before it has a session."""
    return {MAIN, *store.listed(indexes.ROUTERS)}


def replace_session(tx: Transition, lost: Session) -> None:
    lost.retire()
    router = tx.get(Router, lost.router)
    router.incarnation += 1
    router.session_id = _new_session(tx, router.id, router.incarnation).id


def _new_session(tx: Transition, name: str, incarnation: int) -> Session:
    new_id = ids.session(installation(tx).seed, "router", name, incarnation)
    host = [*hosts.taking_work(tx.store, tx.options.host_names), *tx.options.host_names][0]
    return tx.add(Session(id=new_id, router=name, host=host, title=f"🧭 router-{name}", opened_at=tx.now))
