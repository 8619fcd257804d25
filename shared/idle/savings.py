"""Reports what idle upkeep spent, against what it saved."""

from collections.abc import Mapping, Sequence

from shunter.shared.idle import accounts
from shunter.shared.idle.accounts import COMPACTIONS, KEEP_ALIVES, SAVED
from shunter.shared.store.reader import Store
from shunter.shared.wire import View, view

Amounts = Mapping[tuple[str, str], float]


def savings(store: Store) -> View:
    """Reports tokens weighted by price, so that one is an uncached input token, and dollars where they are paid."""
    by_model = dict(sorted(accounts.read(store).items()))
    models = [
        view(model=model, keep_alives_stopped=accounts.keep_alives_miss(store, model)) | _balance([amounts])
        for model, amounts in by_model.items()
    ]
    return _balance(list(by_model.values())) | view(models=models)


def _balance(models: Sequence[Amounts]) -> View:
    def total(account: str, unit: str) -> float:
        return sum(amounts.get((account, unit), 0) for amounts in models)

    is_priced = bool(total(KEEP_ALIVES, "dollars") or total(COMPACTIONS, "dollars"))

    def amount(signs: Mapping[str, int], *, estimated: bool) -> View:
        tokens, dollars = (
            sum(sign * total(account, unit) for account, sign in signs.items()) for unit in ("tokens", "dollars")
        )
        return view(tokens=round(tokens), dollars=round(dollars, 6) if is_priced else None, estimated=estimated)

    def line(account: str, *, estimated: bool) -> View:
        return view(count=round(total(account, "count"))) | amount({account: 1}, estimated=estimated)

    return view(
        keep_alives=line(KEEP_ALIVES, estimated=True),
        compactions=line(COMPACTIONS, estimated=False),
        saved=line(SAVED, estimated=True),
        net=amount({SAVED: 1, KEEP_ALIVES: -1, COMPACTIONS: -1}, estimated=True),
    )
