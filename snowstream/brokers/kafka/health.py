"""What a client instance has reported about its connections."""

import time

from snowstream.brokers.kafka.failures import REMEDIES, Code, Fault


class Health:
    """The progress and the faults of one client instance. Any thread may record them."""

    def __init__(self) -> None:
        self.progress_at = time.monotonic()
        self.last_fault: Fault | None = None
        """The latest fault since the last progress."""
        self.fatal: Fault | None = None
        """The first bug or, failing that, the first refusal. No retry will mend either."""
        self.is_closed = False
        """Closing a client under its running threads makes them raise anything, which is no bug."""

    def record_progress(self) -> None:
        self.progress_at = time.monotonic()
        self.last_fault = None

    def record_fault(self, fault: Fault) -> None:
        """Clients retry failed connections and logins without raising, so those come here."""
        if fault.code != Code.BUG:
            self.last_fault = fault
            if fault.code in REMEDIES:
                self.fatal = self.fatal or fault
        elif not self.is_closed and not self.has_bug:
            self.fatal = fault

    @property
    def has_bug(self) -> bool:
        return self.fatal is not None and self.fatal.code == Code.BUG

    @property
    def seconds_without_progress(self) -> float:
        return time.monotonic() - self.progress_at
