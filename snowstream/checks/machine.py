"""What the service needs of this machine: its secrets, room on disk, and a port."""

import errno
import os
import shutil
import socket
import stat
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from rich.filesize import decimal

from snowstream.brokers.settings import SecuritySettings
from snowstream.checks.report import Check
from snowstream.config import Config
from snowstream.config.schema import MetricsSettings
from snowstream.snapshots.folder import SnapshotFolder

# The least that is advised, since a new model's size says little about how large it will grow.
MIN_FREE_BYTES = 10**9

METRICS_TIMEOUT = 2
METRICS_HEAD_BYTES = 4096


def check_secrets(check: Check, security: SecuritySettings) -> None:
    if security.mechanism in ("PLAIN", "OAUTHBEARER") and not security.uses_tls:
        check.warning(
            f"{security.mechanism} without TLS shows the secret to the network. "
            "Set broker.security.protocol to SASL_SSL."
        )
    for path in (security.password_file, security.key_file, security.key_password_file):
        with suppress(OSError):  # Connecting names a file that cannot be read.
            if path and path.stat().st_mode & stat.S_IROTH:
                check.warning(f"Every user of this machine may read {path}. Run `chmod o-r` on it.")


def is_absent(file: Path) -> bool:
    try:
        return file.stat().st_size == 0
    except OSError:
        return True


def check_writable(check: Check, folder: Path, key: str) -> Path | None:
    """Returns the nearest folder that exists, if this one can be written to or made in it."""
    folder = folder.absolute()
    # Unlike Path.exists, this does not raise where a parent folder may not be searched.
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if os.access(nearest, os.W_OK | os.X_OK) and nearest.is_dir():
        return nearest
    check.problem(
        f"{nearest} is not a folder that this user may write to. Mend its owner or its mount, "
        f"or set another {key}."
    )
    return None


def check_disk(check: Check, config: Config) -> None:
    folder, keep = SnapshotFolder(config.snapshots.path / config.model), config.snapshots.keep
    place = check_writable(check, folder.path, "snapshots.path")
    if place is None:
        return
    sizes = []
    for snapshot in folder.snapshots():
        with suppress(OSError):  # A running replica may have pruned it.
            sizes.append(snapshot.path.stat().st_size)
    free, largest = shutil.disk_usage(place).free, max(sizes, default=0)
    # The new snapshot is written before an old one goes.
    most = (keep.recent + keep.hourly + keep.daily + 1) * config.shards
    needed = min(
        most * largest, max(keep.max_bytes, config.shards * largest) + config.shards * largest
    )
    advised = max(needed - sum(sizes), MIN_FREE_BYTES)
    room = f"{folder.path} has {decimal(free)} free, and {len(sizes)} snapshot(s)"
    room += f" of up to {decimal(largest)}." if sizes else "."
    remedy = "Make room, or lower snapshots.keep."
    if free <= largest:
        check.problem(f"{room} The next one will not fit. {remedy}", exit_status=1)
    elif free < advised:
        check.warning(f"{room} Up to {most} are kept: have {decimal(advised)} free. {remedy}")
    else:
        check.ok(room)


def check_metrics_port(check: Check, settings: MetricsSettings) -> None:
    if settings.port is None:
        check.note("metrics.port is null, so there are no metrics and no probes.")
        return
    address = f"{settings.host}:{settings.port}"
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        socket.create_server((settings.host, settings.port), family=family).close()
    except OSError as error:
        if error.errno == errno.EADDRINUSE and _is_replica(settings.host, settings.port):
            check.note(f"A replica has {address}. A second one here needs another metrics.port.")
        else:
            check.problem(
                f"Cannot serve metrics on {address}: {error.strerror}. "
                "Set another metrics.host or metrics.port."
            )
    else:
        check.ok(f"Metrics can be served on {address}.")


def _is_replica(host: str, port: int) -> bool:
    host = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    try:
        with closing(HTTPConnection(host, port, timeout=METRICS_TIMEOUT)) as link:
            link.request("GET", "/metrics")
            return b"# HELP snowstream_" in link.getresponse().read(METRICS_HEAD_BYTES)
    except (OSError, HTTPException):
        return False
