"""What commands say of a model, over all its shards."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Any

from snowstream.model.model import Model
from snowstream.model.tally import LATE_LABEL_OUTCOMES, Tally


def digest_of(models: Sequence[Model]) -> str:
    """Of one network, its own digest; of several shards, a hash of theirs."""
    digests = [model.fold.core.digest() for model in models]
    if len(digests) == 1:
        return digests[0]
    return hashlib.sha256(" ".join(digests).encode()).hexdigest()[: len(digests[0])]


def tally_of(models: Iterable[Model]) -> Tally:
    return sum((model.fold.scoreboard.tally() for model in models), Tally())


def result_of(models: Sequence[Model]) -> dict[str, Any]:
    """What every command says of a model under `--json`."""
    tally = tally_of(models)
    return {
        **tally.counts(),
        "beats_commonest_label": tally.beats_commonest_label,
        "digest": digest_of(models) if models else None,
        "late_labels": {outcome: tally.late_labels[outcome] for outcome in LATE_LABEL_OUTCOMES},
        "pending": sum(model.fold.pending.counts()["waiting"] for model in models),
    }
