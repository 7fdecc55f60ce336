"""PostgreSQL, and Kafka Connect with Debezium, on loopback."""

import os
import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from tests.support.kafka import CACHE, LIGHT_JVM, free_port, unique_name

JARS = CACHE / "debezium-3.7.1"

# PostgreSQL refuses to run as root.
_OWNER = "postgres" if os.geteuid() == 0 else None


@contextmanager
def postgres(folder: Path, port: int) -> Iterator[Callable[[str], object]]:
    """Gives a function that runs SQL. Each statement is a transaction of its own."""
    programs = Path(subprocess.check_output(["pg_config", "--bindir"], text=True).strip())
    run = partial(subprocess.run, check=True, user=_OWNER, cwd=folder, stdout=subprocess.DEVNULL)
    folder.mkdir()
    shutil.chown(folder, _OWNER or os.geteuid())
    run([programs / "initdb", "--no-sync", "-U", "postgres", "-A", "trust", "data"])
    options = f"-p {port} -h 127.0.0.1 -k {folder} -c wal_level=logical -c fsync=off"
    run([programs / "pg_ctl", "-D", "data", "-o", options, "-l", "log", "start"])
    psql = ["psql", "-h", "127.0.0.1", "-p", str(port), "-U", "postgres", "-vON_ERROR_STOP=1"]
    try:
        yield lambda statements: run(psql, input=statements.encode())
    finally:
        run([programs / "pg_ctl", "-D", "data", "-m", "immediate", "stop"])


@contextmanager
def debezium(
    folder: Path, servers: str, port: int, connectors: Mapping[str, Mapping[str, str]]
) -> Iterator[None]:
    """A connector for each topic prefix, with those settings. Each begins with a snapshot."""
    _fetch_jars()
    folder.mkdir()
    worker = {
        "bootstrap.servers": servers,
        "listeners": f"http://127.0.0.1:{free_port()}",
        "key.converter": "org.apache.kafka.connect.json.JsonConverter",
        "value.converter": "org.apache.kafka.connect.json.JsonConverter",
        "offset.storage.file.filename": "offsets",
        "plugin.discovery": "service_load",
    }
    files = {"worker": worker}
    for prefix, settings in connectors.items():
        files[prefix] = {
            "name": prefix,
            "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
            "database.hostname": "127.0.0.1",
            "database.port": str(port),
            "database.user": "postgres",
            "database.dbname": "postgres",
            "plugin.name": "pgoutput",
            "slot.name": unique_name(prefix).replace("-", "_"),
            "topic.prefix": prefix,
            **settings,
        }
    for name, properties in files.items():
        (folder / name).write_text("".join(f"{k}={v}\n" for k, v in properties.items()))
    main = "org.apache.kafka.connect.cli.ConnectStandalone"
    command = ["java", *LIGHT_JVM, "-cp", f"{JARS}/*", main, *files]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as process,
    ):
        try:
            yield
        finally:
            process.kill()


def _fetch_jars() -> None:
    if not JARS.exists():
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies"
        pom = Path(__file__).with_name("pom.xml")
        subprocess.run(["mvn", "-Bq", "-f", pom, f"-DoutputDirectory={JARS}", goal], check=True)
