import json
from pathlib import Path

from snowstream.model.settings import FORMER_VALUES, ModelSettings
from snowstream.snapshots.format import read_header

FIRST_RELEASE = Path(__file__).with_name("0.1.0")


def keys_of(settings):
    return {(section, key) for section, keys in settings.items() for key in keys}


def test_each_setting_added_since_the_first_release_has_a_former_value():
    with next(FIRST_RELEASE.rglob("model")).open("rb") as stream:
        stored = json.loads(read_header(stream, "it")[1])["settings"]
    assert keys_of(ModelSettings().model_dump()) - keys_of(stored) == set(FORMER_VALUES)
