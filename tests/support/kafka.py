"""Real Apache Kafka on loopback, from jars that Maven fetches once."""

import fcntl
import os
import random
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

KAFKA_VERSION = "4.4.0"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "snowstream"
JARS = CACHE / f"kafka-{KAFKA_VERSION}"
# For a start or a clean stop. Either takes seconds on an idle machine.
START_TIMEOUT = 240

_PORTS = iter(random.sample(range(10_000, 32_000), 22_000))

# For tests: a quick start and little memory, at the cost of top speed.
LIGHT_JVM = ("-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")

ONE_BROKER = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "INTERNAL",
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "group.initial.rebalance.delay.ms": 0,
    # A killed broker cannot come back until the controller has missed it.
    "broker.heartbeat.interval.ms": 500,
    "broker.session.timeout.ms": 4000,
    # It leaves all partitions leaderless, and Kafka 4.4.0 then drops commit markers: KAFKA-20734.
    "controlled.shutdown.enable": "false",
    "log.cleaner.dedupe.buffer.size": 8 << 20,
}


def unique_name(prefix="test"):
    """A name for a topic, group or pipeline that no other test uses."""
    return f"{prefix}-{secrets.token_hex(4)}"


def new_cluster_id():
    return secrets.token_hex(11)[:21] + "A"


def free_port():
    """Below those that the system hands out, which any connection could take during a restart."""
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", next(_PORTS))) as probe:
            return probe.getsockname()[1]


def missing_tools():
    needed = ["java"] if JARS.exists() else ["java", "mvn"]
    return [tool for tool in needed if shutil.which(tool) is None]


def fetch_jars():
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "jars.lock").open("w") as lock:
        # Several workers may come at once, and Maven cannot share its repository with another.
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not JARS.exists():
            _download_jars()


def _download_jars():
    with tempfile.TemporaryDirectory(dir=CACHE) as work:
        shutil.copy(Path(__file__).with_name("pom.xml"), work)
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies"
        options = [f"-Dkafka.version={KAFKA_VERSION}", "-DoutputDirectory=jars"]
        subprocess.run(["mvn", "-B", "-q", "-f", work, *options, goal], check=True)
        Path(work, "jars").rename(JARS)


class LocalKafka:
    """One broker, with its data in `folder`. As a context manager, it runs for the block.

    `settings` are added to the broker's own. `advertised` is the host:port that clients are told
    to use, such as a proxy's. `listeners` maps the names of further listeners to their protocols.
    `scram_users` maps names to passwords.
    """

    def __init__(
        self,
        folder,
        *,
        port=None,
        advertised=None,
        settings=None,
        listeners=None,
        scram_users=None,
        cluster_id=None,
        jvm_options=("-Xmx1g",),
    ):
        self.folder = Path(folder).resolve()
        self.port = port or free_port()
        self.servers = advertised or f"127.0.0.1:{self.port}"
        self.log = self.folder / "log"
        own = dict.fromkeys(["CLIENT", "INTERNAL", "CONTROLLER"], "PLAINTEXT")
        self._protocols = own | (listeners or {})
        self._ports = {name: free_port() for name in self._protocols} | {"CLIENT": self.port}
        self.advertised = {"CLIENT": self.servers}
        self.settings = dict(settings or {})
        self.node_id = (ONE_BROKER | self.settings)["node.id"]
        self._cluster_id = cluster_id or new_cluster_id()
        self._scram_users = scram_users or {}
        self._java = ["java", *jvm_options, "-cp", f"{JARS}/*"]
        self._process = None

    def address_of(self, listener):
        """A listener's own address. INTERNAL is in plain text, and never behind a proxy."""
        return f"127.0.0.1:{self._ports[listener]}"

    def port_of(self, listener):
        return self._ports[listener]

    def start(self):
        """Return once it serves. Data from an earlier start is kept."""
        fetch_jars()
        self.folder.mkdir(parents=True, exist_ok=True)
        properties = self.folder / "server.properties"
        properties.write_text("".join(f"{k}={v}\n" for k, v in self._properties().items()))
        if not (self.folder / "data/meta.properties").exists():
            self._format(properties)
        with self.log.open("w") as log:
            self._process = subprocess.Popen(
                [*self._java, "kafka.Kafka", properties],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        try:
            self._wait_until_started()
        except BaseException:
            self.kill()
            raise
        return self

    def stop(self):
        self._process.terminate()
        try:
            self._process.wait(timeout=START_TIMEOUT)
        finally:
            self.kill()

    def kill(self):
        self._process.kill()
        self._process.wait()

    def restart(self):
        self.stop()
        self.start()

    @contextmanager
    def frozen(self):
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        if self._process:
            self.kill()

    def _properties(self):
        bound = {name: self.address_of(name) for name in self._protocols}
        advertised = bound | self.advertised

        def listed(mapping, separator):
            return ",".join(map(separator.join, mapping.items()))

        return {
            **ONE_BROKER,
            "log.dirs": self.folder / "data",
            "listeners": listed(bound, "://"),
            "advertised.listeners": listed(advertised, "://"),
            "listener.security.protocol.map": listed(self._protocols, ":"),
            "controller.quorum.voters": f"1@{bound['CONTROLLER']}",
            **self.settings,
        }

    def _format(self, properties):
        users = [
            f"--add-scram={mechanism}=[name={name},password={password}]"
            for name, password in self._scram_users.items()
            for mechanism in ("SCRAM-SHA-256", "SCRAM-SHA-512")
        ]
        command = ["kafka.tools.StorageTool", "format", "-t", self._cluster_id, "-c", properties]
        command += users
        result = subprocess.run([*self._java, *command], capture_output=True, text=True)
        if result.returncode:
            raise RuntimeError(f"Kafka's storage was not formatted:\n{result.stderr[-2000:]}")

    def _wait_until_started(self):
        give_up_at = time.monotonic() + START_TIMEOUT
        while "Kafka Server started" not in (log := self.log.read_text(errors="replace")):
            if self._process.poll() is not None or time.monotonic() > give_up_at:
                raise RuntimeError(f"Kafka did not start. The end of {self.log}:\n{log[-3000:]}")
            time.sleep(0.1)
