"""Topic settings that could take what a replica or a replay needs."""

from snowstream.brokers.interface import Broker, Topic, TopicPolicy
from snowstream.checks.report import Check, Report
from snowstream.config import Config
from snowstream.journal.pipeline import check_policies
from snowstream.journal.published import MAX_CHUNK_RECORD_BYTES
from snowstream.settings import format_duration


def check_retention(
    report: Report, config: Config, broker: Broker, present: dict[str, Topic], label_wait: float
) -> None:
    names, policies = config.topic_names, {}
    for name in present:
        with report.check("retention"):
            policies[name] = broker.policy(name)
    with report.check("retention") as check:
        for name, policy in policies.items():
            if name in names.inputs:
                _check_input(check, config, name, policy, label_wait)
            else:
                _check_output(check, config, name, policy)
        _check_kept_alike(check, config, policies)
        if set(names.for_recovery) <= set(policies):
            check_policies(config, broker)
        if policies and check.is_clean:
            check.ok("No topic's retention or compaction puts the model at risk.")


def _check_input(
    check: Check, config: Config, name: str, policy: TopicPolicy, label_wait: float
) -> None:
    if policy.compacted:
        check.warning(
            f"{name} is compacted. Once Kafka drops a record's earlier version, a replica or a "
            "replay that still needs it stops at a gap. Set its cleanup.policy to delete, or its "
            "min.compaction.lag.ms to well over snapshots.publish_every."
        )
    if policy.retention_bytes:
        check.warning(
            f"{name} keeps {policy.retention_bytes:,} bytes a partition, so a burst can delete "
            "input before it is read. Set its retention.bytes to -1, or well above your peak."
        )
    kept, publish_every = _seconds_kept(policy), config.snapshots.publish_every
    if kept <= publish_every:
        check.warning(
            f"{name} keeps records for {format_duration(kept)}, but a snapshot is "
            "published only every "
            f"{format_duration(publish_every)}, so a replica with an empty disk may find a gap. "
            "Raise its retention.ms, or lower snapshots.publish_every."
        )
    if name in config.topic_names.examples and kept < label_wait:
        check.warning(
            f"{name} keeps examples for {format_duration(kept)}, but labels.wait is "
            f"{format_duration(label_wait)}. Serving is not affected, but a replay will meet "
            "late labels whose examples are gone. If labels do come that late, raise its "
            "retention.ms; otherwise lower labels.wait."
        )


def _check_output(check: Check, config: Config, name: str, policy: TopicPolicy) -> None:
    names = config.topic_names
    if name in (names.predictions, names.rejects) and policy.compacted:
        check.warning(
            f"{name} is compacted, so the first input with no key will stop the service. "
            "Set its cleanup.policy to delete, unless every input has a key."
        )
    if name == names.models and policy.max_message_bytes < MAX_CHUNK_RECORD_BYTES:
        check.problem(
            f"{name} takes messages of {policy.max_message_bytes:,} bytes, too few for a "
            f"snapshot's chunks. Set its max.message.bytes to {MAX_CHUNK_RECORD_BYTES} or more."
        )


def _check_kept_alike(check: Check, config: Config, policies: dict[str, TopicPolicy]) -> None:
    names = config.topic_names
    kept = {name: _seconds_kept(policy) for name, policy in policies.items()}
    examples_kept = max((kept[name] for name in names.examples if name in kept), default=0)
    for name in names.labels:
        if name in kept and kept[name] < examples_kept:
            check.warning(
                f"{name} keeps labels for {format_duration(kept[name])}, which is less than their "
                "examples are kept, so a replay can go back only that far. Give both the same "
                "retention.ms."
            )


def _seconds_kept(policy: TopicPolicy) -> float:
    return float("inf") if policy.retention_ms is None else policy.retention_ms / 1000
