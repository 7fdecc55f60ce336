"""A folder with a config and an embedded broker, on which `doctor` runs in this process."""

import json
import threading
from functools import cached_property
from itertools import islice

from typer.testing import CliRunner

from snowstream.brokers import connect
from snowstream.brokers.interface import Outgoing
from snowstream.cli import app
from snowstream.config import load_config
from snowstream.demo.tickets import generate_tickets
from snowstream.service.service import Service
from tests.support.admin import admin_for

EXAMPLES, LABELS = "snowstream-examples", "snowstream-labels"


def tickets(count):
    return [json.loads(line) for line in islice(generate_tickets(count), count)]


class Diagnosis(dict):
    def texts(self, level, check=None):
        return [
            finding["text"]
            for finding in self["findings"]
            if finding["level"] == level and check in (None, finding["check"])
        ]

    def only(self, level):
        [text] = self.texts(level)
        return text


class Site:
    def __init__(self, path):
        self.path = path
        (path / "config.yaml").write_text("metrics: {port: null}")

    @cached_property
    def broker(self):
        return connect(load_config().broker)

    @cached_property
    def admin(self):
        return admin_for(load_config().broker)

    def send(self, messages, topic=EXAMPLES, at=None):
        self.broker.create_topic(topic, 1)
        values = [m if isinstance(m, bytes) else json.dumps(m).encode() for m in messages]
        self.broker.send(topic, [Outgoing(None, value, timestamp=at) for value in values])

    def serve(self, *assignments, publish=True):
        service = Service(load_config(assignments=assignments))
        try:
            service.run(threading.Event(), until_idle=True)
        finally:
            service.close(publish=publish)

    def show(self, *assignments, flags=(), status=0):
        settings = [f"--set={assignment}" for assignment in assignments]
        done = CliRunner().invoke(app, ["doctor", *flags, *settings], catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done.stdout

    def doctor(self, *assignments, status=0):
        return Diagnosis(json.loads(self.show(*assignments, flags=["--json"], status=status)))

    def close(self):
        for opened in {"broker", "admin"} & set(vars(self)):
            vars(self)[opened].close()
