"""Saves in a forked child, which sees memory as it was, while the parent goes on serving."""

import errno
import gc
import os
import signal
import warnings
from collections.abc import Callable


class BackgroundSave:
    def __init__(self, save: Callable[[], None]) -> None:
        with warnings.catch_warnings():
            # Python warns of forking beside threads. The child takes no lock that ours hold.
            warnings.simplefilter("ignore", DeprecationWarning)
            self._child = os.fork()
        if self._child == 0:
            _run_and_exit(save)

    def is_done(self, *, wait: bool = False) -> bool:
        """Raises the OSError of a save that failed."""
        child, status = os.waitpid(self._child, 0 if wait else os.WNOHANG)
        code = os.waitstatus_to_exitcode(status)
        if child and code < 0:
            raise OSError(errno.EINTR, f"its writer was ended by {signal.Signals(-code).name}")
        if child and code:
            raise OSError(code, os.strerror(code))
        return bool(child)


def _run_and_exit(save: Callable[[], None]) -> None:
    code = errno.EIO
    try:
        gc.disable()  # A finaliser would act on the parent's connections.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        # If the parent is killed, its port, locks and connections must not live on in here.
        os.closerange(0, os.sysconf("SC_OPEN_MAX"))
        save()
        code = 0
    except OSError as error:
        code = error.errno or code
    except MemoryError:
        code = errno.ENOMEM
    finally:
        os._exit(code)
