"""Fails a command that has left out much of its file, so that no script takes it for a success."""

from snowstream.errors import UsageError
from snowstream.files.options import MAX_BAD_PERCENT, FileOptions

# By default, a short file may have this many bad rows, such as its units and its totals.
FEW_BAD_ROWS = 9


def check_losses(name: str, bad: int, total: int, options: FileOptions, outcome: str) -> None:
    """`outcome` says what became of the other rows."""
    allowed = total * options.max_bad_percent / 100
    if options.max_bad_percent >= MAX_BAD_PERCENT:
        allowed = max(allowed, min(FEW_BAD_ROWS, total / 2))
    if bad > allowed:
        raise UsageError(
            f"{bad:,} of the {total:,} rows of {name} are bad ({bad / total:.0%}), for the reasons "
            f"above. {outcome} Mend them, or accept the loss with "
            f"--max-bad-rows {-(-100 * bad // total)}."
        )
