"""A pipeline on Kafka, served by real processes that each have a disk of their own."""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from itertools import count
from pathlib import Path

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient, NewTopic

from snowstream.model.results import digest_of
from snowstream.model.saved import load_shard
from snowstream.snapshots.settings import SnapshotSettings
from tests.chaos import checker
from tests.chaos.load import QUICK_FAILOVER, Load
from tests.support.admin import wait_until
from tests.support.commands import COMMAND, Replica, Workspace, settings_flags
from tests.support.kafka import unique_name

LAUNCHER = Path(__file__).with_name("launcher.py")

# For anything that must come about. It bounds a hang, and says nothing of speed.
PATIENCE = 180

# The least that Kafka allows.
SESSION_TIMEOUT = 6

# Well over the time for which an owner lets lessons wait.
SETTLING_SECONDS = 2


def patched(patches):
    """The command, with these patches of launcher.py."""
    return [sys.executable, LAUNCHER, patches]


class Node:
    """A machine: a disk, a link to the broker, and the process that it last started."""

    def __init__(self, path, config, link=None):
        self.path, self.link, self.process = path, link, None
        self._starts, self._disk = count(), 0
        path.mkdir(parents=True)
        (path / "config.yaml").write_text(json.dumps(config))

    @property
    def snapshots(self):
        return self.path / f"disk{self._disk}"

    def start(self, *arguments, program=COMMAND):
        settings = {"metrics.port": 0, "snapshots.path": self.snapshots}
        if self.link:
            settings["broker.servers"] = self.link.address
        command = [*program, "run", "--json", *arguments, *settings_flags(settings)]
        self.process = Replica(command, self.path, self.path / f"run-{next(self._starts)}.log")
        return self

    @property
    def has_started(self):
        return "Running the pipeline" in self.process.log

    def wait_for(self, role, *, everywhere=False):
        """Until it is caught up in this role, for some shard or for all."""

        def has_it():
            shards = self.process.samples("caught_up")
            fitting = [each.value and each.labels["role"] == role for each in shards]
            return shards and (all if everywhere else any)(fitting)

        wait_until(lambda: self.process.poll() is not None or self.has_started, PATIENCE)
        assert self.process.poll() is None, self.process.log
        wait_until(has_it, PATIENCE)
        return self

    def wait_until_ready(self):
        def is_ready():
            assert self.process.poll() is None, self.process.log
            shards = self.has_started and self.process.samples("caught_up")
            return shards and all(each.value for each in shards)

        wait_until(is_ready, PATIENCE)
        return self

    def shards_served(self):
        samples = self.process.samples("shards", role="serving")
        return {int(sample.labels["shard"]) for sample in samples}

    def folded(self):
        """By shard that it holds, how many entries it has folded."""
        samples = self.process.samples("journal_entries") if self.has_started else []
        return {int(sample.labels["shard"]): sample.value for sample in samples}

    def wait_for_entries(self, entries):
        """Until each shard that it holds has folded so many. Returns the name of its model."""

        def has_them():
            folded = self.folded()
            return folded and all(folded[shard] >= entries.get(shard, 0) for shard in folded)

        wait_until(has_them, PATIENCE)
        return self.process.samples("journal_entries")[0].labels["model"]

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process.stdout.close()

    def replace_disk(self):
        self._disk += 1


class Fleet(ExitStack):
    """On leaving it, its processes are killed. `config` is added to each one's."""

    def __init__(self, servers, path, client, *, partitions=2, **config):
        super().__init__()
        self.servers, self.path, self.name, self.nodes = servers, path, unique_name("chaos"), []
        self.shards = config.get("shards", 1)
        self.config = {
            "name": self.name,
            "broker": {"servers": servers, "client": client, "session_timeout": SESSION_TIMEOUT},
            "topics": {"partitions": partitions},
            "standbys": self.shards,  # So each replica ends with the digest of all the shards.
            **config,
        }
        self.operator = Workspace(path / "operator", self.config)
        topics = [f"{self.name}-examples", f"{self.name}-labels"]
        copies = len(servers.split(","))
        admin = AdminClient({"bootstrap.servers": servers, "log_level": 0})
        new = [NewTopic(t, partitions, copies, config={"cleanup.policy": "delete"}) for t in topics]
        for creation in admin.create_topics(new).values():
            creation.result()
        self.load = Load(servers, self.name, has_targets=bool(config.get("targets")))
        options = QUICK_FAILOVER | {"coordinator.query.interval.ms": 1000}
        group = checker.bare_consumer(servers, self.name, options)
        self._group = self.enter_context(closing(group))
        self._inputs = [
            partition
            for topic in topics
            for partition in wait_until(lambda t=topic: checker.partitions_of(self._group, t))
        ]

    def add(self, link=None, **config):
        node = Node(self.path / f"node{len(self.nodes)}", self.config | config, link)
        self.nodes.append(node)
        self.callback(node.kill)
        return node

    def answered(self):
        """By input partition, the committed offset of the pipeline's group, as lag tools see it."""

        def ask():
            with suppress(KafkaException):
                found = self._group.committed(self._inputs, timeout=2)
                return [max(0, partition.offset) for partition in found]

        return wait_until(ask, PATIENCE)

    def wait_for_answers(self, meanwhile=lambda: None):
        """Return once all that the input holds by now has been answered."""

        def ends():
            with suppress(KafkaException):
                found = [self._group.get_watermark_offsets(each, 2) for each in self._inputs]
                return [end for _, end in found]

        def has_reached_goals():
            meanwhile()
            return all(at >= goal for at, goal in zip(self.answered(), goals, strict=True))

        goals = wait_until(ends, PATIENCE)
        wait_until(has_reached_goals, PATIENCE)

    def audit(self):
        self.wait_for_answers()
        return checker.audit(self.servers, self.name)

    def finish(self, replayed=None):
        """Audit the topics, and stop each replica at the journal's end. Returns the audit.

        Each replica's digest must be a replay's, over the shards that it holds. `replayed` gives,
        by model, that replay's flags.
        """
        audit = self.audit()
        audit.assert_promise_holds()
        nodes = [node for node in self.nodes if node.process.returncode is None]
        models = [node.wait_for_entries(audit.entries) for node in nodes]
        held = self._wait_until_settled(nodes)
        running = [node.process for node in nodes]
        for process in running:
            process.terminate()
        replays = {
            model: self._replay(f"{model}-again", flags)
            for model, flags in (replayed or {"main": []}).items()
        }
        assert [process.finish()["digest"] for process in running] == [
            digest_of([replays[model][shard] for shard in shards])
            for model, shards in zip(models, held, strict=True)
        ]
        assert running
        return audit

    def _wait_until_settled(self, nodes):
        """Returns the shards that each holds. Shards go on teaching each other after the input."""
        if self.shards == 1:
            return [[0]] * len(nodes)

        def settled():
            before = [node.folded() for node in nodes]
            time.sleep(SETTLING_SECONDS)
            ends = {pair for folded in before for pair in folded.items()}
            is_level = sorted(shard for shard, _ in ends) == list(range(self.shards))
            is_taught = not any(node.process.metric("lessons_waiting") for node in nodes)
            is_still = before == [node.folded() for node in nodes]
            return all(before) and is_level and is_taught and is_still and list(map(sorted, before))

        return wait_until(settled, PATIENCE)

    def _replay(self, name, flags):
        self.operator.result("replay", "--into", name, *flags)
        folder = self.operator.path / SnapshotSettings().path / name
        return [load_shard(folder, shard) for shard in range(self.shards)]


def side_by_side(scenario, cases):
    """Scenarios mostly wait, so those that share a broker share the time too."""
    with ThreadPoolExecutor(len(cases)) as pool:
        return list(pool.map(scenario, cases))
