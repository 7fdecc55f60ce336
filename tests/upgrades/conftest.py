"""Each test works on a copy of what a release stored, in its working folder."""

import gc
import json
import shutil
import signal
import tarfile
from pathlib import Path

import pytest

from tests.files.conftest import cli  # noqa: F401


def stored(kind):
    """A fixture for each release's folder of this kind. It gives what the release said of it."""
    folders = sorted(Path(__file__).parent.glob(f"[0-9]*/{kind}/*"))
    assert folders

    @pytest.fixture(params=folders, ids=lambda folder: f"{folder.parents[1].name}-{folder.name}")
    def copy(request, tmp_path, monkeypatch):
        shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)
        monkeypatch.chdir(tmp_path)
        return json.loads(Path("said.json").read_bytes())

    return copy


model, pickled, packed_pipeline = stored("models"), stored("pickles"), stored("pipelines")


@pytest.fixture
def pipeline(packed_pipeline):
    with tarfile.open("state.tar.xz") as archive:
        archive.extractall(filter="data")
    # `run` is called in this process, and sets these for good.
    handlers = {n: signal.getsignal(n) for n in (signal.SIGALRM, signal.SIGINT, signal.SIGTERM)}
    thresholds = gc.get_threshold()
    yield packed_pipeline
    gc.set_threshold(*thresholds)
    for number, handler in handlers.items():
        signal.signal(number, handler)
