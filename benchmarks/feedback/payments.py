"""Generated card payments, 0.3% of them fraud, and the chargebacks that report those.

It needs the standard library alone, so that tests and how-tos can import it.
"""

import math
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from random import Random
from typing import Any, NamedTuple

START = datetime(2026, 1, 5, tzinfo=UTC)
DAYS = 120
WEEK = timedelta(days=7)

FRAUD_SHARE = 0.003
# The other frauds look like any payment, so no model can find them.
SUSPICIOUS_SHARE = 0.8

MERCHANTS = 1500
CARDS = 20_000
RISKY_CATEGORIES = ["5732", "5944", "7995", "4829"]
CATEGORIES = [*RISKY_CATEGORIES, "5411", "5812", "5541", "5311", "5999", "4511"]
USUAL_COUNTRIES = ["US"] * 8 + ["GB", "DE"]
UNUSUAL_COUNTRIES = ["NG", "RU", "BR", "VN"]

# A cardholder notices a fraud after this many days.
NOTICE_DAYS = (2, 20)


class Payment(NamedTuple):
    """One payment and the truth about it: `fraud` or `ok`."""

    id: str
    time: datetime
    fields: dict[str, Any]
    label: str


class Label(NamedTuple):
    """A payment's label, and when it arrives."""

    time: datetime
    id: str
    label: str


def payments(count: int, seed: int, days: int = DAYS) -> list[Payment]:
    """Evenly spread over the days from START.

    >>> [payment.label for payment in payments(10_000, seed=1)].count("fraud") in range(15, 45)
    True
    """
    rng = Random(seed)
    merchants = [(f"m{number}", rng.choice(CATEGORIES)) for number in range(MERCHANTS)]
    risky = [merchant for merchant in merchants if merchant[1] in RISKY_CATEGORIES]
    made = []
    for number in range(count):
        is_fraud = rng.random() < FRAUD_SHARE
        is_suspicious = is_fraud and rng.random() < SUSPICIOUS_SHARE
        merchant = rng.choice(risky if is_suspicious and rng.random() < 0.6 else merchants)
        time = START + timedelta(days=days) * number / count
        fields = _fields(rng, *merchant, is_suspicious)
        made.append(Payment(f"tx{number}", time, fields, "fraud" if is_fraud else "ok"))
    return made


def _fields(rng: Random, merchant: str, category: str, is_suspicious: bool) -> dict[str, Any]:
    def either(suspicious: float, usual: float) -> float:
        return suspicious if is_suspicious else usual

    is_abroad = rng.random() < either(0.45, 0.02)
    return {
        "amount": round(rng.lognormvariate(either(4.9, 3.4), 1), 2),
        "merchant": merchant,
        "mcc": category,
        "card": f"c{rng.randint(1, CARDS)}",
        "ip_country": rng.choice(UNUSUAL_COUNTRIES if is_abroad else USUAL_COUNTRIES),
        "cvv_ok": rng.random() > either(0.35, 0.02),
        "new_device": rng.random() < either(0.8, 0.1),
        "tx_last_hour": int(rng.expovariate(1 / either(4, 0.6))),
        "account_age_days": int(rng.expovariate(1 / either(90, 700))),
    }


def chargebacks(made: Iterable[Payment], seed: int) -> list[Label]:
    """A label for each fraud, in time order: in the first weekly file after it is noticed."""
    rng = Random(seed)
    labels = []
    for payment in made:
        if payment.label == "fraud":
            noticed = payment.time + timedelta(days=rng.uniform(*NOTICE_DAYS))
            filed = START + WEEK * math.ceil((noticed - START) / WEEK)
            labels.append(Label(filed, payment.id, "fraud"))
    return sorted(labels)


def clearances(made: Iterable[Payment], wait: timedelta) -> list[Label]:
    """The label `ok` for each good payment, once it has waited that long without a chargeback."""
    return [Label(x.time + wait, x.id, "ok") for x in made if x.label == "ok"]
