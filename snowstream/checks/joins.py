"""Whether late labels find their examples, and if not, why."""

import math

from snowstream.checks.delays import Delays
from snowstream.checks.history import History
from snowstream.messages.display import short
from snowstream.model.settings import ModelSettings
from snowstream.settings import SECONDS_PER_UNIT, format_duration

# Any real stream loses a few labels. A loss of this share is worth a warning.
LOST_SHARE = 0.05

# Fewer labels without an example than this may just have come first.
MIN_UNMATCHED = 10

# The advised wait covers this share of the delays seen, with a margin for those not yet seen.
COVERED_SHARE = 0.99
WAIT_MARGIN = 1.25


def may_lose_labels(history: History) -> bool:
    """If not, a model that has taken all the input needs no search for delays."""
    tally = history.tally
    return bool(tally.late_labels["orphan"] or tally.totals["expired"] or history.pending["early"])


def join_cautions(history: History, delays: Delays, *, may_quote: bool) -> list[str]:
    """Ids are message contents, and are shown only if `may_quote`."""
    causes = [
        *_short_wait(history.settings, delays),
        *_unmatched(history.settings, delays, may_quote),
    ]
    dropped = _dropped(history)
    # Orphans stay in a model's counts after their cause is mended.
    joins_now = len(delays.unmatched) < LOST_SHARE * len(delays.seconds)
    if joins_now and not (causes or dropped):
        return []
    return [*_orphans(history, is_explained=bool(causes or dropped)), *causes, *dropped]


def _short_wait(settings: ModelSettings, delays: Delays) -> list[str]:
    seconds, wait = sorted(delays.seconds), settings.labels.wait
    late = sum(delay > wait for delay in seconds)
    if not late or late < LOST_SHARE * len(seconds):
        return []
    enough = _rounded_up(WAIT_MARGIN * seconds[math.ceil(COVERED_SHARE * len(seconds)) - 1])
    return [
        f"labels.wait is too short: of the newest {len(seconds):,} labels whose examples were "
        f"found, {late:,} are dated more than {format_duration(wait)} from them, so they cannot "
        f"join. The longest gap is about {_rounded_up(seconds[-1])}. Set labels.wait to {enough}. "
        "A model that exists keeps its wait, so replay into a new one."
    ]


def _rounded_up(seconds: float) -> str:
    """
    >>> _rounded_up(30.1 * 86400), _rounded_up(90000), _rounded_up(0.2)
    ('31d', '25h', '1s')
    """
    unit = next((unit for unit in "dhm" if seconds >= 2 * SECONDS_PER_UNIT[unit]), "s")
    return f"{math.ceil(seconds / SECONDS_PER_UNIT[unit])}{unit}"


def _unmatched(settings: ModelSettings, delays: Delays, may_quote: bool) -> list[str]:
    lost, found = len(delays.unmatched), len(delays.seconds)
    if not delays.is_whole or delays.example_id is None or lost < max(MIN_UNMATCHED, found):
        return []
    shown = f" One has {short(delays.unmatched[0])}, and an example {short(delays.example_id)}."
    return [
        f"{lost:,} of the newest late labels have an id that matches no example in the topics."
        f"{shown if may_quote else ''} Unless their examples are still to come or past retention, "
        f"check that input.id ({settings.input.id!r}) and labels.id ({settings.labels.id!r}) "
        "hold the same id, spelt alike."
    ]


def _dropped(history: History) -> list[str]:
    """Nothing is lost with an example that would never have had a label."""
    tally, limits = history.tally, history.settings.labels
    has_default = history.target.default is not None
    loses_labels = tally.late_labels["orphan"] or history.pending["early"] or has_default
    if not (tally.totals["dropped"] and loses_labels):
        return []
    return [
        f"{tally.totals['dropped']:,} waiting examples were dropped for lack of room, so their "
        f"labels cannot join. Raise labels.max_pending ({limits.max_pending:,}) or "
        f"labels.max_pending_bytes ({limits.max_pending_bytes:,}), or shorten labels.wait."
    ]


def _orphans(history: History, *, is_explained: bool) -> list[str]:
    outcomes, waiting = history.tally.late_labels, history.pending["early"]
    wait = format_duration(history.settings.labels.wait)
    advice = (
        f" Check that labels.wait ({wait}) is longer than their delay, and that input.id and "
        "labels.id hold the same id."
    )
    if outcomes["orphan"] >= max(MIN_UNMATCHED, LOST_SHARE * outcomes.total()):
        said = (
            f"{outcomes['orphan']:,} of {outcomes.total():,} late labels were orphans: they found "
            "no example, and taught nothing."
        )
    elif waiting >= max(MIN_UNMATCHED, outcomes.total()):
        said = f"{waiting:,} late labels have found no example yet, and will end as orphans if not."
    else:
        return []
    return [said if is_explained else said + advice]
