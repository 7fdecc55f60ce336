"""Generated support tickets. Each goes to the team that looks after its product.

A ticket's tags follow from its wording, and its hours from its trouble, urgency and channel.
"""

import json
import random
from collections.abc import Iterator
from itertools import accumulate, count, product
from typing import Any

from snowstream.messages.targets import Target

TARGETS = {"team": Target(), "tags": Target(task="tags"), "hours": Target(task="number")}

TEAMS = ("billing", "devices", "network", "security", "storage")

# The share of tickets that are filed with a random team, as some always are.
MISFILED = 0.03
MOVED_IN_A_REORGANISATION = 0.7

_PRODUCTS = [
    brand + thing
    for thing, brand in product(
        ("Box", "Cam", "Desk", "Drive", "Gate", "Hub", "Key", "Link", "Pay", "Vault"),
        ("Alpine", "Aurora", "Drift", "Flurry", "Frost", "Glacier", "Polar", "Sleet", "Tundra"),
    )
]
_OPENINGS = ("", "", "Hello, ", "Urgent: ", "Help! ", "Again, ", "Since Monday ", "Hi there, ")
_TROUBLES = (
    *("will not start", "keeps logging me out", "is very slow", "shows error 42"),
    *("stopped after the update", "lost my settings", "does not sync", "freezes at random"),
)
_CLOSINGS = ("", "", ", thanks", ", please call me", ", any ideas?", ", second time this week")

_WORDS_OF_TAG = {
    "urgent": ("Urgent", "Help!"),
    "outage": ("not start", "stopped", "freezes"),
    "account": ("logging", "settings"),
    "repeat": ("Again", "second time"),
}
_HOURS_OF_TROUBLE = dict(zip(_TROUBLES, (6, 2, 16, 4, 10, 3, 8, 24), strict=True))
_HOURS_OF_CHANNEL = {"phone": 0, "chat": 1, "email": 5}
FORGOTTEN_TAGS = 0.05


def generate_tickets(drift_every: int, seed: int = 0, *, targets: bool = False) -> Iterator[bytes]:
    """JSON messages without end. Every so often most products move to another team.

    With `targets`, they are the same tickets, with the labels of TARGETS in place of `label`.
    """
    chance, noise = random.Random(seed), random.Random(f"targets {seed}")
    team_of = {name: chance.choice(TEAMS) for name in _PRODUCTS}
    popularity = list(accumulate(1 / (rank + 20) for rank in range(len(_PRODUCTS))))
    for number in count():
        if number and number % drift_every == 0:
            for name in chance.sample(_PRODUCTS, int(MOVED_IN_A_REORGANISATION * len(_PRODUCTS))):
                team_of[name] = chance.choice([team for team in TEAMS if team != team_of[name]])
        [name] = chance.choices(_PRODUCTS, cum_weights=popularity)
        opening, trouble, closing = map(chance.choice, (_OPENINGS, _TROUBLES, _CLOSINGS))
        ticket: dict[str, Any] = {
            "id": f"t-{number}",
            "label": chance.choice(TEAMS) if chance.random() < MISFILED else team_of[name],
            "text": f"{opening}my {name} {trouble}{closing}",
            "channel": chance.choice(("email", "chat", "phone")),
            "customer_days": int(chance.lognormvariate(5, 1)),
        }
        if targets:
            ticket |= {"team": ticket.pop("label"), **_tags_and_hours(ticket, trouble, noise)}
        yield json.dumps(ticket).encode()


def _tags_and_hours(ticket: dict[str, Any], trouble: str, noise: random.Random) -> dict[str, Any]:
    due = [tag for tag, words in _WORDS_OF_TAG.items() if any(x in ticket["text"] for x in words)]
    hours = (
        _HOURS_OF_TROUBLE[trouble] / (1 + ("urgent" in due)) + _HOURS_OF_CHANNEL[ticket["channel"]]
    )
    return {
        "tags": [tag for tag in due if noise.random() > FORGOTTEN_TAGS],
        "hours": round(hours * noise.lognormvariate(0, 0.15), 1),
    }
