"""Generated tickets, whose words mostly tell their label."""

import json
from pathlib import Path
from random import Random

TEAMS = ("billing", "shipping", "login")


def tickets(count, labels=TEAMS, seed=0):
    random, rows = Random(seed), []
    for number in range(count):
        team = random.randrange(len(labels))
        topics = [team if random.random() < 0.6 else random.randrange(len(labels)) for _ in "abcd"]
        text = " ".join(f"t{topic}w{random.randrange(8)}" for topic in topics)
        size = random.randrange(1000)
        rows.append({"id": f"{seed}-{number}", "label": labels[team], "text": text, "size": size})
    return rows


def write_rows(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def read_rows(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def payments(count, seed=0):
    """One in 25 is fraud, and each of four signs is likelier in those."""
    random, rows = Random(seed), []
    for number in range(count):
        is_fraud = random.random() < 0.04
        signs = {sign: random.random() < (0.6 if is_fraud else 0.12) for sign in "abcd"}
        amount = round(random.lognormvariate(3 + is_fraud, 1), 2)
        label = "fraud" if is_fraud else "ok"
        rows.append({"id": f"{seed}-{number}", "label": label, "amount": amount, **signs})
    return rows
