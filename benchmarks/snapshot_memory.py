"""A replica's memory while it saves and publishes: `python -m benchmarks.snapshot_memory`.

The model is filled with generated examples that wait for a label, and goes on taking more, half of
them labelled. Memory is the proportional set size of the process and its children, so Linux only.
"""

import argparse
import json
import random
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import count, islice
from pathlib import Path

from snowstream.brokers import connect
from snowstream.config import Config
from snowstream.journal.control import read_control
from snowstream.journal.pipeline import Pipeline
from snowstream.model.feed import RowFeed
from snowstream.model.fold import Fold
from snowstream.model.model import Model
from snowstream.service.snapshot_schedule import SnapshotSchedule

RATE = 1000
SAMPLE_SECONDS = 0.25


def megabytes_in_use() -> float:
    children = Path("/proc/thread-self/children").read_text().split()
    total = 0
    for process in ("self", *children):
        with suppress(OSError):  # It has just ended.
            rollup = Path(f"/proc/{process}/smaps_rollup").read_text()
            total += sum(map(int, re.findall(r"^Pss: +(\d+)", rollup, re.MULTILINE)))
    return total * 1024 / 1e6


def messages(size: int) -> Iterator[dict[str, object]]:
    chance = random.Random(0)
    for number in count():
        text = " ".join(f"w{chance.randrange(100_000)}" for _ in range(5))
        yield {"id": number, "text": text, "token": chance.randbytes(size // 2).hex()}


def take(fold: Fold, batch: list[dict[str, object]]) -> None:
    values = [json.dumps(message).encode() for message in batch]
    fold.apply(RowFeed(values, range(len(values)), "", [None] * len(values)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--waiting", type=int, default=500_000, help="examples")
    parser.add_argument("--bytes", type=int, default=4200, help="of each")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        config = Config(
            broker={"path": f"{folder}/broker.db"},
            snapshots={"path": folder},
            labels={"max_pending": options.waiting},
        )
        model, stream = Model(Fold(config.model_settings)), messages(options.bytes)
        for _ in range(options.waiting // RATE):
            take(model.fold, list(islice(stream, RATE)))
        with closing(connect(config.broker)) as broker:
            pipeline = Pipeline.prepare(config, broker)
            control = read_control(pipeline)
            schedule = SnapshotSchedule(pipeline, partial(connect, config.broker))
            steady = peak = megabytes_in_use()
            schedule.run_if_due(model, should_publish=True)
            while not control.all_manifests("main"):
                if schedule.save_failures or schedule.publish_failures:
                    raise RuntimeError("The snapshot was not published.")
                batch = list(islice(stream, int(RATE * SAMPLE_SECONDS)))
                for index, message in enumerate(batch[::2]):
                    message["label"] = f"class {index % 5}"
                take(model.fold, batch)
                peak = max(peak, megabytes_in_use())
                schedule.run_if_due(model, should_publish=False)
                time.sleep(SAMPLE_SECONDS)
                control.refresh()
            schedule.finish_publication(60)
            schedule.finish_save()
            after = megabytes_in_use()  # The model has grown meanwhile.
        size = max(each.path.stat().st_size for each in pipeline.folder("main").snapshots())
    print(f"snapshot {size / 1e6:,.0f} MB; steady {steady:,.0f} MB, and then {after:,.0f} MB")
    print(f"peak {peak:,.0f} MB, which is {peak / steady:.2f} times the first")


if __name__ == "__main__":
    main()
