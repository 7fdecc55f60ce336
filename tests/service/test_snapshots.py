import hashlib
import io
import json
import random
import resource
import stat
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from snowstream.config import Config
from snowstream.errors import SnowstreamError, UsageError
from snowstream.journal import published
from snowstream.model.feed import RowFeed
from snowstream.model.fold import Fold
from snowstream.model.model import Model
from snowstream.snapshots import format as snapshot_format
from snowstream.snapshots.folder import SnapshotFolder
from snowstream.snapshots.format import Damaged
from snowstream.snapshots.settings import KeepSettings
from tests.service.rig import digest_of_training, record_of, tickets, without_label

TICKETS = tickets(60)


def cut_short(whole):
    return whole[:-1]


def with_a_flipped_bit(whole, position=-100, bit=0):
    damaged = bytearray(whole)
    damaged[position] ^= 1 << bit
    return bytes(damaged)


@pytest.fixture(scope="module")
def snapshot():
    fold = Fold(Config().model_settings)
    messages = [*TICKETS[:8], without_label(TICKETS[8]), {"id": "early", "label": "x"}]
    fold.apply(RowFeed([record_of(each).value for each in messages], range(10), ""))
    return b"".join(Model(fold).encode())


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.data())
def test_any_cut_or_flipped_bit_is_noticed(snapshot, data):
    position = data.draw(st.integers(0, len(snapshot) - 1))
    flipped = with_a_flipped_bit(snapshot, position, data.draw(st.integers(0, 7)))
    for damaged in (snapshot[:position], flipped, snapshot + b"\0"):
        with pytest.raises(Damaged):
            Model.decode(io.BytesIO(damaged), "it")


def test_nonsense_under_a_right_checksum_is_refused_or_harmless(snapshot):
    stream, chance, refused = io.BytesIO(snapshot), random.Random(0), 0
    _, header = snapshot_format.read_header(stream, "it")
    sections = snapshot_format.read_sections(stream, json.loads(header)["sections"], "it")
    parts = [header, *filter(None, sections.values())]
    for _ in range(1500):
        changed, index = list(parts), chance.randrange(len(parts))
        position = chance.randrange(len(parts[index]))
        changed[index] = with_a_flipped_bit(parts[index], position, chance.randrange(8))
        blocks = snapshot_format.encode(changed[0], [[part] for part in changed[1:]])
        try:
            Model.decode(io.BytesIO(b"".join(blocks)), "it").fold.core.digest()
        except UsageError:
            refused += 1
    assert refused > 300


def test_a_body_that_is_not_compressed_is_refused(snapshot):
    stream = io.BytesIO(snapshot)
    snapshot_format.read_header(stream, "it")
    contents = snapshot[: stream.tell()] + b"not zstd"
    with pytest.raises(Damaged, match="cannot be unpacked"):
        Model.decode(io.BytesIO(contents + hashlib.sha256(contents).digest()), "it")


@pytest.mark.parametrize("damage", [cut_short, with_a_flipped_bit, lambda _: b""])
def test_a_damaged_snapshot_gives_way_to_an_older_one(rig, caplog, damage):
    for part in (TICKETS[:20], TICKETS[20:40]):
        rig.send(part)
        rig.serve()
    newest = rig.snapshots()[0]
    newest.write_bytes(damage(newest.read_bytes()))
    rig.send(TICKETS[40:])
    assert rig.serve()["digest"] == digest_of_training(TICKETS)
    assert f"{newest} is not a usable snapshot" in caplog.text
    assert len(rig.predictions()) == len(TICKETS)


def test_with_every_snapshot_lost_a_blank_model_never_serves(rig, embedded_admin):
    rig.send(TICKETS)
    rig.serve()
    embedded_admin.delete_topic(rig.names.models)
    with pytest.raises(SnowstreamError, match="Every snapshot of main, shard 0, is damaged"):
        rig.serve(disk="empty")
    embedded_admin.delete_topic(rig.names.control)
    with pytest.raises(UsageError, match="replay --into main"):
        rig.serve(disk="empty")
    rig.replay("main", disk="empty")
    assert rig.serve(disk="empty")["digest"] == digest_of_training(TICKETS)


def test_another_pipelines_snapshots_are_refused_by_name(rig):
    rig.send(TICKETS)
    rig.serve()
    [path], name = rig.snapshots(), rig.config().name
    with pytest.raises(UsageError, match=rf"{path} belongs to another pipeline \({name},"):
        rig.serve(name="other")
    rig.replay("new", name="other", source=path.parent)
    assert rig.serve(name="other", model="new")["digest"] == digest_of_training(TICKETS)


@pytest.mark.parametrize(
    "version",
    ["snowstream.snapshots.format.FORMAT_VERSION", "snowstream.model.versions.FOLD_VERSION"],
)
def test_a_newer_snapshot_is_refused_by_name_and_passed_over_in_a_folder(rig, monkeypatch, version):
    rig.send(TICKETS)
    digest = rig.serve()["digest"]
    [path] = rig.snapshots()
    model = Model.load(path)
    with monkeypatch.context() as newer:
        newer.setattr(version, 99)
        model.save(path)
    with pytest.raises(UsageError, match=f"{path} .* 99.*Upgrade"):
        Model.load(path)
    assert rig.serve()["digest"] == digest


def test_changed_settings_are_refused_and_left_out_ones_are_the_models(rig):
    rig.send(TICKETS)
    digest = rig.serve(network={"bias": False}, labels={"wait": "1h"})["digest"]
    assert rig.serve()["digest"] == digest
    with pytest.raises(UsageError, match=r"(?s)labels.wait: 2h here, 1h.*--into NEW --from"):
        rig.serve(labels={"wait": "2h"})
    with pytest.raises(UsageError, match=r"(?s)network.bias: True here.*--into NEW`"):
        rig.serve(network={"bias": True})


def test_with_the_disk_full_serving_goes_on_and_old_snapshots_stay(rig, monkeypatch):
    rig.configure(snapshots={"keep": {"recent": 1, "hourly": 0, "daily": 0}})
    rig.send(TICKETS[:20])
    rig.serve()
    old, encode = rig.snapshots(), Model.encode

    def encode_with_no_room(model):
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))  # Only the saving child calls this.
        return encode(model)

    service = rig.start()
    rig.send(TICKETS[20:40])
    rig.settle(service)
    with monkeypatch.context() as full:
        full.setattr(Model, "encode", encode_with_no_room)
        rig.turn_until(lambda: service.view.shards[0].save_failures, service, skip=10)
        service.shards[0].schedule.finish_save()
    assert sorted(old[0].parent.iterdir()) == old
    rig.send(TICKETS[40:])
    assert rig.settle(service)["examples"] == len(TICKETS)
    rig.turn_until(lambda: rig.snapshots()[0] != old[0], service, skip=10)


def test_only_its_owner_can_read_a_snapshot(rig):
    rig.serve()
    assert stat.S_IMODE(rig.snapshots()[0].stat().st_mode) == 0o600


def test_recent_hourly_and_daily_snapshots_are_kept(tmp_path):
    folder, began = SnapshotFolder(tmp_path), datetime(2026, 3, 1, 21, tzinfo=UTC)
    keep = KeepSettings(recent=2, hourly=3, daily=2)
    folder.save(folder.place(1, 0, began), [], keep)
    for entries in range(21):
        folder.save(folder.place(0, entries, began + entries * timedelta(minutes=20)), [], keep)
    kept = [f"{each.saved_at:%d %H:%M}" for each in folder.snapshots(0)]
    assert kept == [
        "02 03:40",
        "02 03:20",
        "02 03:00",
        "02 02:00",
        "02 01:00",
        "02 00:00",
        "01 21:00",
    ]
    assert len(folder.snapshots(1)) == 1


def test_a_snapshot_of_many_chunks_is_restored_from_the_broker(any_rig, monkeypatch):
    monkeypatch.setattr(published, "CHUNK_BYTES", 500)
    any_rig.send(TICKETS)
    digest = any_rig.serve()["digest"]
    assert len({record.key for record in any_rig.records(any_rig.names.models)}) > 10
    service = any_rig.start(disk="empty")
    assert any_rig.settle(service)["digest"] == digest


@pytest.mark.parametrize(
    ("max_bytes", "expected"),
    [
        (0, ["02 03:40"]),
        (800, ["02 03:40", "02 03:20", "02 00:00", "01 21:00"]),
        (1000, ["02 03:40", "02 03:20", "02 03:00", "02 00:00", "01 21:00"]),
    ],
)
def test_the_shards_kept_snapshots_share_a_budget_in_bytes(tmp_path, max_bytes, expected):
    folder, began = SnapshotFolder(tmp_path), datetime(2026, 3, 1, 21, tzinfo=UTC)
    keep = KeepSettings(recent=2, max_bytes=max_bytes)
    for entries in range(21):
        for shard in (0, 1):
            saved_at = began + entries * timedelta(minutes=20)
            folder.save(folder.place(shard, entries, saved_at), [bytes(100)], keep)
    for shard in (0, 1):
        assert [f"{each.saved_at:%d %H:%M}" for each in folder.snapshots(shard)] == expected
