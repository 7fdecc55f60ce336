"""Runs the `snowstream` command with traps laid, or with a safeguard taken out.

python launcher.py PATCH[,PATCH...] ARGUMENT...
"""

import os
import runpy
import signal
import sys
import time
from itertools import islice
from pathlib import Path

from snowstream import brokers
from snowstream.cli import main
from snowstream.journal.pipeline import Pipeline
from snowstream.service import owner
from snowstream.snapshots import folder


def wrap_commits(wrapper):
    """`wrapper` gets the broker, the real commit and its arguments, if there are predictions."""
    connect = brokers.connect

    def connect_and_wrap(settings):
        broker = connect(settings)
        open_writer = broker.writer

        def open_and_wrap(*identity):
            writer = open_writer(*identity)
            commit = writer.commit

            def wrapped(records, offsets=None):
                if not any(records[topic] for topic in records if topic.endswith("-predictions")):
                    return commit(records, offsets)
                return wrapper(broker, commit, records, offsets)

            writer.commit = wrapped
            return writer

        broker.writer = open_and_wrap
        return broker

    brokers.connect = connect_and_wrap


def armed_by_signal():
    armed = []
    signal.signal(signal.SIGUSR1, lambda *_: armed.append(True))
    return armed


def freeze_before_commit():
    """After SIGUSR1, stop at the worst moment: past every check, with predictions in hand."""
    armed = armed_by_signal()

    def freeze(_broker, commit, records, offsets):
        if armed:
            armed.clear()
            os.kill(os.getpid(), signal.SIGSTOP)
        commit(records, offsets)

    wrap_commits(freeze)


def die_in_snapshot():
    """After SIGUSR1, the process and the child that saves for it are killed in mid-write."""
    armed, write, service = armed_by_signal(), folder.write_atomically, os.getpid()

    def cut_short(blocks):
        yield from islice(blocks, 2)
        os.kill(service, signal.SIGKILL)
        os.kill(os.getpid(), signal.SIGKILL)

    folder.write_atomically = lambda path, each: write(path, cut_short(each) if armed else each)


def crawl():
    """Answer so slowly that a backlog lasts, on any machine."""
    owner.MIN_BATCH_LIMIT = owner.MAX_BATCH_RECORDS = 20

    def dawdle(_broker, commit, records, offsets):
        time.sleep(0.1)
        commit(records, offsets)

    wrap_commits(dawdle)


def next_release():
    releases = runpy.run_path(Path(__file__).parents[1] / "service" / "releases.py")
    releases["become"](releases["NEXT"])


def no_fencing():
    Pipeline.transactional_id = lambda self, shard: f"{self.config.name}-{shard}-{os.getpid()}"


def no_transaction():
    def send_ahead(broker, commit, records, offsets):
        [topic] = [topic for topic in records if topic.endswith("-predictions")]
        broker.send(topic, records[topic])
        commit(records | {topic: []}, offsets)

    wrap_commits(send_ahead)


if __name__ == "__main__":
    for patch in sys.argv.pop(1).split(","):
        globals()[patch]()
    main()
