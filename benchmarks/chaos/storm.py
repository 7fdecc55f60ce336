"""The long run: python -m benchmarks.chaos.storm --client confluent --shards 3

SIGTERM ends it early, with an audit of what it has done.
"""

import argparse
import json
import os
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

from tests.chaos.cluster import Cluster
from tests.chaos.fleet import Fleet
from tests.chaos.storm import FAULTS, REPLICA_FAULTS, Storm
from tests.support.kafka import LIGHT_JVM

# While the broker starts again, little else can go wrong, so it is hit less often.
MIX = FAULTS + 3 * REPLICA_FAULTS


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--client", choices=["kafka-python", "confluent"], default="kafka-python")
    parser.add_argument("--shards", type=int, default=1)
    parser.add_argument("--messages", type=int, default=1_000_000, help="at least")
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    return parser.parse_args()


def main() -> None:
    options, began = parse_arguments(), time.monotonic()
    folder = Path(tempfile.mkdtemp(prefix="snowstream-storm-"))
    print(f"If the run fails, its logs stay in {folder}.", file=sys.stderr)
    with (
        Cluster(folder / "kafka", jvm_options=LIGHT_JVM) as cluster,
        Fleet(
            cluster.servers, folder, options.client, partitions=6, shards=options.shards
        ) as fleet,
    ):

        def report(fault: str) -> None:
            progress = f"{storm.faults.total()} faults, {fleet.load.sent:,} messages"
            print(f"{time.strftime('%T')} {fault}: {progress}", file=sys.stderr)

        storm = Storm(cluster, fleet, options.seed)
        signal.signal(signal.SIGTERM, lambda *_: setattr(storm, "is_called_off", True))
        audit = storm.run(
            faults=options.faults,
            messages=options.messages,
            mix=MIX,
            report=report,
        )
    shutil.rmtree(folder)
    result = {
        **{key: getattr(options, key) for key in ("client", "shards", "seed")},
        **{key: getattr(audit, key) for key in ("messages", "predictions", "rejects")},
        "labels_learned": audit.labels_learned,
        "entries": sum(audit.entries.values()),
        "lost": len(audit.lost),
        "doubled": len(audit.doubled),
        "faults": storm.faults.total(),
        "faults_by_kind": storm.faults,
        "seconds": round(time.monotonic() - began),
        "load_average": round(os.getloadavg()[2], 1),
    }
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
