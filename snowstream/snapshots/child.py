"""Work in a forked child, which sees memory as it was, while the parent goes on serving."""

import gc
import math
import os
import signal
import time
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from snowstream.errors import SnowstreamError

# Less than a pipe holds, so the child never waits for its parent to read.
MAX_ERROR_BYTES = 4000

POLL_SECONDS = 0.005

# Children that were killed. One that hangs in the kernel, as on a dead mount, ends only later.
_unreaped: set[int] = set()


class ChildFailed(Exception):
    """The child's work was not done. The text says why."""


class Child:
    """A forked process that does one piece of work within a deadline."""

    def __init__(self, work: Callable[[], object], seconds: float) -> None:
        _reap()
        self._seconds = seconds
        self._errors, sink = os.pipe()
        try:
            with warnings.catch_warnings():
                # Python warns of forking beside threads. The child takes no lock that ours hold.
                warnings.simplefilter("ignore", DeprecationWarning)
                self._id = os.fork()
            if self._id == 0:
                _run_and_exit(work, sink, seconds)
        except OSError as error:
            os.close(self._errors)
            raise ChildFailed(f"no process could be started for it ({error.strerror})") from None
        finally:
            os.close(sink)
        self._deadline = time.monotonic() + seconds

    def is_done(self, wait: float = 0) -> bool:
        """Raises ChildFailed, once, if the work failed or its time is up."""
        give_up_at = min(time.monotonic() + wait, self._deadline)
        while not (ended := os.waitpid(self._id, os.WNOHANG))[0]:
            if time.monotonic() >= self._deadline:
                self.kill()
                raise ChildFailed(f"it took more than {self._seconds:g} s")
            if time.monotonic() >= give_up_at:
                return False
            time.sleep(POLL_SECONDS)
        with os.fdopen(self._errors, "rb") as errors:
            text, code = errors.read().decode(errors="replace"), os.waitstatus_to_exitcode(ended[1])
        if code == -signal.SIGALRM:
            raise ChildFailed(f"it took more than {self._seconds:g} s")
        if code:
            raise ChildFailed(text or f"its process ended with status {code}")
        return True

    def kill(self) -> None:
        os.kill(self._id, signal.SIGKILL)
        os.close(self._errors)
        _unreaped.add(self._id)


def _reap() -> None:
    for child in list(_unreaped):
        with suppress(ChildProcessError):
            if not os.waitpid(child, os.WNOHANG)[0]:
                continue
        _unreaped.discard(child)


def _run_and_exit(work: Callable[[], object], errors: int, seconds: float) -> NoReturn:
    code = 1
    try:
        gc.disable()  # A finaliser would act on the parent's connections.
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole process group.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(math.ceil(seconds))  # The parent may be dead by then.
        # If the parent is killed, its port, locks and connections must not live on in here.
        highest = max(int(path.name) for path in Path("/dev/fd").iterdir())
        os.closerange(0, errors)
        os.closerange(errors + 1, highest + 1)
        work()
        code = 0
    except BaseException as error:
        os.write(errors, _describe(error).encode(errors="replace")[-MAX_ERROR_BYTES:])
    finally:
        os._exit(code)


def _describe(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    if isinstance(error, SnowstreamError):
        return str(error).rstrip(".")
    return "".join(traceback.format_exception(error)).rstrip()
