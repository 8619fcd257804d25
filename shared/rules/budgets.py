"""When spending has reached its limit. Dollars and unpriced tokens each have one."""

from shunter.shared.records.spend import Spend


def exhausted(spent: Spend, limit: Spend) -> bool:
    return spent.dollars >= limit.dollars or spent.unpriced_tokens >= limit.unpriced_tokens


def grant(spent: Spend, limit: Spend, usual: Spend, dollars: float | None) -> Spend:
    """What to add to the limit so that `dollars` more can be spent, or else the usual budget again."""
    share = 1 if dollars is None else dollars / usual.dollars
    more = Spend(dollars=usual.dollars * share, unpriced_tokens=round(usual.unpriced_tokens * share))
    overshoot = spent - limit
    return more + Spend(dollars=overshoot.dollars, unpriced_tokens=overshoot.unpriced_tokens)
