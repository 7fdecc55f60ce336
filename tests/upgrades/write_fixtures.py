"""Has a release store models, pickles and pipelines, and notes what it says of each.

Run it once for each release, with the Python in which that release and River are installed:

    RELEASE/.venv/bin/python tests/upgrades/write_fixtures.py

It writes a folder beside itself, named by the release's version. All the data is generated.

Nothing in it expires: the embedded broker's topics keep their records for ever, and the pipelines
wait a century for labels. For 0.1.0 the clock was set back two years, so its fixtures are old.
"""

import json
import pickle
import random
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import chdir, closing, contextmanager
from importlib.metadata import version
from itertools import count, islice
from pathlib import Path

import msgpack

from snowstream import Network
from snowstream.river import NetworkClassifier

# -P: the installed release, and not a package in the working folder.
COMMAND = [sys.executable, "-P", "-m", "snowstream"]

WORDS = {
    "billing": ["invoice", "refund", "Gebühr"],
    "devices": ["screen", "battery", "充电器"],
    "network": ["router", "signal", "slow"],
}
TEAMS = list(WORDS)

# Stream time leaps to the present with a test's first message, and the examples must still wait.
CENTURY = "36500d"

SNOW_VOTE = {"vote": "snow"}
TEXTBOOK_CLOUD = [{"rule": rule} for rule in ("winnow", "perceptron", "naive_bayes")]
EVERY_SECTION = {
    "input": {
        "id": "ref",
        "label": "outcome.team",
        "candidates": "teams",
        "strengths": "signals",
        "label_when": {"outcome.status": ["closed", "solved"]},
        "only": ["text", "amount", "customer", "embedding", "opened"],
        "fields": {
            "text": "text",
            "amount": "number",
            "customer.zip": "category",
            "customer.plan": "ignore",
            "embedding": "vector",
        },
    },
    "labels": {
        "id": "ticket",
        "label": "team",
        "wait": "3d",
        "max_pending": 1000,
        "max_pending_bytes": 1_000_000,
    },
    "learning": {"exclude": [{"since": "2020-03-01T00:00:00Z", "until": "2020-03-02T12:00:00Z"}]},
    "network": {
        "labels": [*reversed(TEAMS), "unused"],
        "max_labels": 10,
        "max_links": 200,
        "bias": False,
        "gate": False,
        "learners": [
            {"rule": "winnow", "name": "bold", "alpha": 1.5, "policy": "multiclass", "margin": 1},
            {"rule": "perceptron", "links": "full", "learning_rate": 0.2, "labels": TEAMS[:2]},
            {"rule": "arow", "regularization": 1, "rivals": 2},
            {"rule": "passive_aggressive", "regularization": 2},
            {"rule": "multinomial_bayes", "smoothing": 0.5},
            {"rule": "numeric_arow", "regularization": 1},
        ],
    },
}


def generate_tickets(seed):
    """Labelled messages without end, with every kind of field. A tenth are misfiled."""
    chance = random.Random(seed)
    for number in count():
        kind = chance.randrange(len(TEAMS))
        team = TEAMS[kind]
        yield {
            "id": f"t{seed}-{number}",
            "label": chance.choice(TEAMS) if chance.random() < 0.1 else team,
            "text": f"{chance.choice(['Help,', 'My'])} {chance.choice(WORDS[team])}",
            "amount": chance.randint(2, 5) * 2.5 * (kind + 1),
            "opened": f"2024-01-0{kind + chance.randint(1, 2)}T{chance.randint(10, 12)}:30:00Z",
            "urgent": chance.random() < 0.3 * kind,
            "tags": chance.sample(["uk", "sms", "vip"], 2),
            "customer": {"zip": 10115 + kind, "plan": chance.choice(["free", "pro"])},
            "embedding": [round(chance.gauss(i % 3 == kind, 0.5), 1) for i in range(16)],
        }


def take(tickets, number):
    return list(islice(tickets, number))


def without(ticket, *keys):
    return {key: value for key, value in ticket.items() if key not in keys}


def label_of(ticket):
    return {"id": ticket["id"], "label": ticket["label"]}


def renamed(ticket):
    """The ticket as `EVERY_SECTION` reads it."""
    return without(ticket, "id", "label") | {
        "ref": ticket["id"],
        "outcome": {"team": ticket["label"], "status": "closed"},
        "teams": TEAMS,
        "signals": {"heat": 0.5 + ticket["urgent"]},
    }


def snowstream(*arguments):
    return subprocess.run([*COMMAND, *arguments], stdout=subprocess.PIPE, check=True).stdout


def result(*arguments):
    return json.loads(snowstream(*arguments, "--json"))


def tail(*topic):
    return [json.loads(line) for line in snowstream("tail", *topic, "--until-idle").splitlines()]


def write_json(path, value):
    Path(path).write_text(json.dumps(value, ensure_ascii=False) + "\n", encoding="utf-8")


def write_rows(path, rows):
    is_msgpack = Path(path).suffix == ".msgpack"
    encode = msgpack.packb if is_msgpack else lambda row: json.dumps(row).encode() + b"\n"
    Path(path).write_bytes(b"".join(map(encode, rows)))


@contextmanager
def scratch_folder():
    """Commands get relative paths only, so that no path of the machine is stored."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield


def keep(folder, said, *files):
    folder.mkdir(parents=True)
    write_json(folder / "said.json", said)
    for name in files:
        shutil.copyfile(name, folder / name)


def describe_model(path, held_out):
    scores = result("test", path, held_out, "--predictions", "predictions.jsonl")
    lines = Path("predictions.jsonl").read_bytes().splitlines()
    return {
        "inspect": result("inspect", path, "--top", "3"),
        "test": {key: scores[key] for key in ("examples", "scored", "mistakes", "rejected")},
        "predictions": [json.loads(line) for line in lines],
    }


def write_model(folder, settings, *, suffix=".jsonl", shape=dict, via_network_file=False):
    tickets, held_out = map(shape, generate_tickets(seed=1)), f"held-out{suffix}"
    with scratch_folder():
        write_json("training.yaml", settings)
        write_rows(f"training{suffix}", take(tickets, 300))
        write_rows(held_out, take(tickets, 12))
        trained = "trained" if via_network_file else "model"
        snowstream("train", f"training{suffix}", "--config", "training.yaml", "--out", trained)
        if via_network_file:
            Path("snow.net").write_bytes(snowstream("export", trained, "--lexicon", "names.json"))
            snowstream("import", "snow.net", "--lexicon", "names.json", "--out", "model")
        keep(folder, describe_model("model", held_out) | {"held_out": held_out}, "model", held_out)


def write_pickle(folder, learner, network, label):
    tickets = generate_tickets(seed=2)
    for ticket in take(tickets, 100):
        learner.learn_one(without(ticket, "label"), label(ticket["label"]))
    # The last message tells nothing, so `min_confidence` withholds its prediction.
    held_out = [*(without(ticket, "label") for ticket in take(tickets, 8)), {"text": "Help"}]
    said = {
        "class": type(learner).__name__,
        "digest": network.digest(),
        "labels": network.labels,
        "settings": network.settings,
        "held_out": held_out,
        "predictions": [learner.predict_one(fields) for fields in held_out],
        "probabilities": [list(learner.predict_proba_one(fields).items()) for fields in held_out],
    }
    assert said["predictions"][-1] is None
    keep(folder, said)
    (folder / "pickle").write_bytes(pickle.dumps(learner))


class Traffic:
    """Sends a pipeline its input, and remembers what that input is still owed."""

    def __init__(self):
        self._tickets = generate_tickets(seed=3)
        self.example_ids, self.rejected_ids = [], []
        self.labels_to_come, self.examples_to_come = [], []

    def send_round(self):
        """Each encoding, each outcome of a late label but `orphan`, and a reject."""
        inline, packed, late, early, bad = (take(self._tickets, n) for n in (16, 16, 10, 2, 1))
        unlabelled = [without(ticket, "label") for ticket in late]
        labels = [label_of(ticket) for ticket in late]
        other_team = TEAMS[TEAMS.index(labels[1]["label"]) - 1]
        self._send("a.jsonl", map(label_of, early), "--topic", "snowstream-labels")
        self._send("a.jsonl", [*inline, *unlabelled[::2], without(early[0], "label")])
        self._send("a.msgpack", [*packed, *unlabelled[1::2]])
        # `send` would leave this one out if it read the strengths.
        self._send("a.jsonl", [bad[0] | {"strengths": "high"}], "--set", "input.strengths=null")
        repeats = [labels[0], labels[1] | {"label": other_team}]
        self._send("a.msgpack", labels[:4] + repeats, "--topic", "snowstream-labels")
        self.example_ids += [ticket["id"] for ticket in (*inline, *packed, *late, early[0])]
        self.rejected_ids.append(bad[0]["id"])
        self.labels_to_come += labels[4:]
        self.examples_to_come.append(without(early[1], "label"))

    def _send(self, name, rows, *flags):
        write_rows(name, rows)
        assert result("send", name, *flags)["rejected"] == 0


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "waited for a minute in vain"
        time.sleep(0.1)


@contextmanager
def killed_afterwards(*arguments):
    with subprocess.Popen([*COMMAND, *arguments]) as process:
        try:
            yield
            assert process.poll() is None
        finally:
            process.kill()


def snapshots():
    return {str(path) for path in Path("state/snapshots").rglob("*.snapshot")}


def interrupt_replay(into, shards):
    """The broker's write lock holds the replay up, with its progress saved and not published."""
    before = snapshots()
    with closing(sqlite3.connect("state/broker.db", isolation_level=None)) as sql:
        sql.execute("BEGIN IMMEDIATE")
        with killed_afterwards("replay", "--into", into):
            wait_until(lambda: len(snapshots() - before) == shards)
    assert into not in result("status")["models"]


def pack_state():
    def anonymous(member):
        return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)

    with closing(sqlite3.connect("state/broker.db")) as sql:
        sql.execute("VACUUM")
        sql.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    with tarfile.open("state.tar.xz", "w:xz") as archive:
        for path in ("state/broker.db", "state/snapshots"):
            archive.add(path, filter=anonymous)


def write_pipeline(folder, *, shards, second_settings, is_second_promoted):
    serving = "second" if is_second_promoted else "main"
    config = {
        "shards": shards,
        "topics": {"partitions": 2},
        "labels": {"wait": CENTURY},
        "metrics": {"port": None},
    }
    traffic = Traffic()
    with scratch_folder():
        write_json("config.yaml", config)
        write_rows("held-out.jsonl", take(generate_tickets(seed=4), 6))
        traffic.send_round()
        snowstream("run", "--until-idle")
        oldest_snapshot = max(snapshots())
        snowstream("replay", "--into", "second", "--set", f"network={json.dumps(second_settings)}")
        traffic.send_round()
        snowstream("run", "--until-idle")
        if is_second_promoted:
            snowstream("promote", "second")
        snowstream("run", "--until-idle", "--set", "model=second")
        finished_snapshots = snapshots()
        interrupt_replay("unfinished", shards)

        traffic.send_round()
        saved = snapshots()
        with killed_afterwards("run", "--set", f"model={serving}", "--set", "snapshots.every=1h"):
            wait_until(lambda: result("status")["lag"] == 0)
        # Only a saved snapshot is published, so the journal is past the published one too.
        assert snapshots() == saved
        traffic.send_round()
        pack_state()

        models = {name: f"state/snapshots/{name}" for name in ("main", "second")}
        said = vars(traffic) | {
            "serving": serving,
            "oldest_snapshot": oldest_snapshot,
            "status": result("status"),
            "predictions": tail(),
            "rejects": tail("snowstream-rejects"),
            "models": {name: result("inspect", at, "--top", "3") for name, at in models.items()},
            "snapshots": {
                path: describe_model(path, "held-out.jsonl") for path in sorted(finished_snapshots)
            },
        }
        assert said["models"][serving]["examples"] < len(said["predictions"])
        assert len(said["predictions"]) < len(traffic.example_ids)
        said["caught_up"] = result("run", "--until-idle", "--set", f"model={serving}")
        keep(folder, without(said, "_tickets"), "config.yaml", "held-out.jsonl", "state.tar.xz")


def main():
    release = Path(__file__).resolve().parent / version("snowstream")
    release.mkdir()  # What a release stored is never written again.

    models = release / "models"
    write_model(models / "default", {})
    write_model(models / "msgpack", {}, suffix=".msgpack")
    write_model(models / "every-section", EVERY_SECTION, shape=renamed)
    for learner in TEXTBOOK_CLOUD:
        write_model(models / learner["rule"], {"network": SNOW_VOTE | {"learners": [learner]}})
    write_model(
        models / "imported",
        {"network": SNOW_VOTE | {"learners": TEXTBOOK_CLOUD}},
        shape=lambda ticket: without(ticket, "embedding"),
        via_network_file=True,
    )

    settings = {"output": {"min_confidence": 0.8}, "input": {"fields": {"customer": "category"}}}
    network, classifier = Network(settings), NetworkClassifier(settings)
    write_pickle(release / "pickles/network", network, network, label=str)
    write_pickle(release / "pickles/river", classifier, classifier.network, label=TEAMS.index)

    write_pipeline(
        release / "pipelines/one-shard",
        shards=1,
        second_settings={"max_links": 100_000, "gate": False},
        is_second_promoted=True,
    )
    write_pipeline(
        release / "pipelines/two-shards",
        shards=2,
        second_settings=SNOW_VOTE | {"learners": TEXTBOOK_CLOUD},
        is_second_promoted=False,
    )


if __name__ == "__main__":
    main()
