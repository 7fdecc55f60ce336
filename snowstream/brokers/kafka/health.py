"""What a client instance has reported about its connections."""

import time

from snowstream.brokers.kafka.failures import REMEDIES, Fault


class Health:
    """The progress and the faults of one client instance. Any thread may record them."""

    def __init__(self) -> None:
        self.progress_at = time.monotonic()
        self.last_fault: Fault | None = None
        """The latest fault since the last progress."""
        self.refusal: Fault | None = None
        """The first fault that no retry will mend."""

    def record_progress(self) -> None:
        self.progress_at = time.monotonic()
        self.last_fault = None

    def record_fault(self, fault: Fault) -> None:
        """Clients retry failed connections and logins without raising, so those come here."""
        self.last_fault = fault
        if fault.code in REMEDIES:
            self.refusal = self.refusal or fault

    @property
    def seconds_without_progress(self) -> float:
        return time.monotonic() - self.progress_at
