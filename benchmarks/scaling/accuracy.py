"""Accuracy by the number of shards: python -m benchmarks.scaling.accuracy STREAM.jsonl.gz

The whole stream waits as a backlog on the embedded broker, and one replica answers it.
"""

import argparse
import gzip
import json
import tempfile
from pathlib import Path

from tests.support.commands import Workspace


def accuracy(lines: list[str], shards: int, last: int) -> float:
    truths = {row["id"]: row["label"] for row in map(json.loads, lines[-last:])}
    config = {"shards": shards, "metrics": {"port": None}}
    with tempfile.TemporaryDirectory() as folder, Workspace(Path(folder), config) as workspace:
        workspace.run("send", "-", stdin="\n".join(lines))
        workspace.run("run", "--until-idle")
        answers = {each["id"]: each["prediction"] for each in workspace.tail()}
    return sum(answers[id_] == truth for id_, truth in truths.items()) / len(truths)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stream", type=Path, help="JSON Lines, gzipped, with ids and labels")
    parser.add_argument("--shards", type=int, nargs="+", default=[1, 8])
    parser.add_argument("--last", type=int, default=3000)
    options = parser.parse_args()
    lines = gzip.decompress(options.stream.read_bytes()).decode().splitlines()
    for shards in options.shards:
        print(f"{shards} shard(s): {accuracy(lines, shards, options.last):.1%}", flush=True)


if __name__ == "__main__":
    main()
