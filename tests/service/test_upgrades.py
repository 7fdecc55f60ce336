"""New rules and new settings: replicas of two releases on one pipeline."""

import io
import json
import shutil

import pytest

from snowstream.brokers.interface import BrokerError, Outgoing
from snowstream.formats import TooNew
from snowstream.journal.control import read_control
from snowstream.journal.entry import Entry
from snowstream.journal.published import KEEP_EARLIER_VERSIONS_SECONDS
from snowstream.model import settings
from snowstream.model.model import Model
from snowstream.model.results import result_of
from snowstream.operations import models as operations
from snowstream.snapshots import format as snapshot_format
from tests.service.releases import NEXT, THIS, as_release
from tests.service.rig import digest_of_training, tickets, trained_fold, without_label

TICKETS = tickets(100)


class Replica:
    """A service of one release, with no work left in the background between its turns."""

    def __init__(self, rig, release, **changes):
        self._rig, self._release = rig, release
        with as_release(release):
            self.service = rig.start(**changes)

    def turn(self, wait):
        with as_release(self._release):
            try:
                self.service.turn(wait)
            except BrokerError:
                return
            for shard in self.service.shards:
                shard.schedule.finish_save()
                shard.schedule.finish_publication(timeout=30)

    def stop(self, publish=True):
        with as_release(self._release):
            self._rig.stop(self.service, publish)

    @property
    def is_ready(self):
        return self.service.view.unready_because is None

    @property
    def state(self):
        return [
            (model.upgrades, model.position.next_entry, model.fold.scoreboard.confidence_sum)
            for model in self.service.models
        ]


def until(rig, condition, *replicas):
    rig.turn_until(condition, *replicas, skip=0.3)


def answered(rig, count):
    return lambda: len(rig.predictions()) == count


def published_versions(rig):
    return [each.fold_version for each in read_control(rig.pipeline()).manifests("main", 0)]


def test_replicas_are_replaced_one_at_a_time_and_all_start_from_one_point(rig):
    rig.send([*TICKETS[:19], without_label(TICKETS[19])])
    rig.serve(disk="second")
    old = Replica(rig, THIS)
    rig.send(TICKETS[20:40])
    until(rig, answered(rig, 40), old)

    first = Replica(rig, NEXT, disk="second")
    first.turn(0)
    assert not first.is_ready
    until(rig, lambda: first.is_ready, old, first)
    assert (published_versions(rig), old.service.role) == ([NEXT, THIS], "serving")
    rig.send(TICKETS[40:60])
    until(rig, answered(rig, 60), old, first)

    old.stop()  # Its last snapshot, on disk and published, is newer than the point of upgrade.
    second, third = Replica(rig, NEXT), Replica(rig, NEXT, disk="empty")
    rig.send([*TICKETS[60:], {"id": "t-19", "label": TICKETS[19]["label"]}])
    everyone = (first, second, third)
    until(rig, answered(rig, 100), *everyone)
    until(rig, lambda: first.state == second.state == third.state, *everyone)
    result = result_of(third.service.models)
    assert (result["learned"], result["late_labels"]["joined"]) == (100, 1)
    assert third.service.models[0].upgrades == ((NEXT, 2),)


def test_a_replica_of_the_older_release_leaves_at_a_newer_entry_and_harms_nothing(rig):
    rig.send(TICKETS[:50])
    rig.serve()
    with as_release(NEXT):
        rig.serve(disk="new")
    for disk in ("disk", "empty"):
        with pytest.raises(TooNew, match=f"journal/0/.* fold version {NEXT}.*Upgrade snowstream"):
            rig.serve(disk=disk)
    rig.send(TICKETS[50:])
    with as_release(NEXT):
        assert rig.serve(disk="empty")["digest"] == digest_of_training(TICKETS)
    assert len(rig.predictions()) == 100


def test_two_replicas_that_upgrade_at_once_from_different_snapshots_agree(rig, monkeypatch):
    for disk, part in (("first", TICKETS[:30]), ("second", TICKETS[30:60])):
        rig.send(part)
        service = rig.start(disk=disk)
        rig.settle(service)
        rig.stop(service, publish=False)
    both = [Replica(rig, NEXT, disk=disk) for disk in ("first", "second")]
    with monkeypatch.context() as slow:
        slow.setattr("snowstream.journal.published.publish", lambda *_: None)
        for replica in both:
            replica.turn(0)
    assert both[0].state[0][0] != both[1].state[0][0]
    rig.send(TICKETS[60:])
    until(rig, answered(rig, 100), *both)
    until(rig, lambda: both[0].state == both[1].state != [], *both)


def test_an_upgrade_that_cannot_be_published_is_not_served(rig, monkeypatch):
    rig.serve()
    rig.send(TICKETS)

    def refuse(*_):
        raise BrokerError("The topic is away.")

    replica = Replica(rig, NEXT)
    with monkeypatch.context() as outage:
        outage.setattr("snowstream.journal.published.publish", refuse)
        until(rig, lambda: replica.service.shards[0].schedule.publish_failures > 2, replica)
    assert replica.service.view.unready_because == "publishing the upgraded model"
    assert rig.predictions() == []
    until(rig, answered(rig, 100), replica)


def test_an_upgrade_that_was_rolled_back_can_be_made_again_after_retention(rig, embedded_admin):
    old = Replica(rig, THIS)
    rig.send(TICKETS[:20])
    until(rig, answered(rig, 20), old)
    tried = Replica(rig, NEXT, disk="second")
    until(rig, lambda: tried.is_ready, old, tried)
    tried.stop()
    rig.send(TICKETS[20:60])
    until(rig, answered(rig, 60), old)
    embedded_admin.delete_records(rig.examples, 50)

    again = Replica(rig, NEXT, disk="second")
    until(rig, lambda: again.is_ready, old, again)
    old.stop()
    rig.send(TICKETS[60:])
    until(rig, answered(rig, 100), again)
    again.stop()
    with as_release(NEXT):
        assert rig.serve(disk="empty")["digest"] == digest_of_training(TICKETS)


def test_the_older_releases_published_snapshot_goes_an_hour_after_the_upgrade(rig):
    rig.serve()
    with as_release(NEXT):
        rig.serve()
        assert published_versions(rig) == [NEXT, THIS]
        rig.clock.skipped += KEEP_EARLIER_VERSIONS_SECONDS
        rig.serve()
    assert published_versions(rig) == [NEXT]
    last = {record.key: record.value for record in rig.records(rig.names.models)}
    assert {key.split(b"/")[0] for key, value in last.items() if value} == {b"@%d" % NEXT}
    with pytest.raises(TooNew, match=f"fold version {NEXT}"):
        rig.serve(disk="empty")


def test_a_replay_a_shadow_a_promotion_and_a_deletion_cross_versions(rig):
    rig.send([*TICKETS[:49], without_label(TICKETS[49])])
    rig.serve()
    rig.replay("shadow")
    source = shutil.copytree(rig.snapshots()[0].parent, rig.folder / "kept")
    rig.send([{"id": "t-49", "label": TICKETS[49]["label"]}, *TICKETS[50:]])
    rig.serve()
    with as_release(NEXT):
        assert rig.replay("v2", source=source)["digest"] == digest_of_training(TICKETS)
        rig.promote("shadow")
        result = rig.serve(model="shadow", disk="empty")
        assert (result["role"], result["digest"]) == ("serving", digest_of_training(TICKETS))
        rig.serve()
        operations.delete(rig.pipeline(), "main")
        assert operations.status(rig.pipeline())["models"] == ["shadow", "v2"]


def rewritten(model, change):
    """The model's snapshot, with a header that another release might have written."""
    stream = io.BytesIO(b"".join(model.encode()))
    header = json.loads(snapshot_format.read_header(stream, "it")[1])
    sections = snapshot_format.read_sections(stream, header["sections"], "it")
    change(header, sections)
    blocks = snapshot_format.encode(json.dumps(header).encode(), [[s] for s in sections.values()])
    return io.BytesIO(b"".join(blocks))


@pytest.mark.parametrize(("former", "limit"), [({}, 1000), ({("network", "max_labels"): 77}, 77)])
def test_a_model_that_lacks_a_setting_opens_with_the_value_that_it_behaved_by(
    monkeypatch, former, limit
):
    model = Model(trained_fold(TICKETS))
    stored = rewritten(model, lambda header, _: header["settings"]["network"].pop("max_labels"))
    monkeypatch.setattr(settings, "FORMER_VALUES", settings.FORMER_VALUES | former)
    opened = Model.decode(stored, "it")
    again = Model.decode(io.BytesIO(b"".join(opened.encode())), "it")
    assert opened.fold.core.digest() == model.fold.core.digest()
    assert opened.settings.network.max_labels == again.settings.network.max_labels == limit


def test_an_unknown_section_is_passed_over_and_an_unknown_setting_is_named():
    def add_a_section(header, sections):
        header["sections"].append("later")
        header["later"], sections["later"] = 1, b"?"

    model = Model(trained_fold(TICKETS))
    opened = Model.decode(rewritten(model, add_a_section), "it")
    assert opened.fold.core.digest() == model.fold.core.digest()
    newer = rewritten(model, lambda header, _: header["settings"]["input"].update(later=1))
    with pytest.raises(TooNew, match=r"input\.later.*Upgrade"):
        Model.decode(newer, "it")


def test_an_entry_with_one_more_count_and_key_is_followed(rig, monkeypatch):
    encode = Entry.encode

    def with_more(entry):
        fields = json.loads(encode(entry)) | {"later": True}
        fields["served_by"]["counts"]["later"] = 7
        return json.dumps(fields).encode()

    rig.send(TICKETS)
    with monkeypatch.context() as newer:
        newer.setattr(Entry, "encode", with_more)
        rig.settle(owner := rig.start())
    rig.stop(owner, publish=False)
    assert rig.serve(disk="empty")["digest"] == digest_of_training(TICKETS)


def test_a_newer_notice_stops_only_the_model_that_needs_it(rig):
    owner = rig.start()
    rig.settle(owner)
    notice = b'{"version": 99, "model": "other"}'
    keys = [b"model/other/0", b"wanted/main/0", b"promoted", b"later", b"@99/model/main/0"]
    rig.broker.send(rig.names.control, [Outgoing(key, notice) for key in keys])
    rig.send(TICKETS)
    assert rig.settle(owner)["examples"] == rig.serve(disk="empty")["examples"] == len(TICKETS)
    with pytest.raises(TooNew, match=r"control/0/.*model other"):
        rig.serve(model="other")
