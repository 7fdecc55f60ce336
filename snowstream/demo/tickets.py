"""Generated support tickets. Each goes to the team that looks after its product."""

import json
import random
from collections.abc import Iterator
from itertools import accumulate, count, product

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


def generate_tickets(drift_every: int, seed: int = 0) -> Iterator[bytes]:
    """JSON messages without end. Every so often most products move to another team."""
    chance = random.Random(seed)
    team_of = {name: chance.choice(TEAMS) for name in _PRODUCTS}
    popularity = list(accumulate(1 / (rank + 20) for rank in range(len(_PRODUCTS))))
    for number in count():
        if number and number % drift_every == 0:
            for name in chance.sample(_PRODUCTS, int(MOVED_IN_A_REORGANISATION * len(_PRODUCTS))):
                team_of[name] = chance.choice([team for team in TEAMS if team != team_of[name]])
        [name] = chance.choices(_PRODUCTS, cum_weights=popularity)
        opening, trouble, closing = map(chance.choice, (_OPENINGS, _TROUBLES, _CLOSINGS))
        ticket = {
            "id": f"t-{number}",
            "label": chance.choice(TEAMS) if chance.random() < MISFILED else team_of[name],
            "text": f"{opening}my {name} {trouble}{closing}",
            "channel": chance.choice(("email", "chat", "phone")),
            "customer_days": int(chance.lognormvariate(5, 1)),
        }
        yield json.dumps(ticket).encode()
