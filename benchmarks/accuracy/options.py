"""Command-line parameters that several benchmarks share."""

from pathlib import Path
from typing import Annotated

import typer

from benchmarks.accuracy.peers import Peer

Folder = Annotated[
    Path, typer.Argument(exists=True, file_okay=False, help="Holds NAME.jsonl.gz streams.")
]
Streams = Annotated[
    list[str] | None, typer.Option("--stream", help="Only this stream. Repeat it for several.")
]
Peers = Annotated[
    list[Peer] | None, typer.Option("--peer", help="Only this peer. Repeat it for several.")
]
Seed = Annotated[int, typer.Option(min=0, help="Fixes all that is generated.")]

# The default settings were chosen on seeds below this.
FRESH_SEED = 1000
