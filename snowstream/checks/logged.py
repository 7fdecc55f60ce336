"""The checks of the messages as lines of the log, for `run` and `replay`."""

import logging
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from snowstream.brokers.interface import Broker
from snowstream.checks import messages
from snowstream.checks.history import History
from snowstream.checks.report import Check, Report
from snowstream.checks.sampling import Sampler
from snowstream.errors import SnowstreamError
from snowstream.journal.pipeline import Pipeline
from snowstream.model.settings import ModelSettings

log = logging.getLogger(__name__)

# A finding that still holds is logged again after this long.
REPEAT_SECONDS = 3600

_NUMBER = re.compile(r"\d[\d,.]*")


class LoggedChecks:
    """Runs the checks, and logs their warnings and problems without any message's contents."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._names, self._now = pipeline.config.topic_names, pipeline.clock.monotonic
        self._config = pipeline.config
        self._logged_at: dict[str, float] = {}

    def check_fields(self, broker: Broker, settings: ModelSettings) -> None:
        with self._logged() as check:
            messages.check_fields(check, settings, self._sampler(broker), self._names.examples)

    def check_messages(self, broker: Broker, history: History) -> None:
        """For a model that has been reading the input."""
        names, sampler, included = self._names, self._sampler(broker), self._config.output.include
        with self._logged() as check:
            messages.check_messages(
                check, history, sampler, names.examples, names.labels, included, is_current=True
            )

    def _sampler(self, broker: Broker) -> Sampler:
        return Sampler(self._config, broker, asks_registry=False)  # Only an owner needs it.

    @contextmanager
    def _logged(self) -> Iterator[Check]:
        check, now = Check(Report(may_quote=False), "messages"), self._now()
        try:
            yield check
        except SnowstreamError as error:  # If it matters, the work itself meets it.
            log.debug("The messages cannot be checked now: %s", error)
        except Exception as error:  # `--skip` must get past a record that nothing can read.
            # The error's own text could quote a message, which the log must not.
            frames = "".join(traceback.format_tb(error.__traceback__))
            log.error("%sChecking the messages failed with %s.", frames, type(error).__name__)
        recent = {kind: at for kind, at in self._logged_at.items() if now - at < REPEAT_SECONDS}
        self._logged_at = dict(recent)
        for _, level, text in check.report.findings:
            kind = _NUMBER.sub("", text)
            if level in ("warning", "problem") and kind not in recent:
                log.warning("%s", text)
                self._logged_at[kind] = now
