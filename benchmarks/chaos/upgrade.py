"""A rolling upgrade on real Kafka under load, from a release to this build."""

import json
import subprocess
import tempfile
from itertools import product
from pathlib import Path
from typing import Annotated

import typer

from tests.chaos.cluster import Cluster
from tests.chaos.fleet import Fleet
from tests.chaos.upgrade import rolling_upgrade
from tests.support.commands import COMMAND

CASES = list(product([("kafka-python", 1), ("confluent", 2)], [False, True]))


def main(
    release: Annotated[Path, typer.Argument(help="The `snowstream` command of the release.")],
) -> None:
    """It fails if anything is lost or doubled, accuracy dips, or the replicas' digests differ."""
    subprocess.run([release, "--version"], check=True)
    with tempfile.TemporaryDirectory() as folder, Cluster(Path(folder, "kafka")) as cluster:
        for number, ((client, shards), is_killed) in enumerate(CASES):
            with Fleet(cluster.servers, Path(folder, str(number)), client, shards=shards) as fleet:
                # A release refuses a key that it lacks.
                standbys = f"SNOWSTREAM_STANDBYS={fleet.config.pop('standbys')}"
                old, new = [release.absolute()], ["env", standbys, *COMMAND]
                result = rolling_upgrade(fleet, old, new, kill_half_way=is_killed, rate=1000)
            case = {"client": client, "shards": shards, "killed half way": is_killed}
            print(json.dumps(case | result), flush=True)


if __name__ == "__main__":
    typer.run(main)
