import json
from random import Random

import pytest

from snowstream.checks.leaks import find_leaks
from snowstream.messages.settings import InputSettings
from tests.files.examples import tickets

TWO = ("yes", "no")
MANY = tuple(f"{thing} {event}" for thing in ("card", "cash", "top up") for event in range(20))

LEAKS = {
    "copy": lambda label, code, random: label.upper(),
    "number": lambda label, code, random: 1000 + code,
    "code": lambda label, code, random: f"Q-{code * 7}",
    "several codes a label": lambda label, code, random: f"agent{code}x{random.randrange(3)}",
    "word": lambda label, code, random: f"Moved to {label} by u{random.randrange(10**6)} today",
    "item": lambda label, code, random: [label, f"tag{random.randrange(50)}"],
    "copy with slips": lambda label, code, random: label if random.random() < 0.98 else "unknown",
    "copy in some rows": lambda label, code, random: label if random.random() < 0.5 else None,
}
HARMLESS = {
    "unique id": lambda label, code, random: f"{random.getrandbits(64):x}",
    "unique number": lambda label, code, random: random.random(),
    "constant": lambda label, code, random: "web",
    "category": lambda label, code, random: f"c{random.randrange(40)}",
    "good hint": lambda label, code, random: label if random.random() < 0.6 else random.choice(TWO),
}


def leaks_of(rows, **settings):
    values = [json.dumps(row).encode() for row in rows]
    return [leak.path for leak in find_leaks([b"{bad", *values], InputSettings(**settings))]


def with_field(make, labels):
    random = Random(1)
    return [
        row | {"meta": {"extra": make(row["label"], labels.index(row["label"]), random)}}
        for row in tickets(1500, labels)
    ]


@pytest.mark.parametrize("labels", [TWO, MANY], ids=len)
@pytest.mark.parametrize("kind", LEAKS)
def test_a_leak_is_named(kind, labels):
    assert leaks_of(with_field(LEAKS[kind], labels)) == ["meta.extra"]


@pytest.mark.parametrize("labels", [TWO, MANY], ids=len)
@pytest.mark.parametrize("kind", HARMLESS)
def test_an_honest_field_is_not(kind, labels):
    assert leaks_of(with_field(HARMLESS[kind], labels)) == []


def test_a_field_that_only_one_rare_label_has_is_a_leak_and_a_constant_is_not():
    rows = [{"label": "fine", "channel": "web"}] * 970
    rows += [{"label": "fraud", "channel": "web", "case": f"x{n}"} for n in range(40)]
    assert leaks_of(rows) == ["case"]


def test_an_ignored_field_and_too_few_rows_say_nothing():
    rows = with_field(LEAKS["copy"], TWO)
    assert leaks_of(rows, fields={"meta": "ignore"}) == leaks_of(rows[:10]) == leaks_of([]) == []
