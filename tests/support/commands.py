"""Runs the `snowstream` command as a user does, in a folder of its own."""

import json
import os
import re
import subprocess
import sys
import urllib.error
import urllib.request
from itertools import count

from prometheus_client.parser import text_string_to_metric_families

from tests.support.admin import wait_until
from tests.support.kafka import CACHE

COMMAND = [sys.executable, "-m", "snowstream"]

# Where Python is told to keep no bytecode, compiling is most of what a short command costs.
KEEP_BYTECODE = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(CACHE / "bytecode")}


def settings_flags(settings):
    return [flag for key, value in settings.items() for flag in ("--set", f"{key}={value}")]


class Workspace:
    """A folder with a config.yaml. On leaving it, the processes it started are killed."""

    def __init__(self, path, config=None):
        self.path = path
        self._processes, self._numbers = [], count()
        path.mkdir(parents=True, exist_ok=True)
        if config is not None:
            (path / "config.yaml").write_text(json.dumps(config))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._processes:
            process.kill()
            process.wait()

    def run(self, *arguments, status=0, stdin=None, env=None):
        done = subprocess.run(
            [*COMMAND, *map(str, arguments)],
            cwd=self.path,
            env={**os.environ, **KEEP_BYTECODE, **(env or {})},
            input=stdin,
            capture_output=True,
            text=True,
            timeout=150,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stderr
        return done

    def result(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)

    def tail(self, *arguments):
        lines = self.run("tail", "--until-idle", *arguments).stdout.split("\n")
        return [json.loads(line) for line in lines if line]

    def start(self, *arguments, **settings):
        """Starts `run --json`, with metrics on a free port. `__` in a setting's name is a dot."""
        settings = {"metrics.port": 0} | {k.replace("__", "."): v for k, v in settings.items()}
        log = self.path / f"run-{next(self._numbers)}.log"
        command = [*COMMAND, "run", "--json", *arguments, *settings_flags(settings)]
        self._processes.append(Replica(command, self.path, log))
        return self._processes[-1]


class Replica(subprocess.Popen):
    def __init__(self, command, folder, log_path):
        self._log_path = log_path
        with log_path.open("w") as log:
            streams = {"stdout": subprocess.PIPE, "stderr": log, "text": True}
            super().__init__(command, cwd=folder, env=os.environ | KEEP_BYTECODE, **streams)

    @property
    def log(self):
        return self._log_path.read_text()

    @property
    def address(self):
        return wait_until(lambda: re.search(r"http://([\d.:]+)/metrics", self.log))[1]

    def get(self, path):
        try:
            with urllib.request.urlopen(f"http://{self.address}{path}", timeout=10) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()

    def samples(self, name, **labels):
        assert self.poll() is None, self.log
        return [
            sample
            for family in text_string_to_metric_families(self.get("/metrics")[1])
            for sample in family.samples
            if sample.name == f"snowstream_{name}" and labels.items() <= sample.labels.items()
        ]

    def metric(self, name, **labels):
        return sum(sample.value for sample in self.samples(name, **labels))

    def wait_for_role(self, role, timeout=60):
        wait_until(lambda: self.metric("caught_up", role=role), timeout)
        return self

    def finish(self, status=0):
        """Waits for it to end, and returns its result."""
        output, _ = self.communicate(timeout=120)
        assert self.returncode == status, self.log
        assert "Traceback" not in self.log, self.log
        return json.loads(output) if status == 0 else None

    def stop(self):
        self.terminate()
        return self.finish()
