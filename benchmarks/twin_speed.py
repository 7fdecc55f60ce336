"""The compiled network beside its plain-Python twin, on one generated stream.

Run it from the root of a checkout:

    uv run python -m benchmarks.twin_speed

Both predict and then learn each example, with the default cloud. The time is CPU time. That of the
compiled network includes reading each message, and the twin's does not.
"""

import sys
import time

from tests.learner.support import example, network, stream, train
from tests.learner.twin import Twin

EXAMPLES = 3000
LABEL_COUNTS = (2, 20)
REQUIRED_RATIO = 20

Rows = list[tuple[dict[str, object], str]]


def time_compiled(rows: Rows) -> tuple[float, int]:
    core = network()
    start = time.process_time()
    hits = sum(train(core, rows))
    return time.process_time() - start, hits


def time_twin(rows: Rows) -> tuple[float, int]:
    twin = Twin(network().settings)
    read = [(example(fields).contents(), label) for fields, label in rows]
    hits, start = 0, time.process_time()
    for contents, label in read:
        shares = twin.predict(contents, None)
        hits += max(shares, key=shares.get, default=None) == label
        twin.learn(contents, None, label)
    return time.process_time() - start, hits


def main() -> None:
    print("labels  compiled us  twin us  ratio  right: compiled  twin")
    ratios = []
    for labels in LABEL_COUNTS:
        rows = stream(EXAMPLES, labels=labels)
        (fast, fast_hits), (slow, slow_hits) = time_compiled(rows), time_twin(rows)
        ratios.append(slow / fast)
        print(
            f"{labels:6} {1e6 * fast / EXAMPLES:12.1f} {1e6 * slow / EXAMPLES:8.0f} "
            f"{slow / fast:6.0f} {fast_hits:16} {slow_hits:5}"
        )
    if min(ratios) < REQUIRED_RATIO:
        sys.exit(f"The compiled network is less than {REQUIRED_RATIO} times as fast as the twin.")


if __name__ == "__main__":
    main()
