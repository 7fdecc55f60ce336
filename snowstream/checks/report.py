"""What the checks have found."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, NamedTuple

from snowstream.checks.reading import ExamplesSample, LabelsSample
from snowstream.errors import SnowstreamError, UsageError
from snowstream.messages.targets import UNNAMED, about_target

Level = Literal["ok", "note", "warning", "problem"]


class Finding(NamedTuple):
    """One result of a check, with its severity."""

    check: str
    level: Level
    """A problem stops the service or makes it useless. A warning is a risk."""
    text: str
    """A warning or a problem says what to mend."""


@dataclass
class Report:
    """The findings of all checks, the samples that they read, and the exit status."""

    findings: list[Finding] = field(default_factory=list)
    examples: ExamplesSample | None = None
    labels: LabelsSample | None = None
    exit_status: int = 0
    may_quote: bool = True
    """Whether a finding may hold values from messages. The log's must not."""

    @contextmanager
    def check(self, name: str) -> Iterator["Check"]:
        """The service's own errors and logged warnings become findings, and the rest goes on."""
        check, logger = Check(self, name), logging.getLogger("snowstream")
        level, handler = logger.level, _WarningCollector(check)
        logger.setLevel(logging.WARNING)
        logger.addHandler(handler)
        logger.propagate = False
        try:
            yield check
        except SnowstreamError as error:
            check.problem(str(error), error.exit_status)
        finally:
            logger.propagate = True
            logger.removeHandler(handler)
            logger.setLevel(level)

    def count(self, level: Level) -> int:
        return sum(finding.level == level for finding in self.findings)

    def as_json(self) -> dict[str, Any]:
        return {
            "ok": self.exit_status == 0,
            "problems": self.count("problem"),
            "warnings": self.count("warning"),
            "findings": [finding._asdict() for finding in self.findings],
            "examples": self.examples and asdict(self.examples),
            "labels": self.labels and asdict(self.labels),
        }


@dataclass
class Check:
    """One named check, which adds its findings to a report."""

    report: Report
    name: str
    target: str = UNNAMED
    """The one of the model's `targets` that it is about, if any."""

    @property
    def is_clean(self) -> bool:
        levels = {finding.level for finding in self.report.findings if finding.check == self.name}
        return not levels & {"warning", "problem"}

    def ok(self, text: str) -> None:
        self._add("ok", text)

    def note(self, text: str) -> None:
        self._add("note", text)

    def warning(self, text: str) -> None:
        self._add("warning", text)

    def problem(self, text: str, exit_status: int = UsageError.exit_status) -> None:
        self._add("problem", text)
        self.report.exit_status = max(self.report.exit_status, exit_status)

    def _add(self, level: Level, text: str) -> None:
        """One cause, such as a missing ACL, can stop several checks. It is told once."""
        text = about_target(self.target, text)
        if all(finding.text != text for finding in self.report.findings):
            self.report.findings.append(Finding(self.name, level, text))


class _WarningCollector(logging.Handler):
    """A log handler that records each warning as a finding of a check."""

    def __init__(self, check: Check) -> None:
        super().__init__()
        self._check = check

    def emit(self, record: logging.LogRecord) -> None:
        self._check.warning(record.getMessage())
