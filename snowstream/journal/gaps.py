"""Input that the fold needs and the broker no longer has. A gap is never silent."""

from pathlib import Path

from snowstream.errors import SnowstreamError


class UnreadGap(SnowstreamError):
    """Input went before any entry covered it."""

    def __init__(self, losses: list[str]) -> None:
        super().__init__(
            f"Input is gone that was never read: {'; '.join(losses)}. Nothing was skipped. "
            "To go on without it, start `snowstream run --accept-gap` once: the loss goes into "
            "the journal, and all replicas skip alike."
        )


class JournalledGap(SnowstreamError):
    """An entry, or the input that it names, went before this model had folded it."""

    def __init__(self, loss: str) -> None:
        super().__init__(f"This model needs what is gone: {loss}.")

    def for_replica(self, folder: Path) -> SnowstreamError:
        flags = f" --from {folder} --allow-gaps" if folder.is_dir() else " --allow-gaps"
        return SnowstreamError(
            f"{self} If another replica has a newer snapshot, copy it into {folder}. Otherwise "
            f"make a new model from what is left: {replace_by_replay(flags)}"
        )

    def for_replay(self) -> SnowstreamError:
        return SnowstreamError(
            f"{self} To make the model from what is left, run the replay again with "
            "`--allow-gaps`, or start it later with `--since`."
        )


def replace_by_replay(flags: str = "") -> str:
    return (
        f"run `snowstream replay --into NEW{flags}`, then `snowstream promote NEW`, "
        "and start the service with `model: NEW`, where NEW is a name not yet used."
    )
