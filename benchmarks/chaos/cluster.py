"""The long run on three brokers: python -m benchmarks.chaos.cluster --faults 400 --seed 1

The faults are shared out over both clients with 1 and 3 shards, in parts that each have a new
cluster and an audit of their own. A part that has passed is kept in --results, and not run again.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
import time
from itertools import product
from pathlib import Path
from statistics import median
from typing import Any

from tests.chaos.cluster_storm import BROKER_FAULTS, ClusterStorm
from tests.chaos.fleet import Fleet
from tests.chaos.storm import REPLICA_FAULTS
from tests.chaos.three_brokers import ThreeBrokers

CLIENTS = ["kafka-python", "confluent"]
SHARDS = [1, 3]

# Of 25 faults, 11 hit the brokers. A rolling restart is one fault, and takes the longest.
MIX = (
    *2 * REPLICA_FAULTS,
    *BROKER_FAULTS,
    *("restart_broker", "kill_broker", "freeze_broker"),
    *3 * ("move_leaders",),
)

Result = dict[str, Any]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=400, help="in all")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--part", type=int, default=len(MIX), help="faults in one part")
    parser.add_argument("--client", choices=CLIENTS, nargs="+", default=CLIENTS)
    parser.add_argument("--shards", type=int, nargs="+", default=SHARDS)
    parser.add_argument("--only", choices=sorted(set(MIX)), nargs="+", default=MIX, metavar="FAULT")
    parser.add_argument("--broker", nargs="+", default=[], metavar="KEY=VALUE", help="settings")
    parser.add_argument("--results", type=Path, default=Path("build/chaos"))
    return parser.parse_args()


def run_part(
    client: str, shards: int, seed: int, faults: int, options: argparse.Namespace
) -> Result:
    began, folder = time.monotonic(), Path(tempfile.mkdtemp(prefix="snowstream-cluster-"))
    print(f"{client}, {shards} shard(s), seed {seed}. A failure's logs: {folder}", file=sys.stderr)
    with (
        ThreeBrokers(folder, dict(each.split("=") for each in options.broker)) as cluster,
        Fleet(cluster.servers, folder, client, partitions=6, shards=shards) as fleet,
    ):
        storm = ClusterStorm(cluster, fleet, seed)

        def report(fault: str) -> None:
            print(time.strftime("%T"), fault, *storm.pauses.get(fault, [])[-1:], file=sys.stderr)

        audit = storm.run(faults=faults, messages=0, mix=options.only, report=report)
    shutil.rmtree(folder)
    return {
        "client": client,
        "shards": shards,
        "messages": audit.messages,
        "faults": storm.faults,
        "lost": len(audit.lost),
        "doubled": len(audit.doubled),
        "pauses": storm.pauses,
        "seconds": round(time.monotonic() - began),
        "load_average": round(os.getloadavg()[1], 1),
    }


def print_table(*rows: tuple[object, ...]) -> None:
    for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]):
        print("|", " | ".join(map(str, row)), "|")
    print()


def print_audits(results: list[Result]) -> None:
    """A part has a result only if every digest was the replay's."""
    rows = []
    for case in dict.fromkeys((each["client"], each["shards"]) for each in results):
        parts = [each for each in results if (each["client"], each["shards"]) == case]
        totals = [sum(each[key] for each in parts) for key in ("messages", "lost", "doubled")]
        faults = sum(sum(each["faults"].values()) for each in parts)
        rows.append((*case, faults, *(f"{total:,}" for total in totals), "yes"))
    heading = ("client", "shards", "faults", "messages", "lost", "doubled", "digests equal")
    print_table(heading, *rows)


def print_pauses(results: list[Result]) -> None:
    rows = []
    for fault, client in product(BROKER_FAULTS, CLIENTS):
        parts = [each for each in results if each["client"] == client]
        if pauses := [pause for each in parts for pause in each["pauses"].get(fault, [])]:
            own, plain = zip(*pauses, strict=True)
            spans = [f"{median(each):.1f} s, {max(each):.1f} s" for each in (own, plain)]
            excess = max(ours - theirs for ours, theirs in pauses)
            rows.append((fault.replace("_", " "), client, len(pauses), *spans, f"{excess:.1f} s"))
    columns = ("pause: median, longest", "the plain producer's", "most beyond it in one fault")
    print_table(("fault", "client", "times", *columns), *rows)


def main() -> None:
    options, results = parse_arguments(), []
    cases = list(product(options.shards, options.client))
    options.results.mkdir(parents=True, exist_ok=True)
    for number, done in enumerate(range(0, options.faults, options.part)):
        shards, client = cases[number % len(cases)]
        seed, faults = 1000 * options.seed + number, min(options.part, options.faults - done)
        name = (client, shards, seed, faults, *(() if options.only is MIX else options.only))
        file = options.results / f"{'-'.join(map(str, (*name, *options.broker)))}.json"
        if not file.exists():
            file.write_text(json.dumps(run_part(client, shards, seed, faults, options)))
        results.append(json.loads(file.read_text()))
    print_audits(results)
    print_pauses(results)
    minutes, load = (
        sum(each["seconds"] for each in results) / 60,
        median(each["load_average"] for each in results),
    )
    print(f"It took {minutes:.0f} minutes, at a load average of {load:.1f}.")


if __name__ == "__main__":
    main()
