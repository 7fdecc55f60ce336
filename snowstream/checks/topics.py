"""Whether the topics exist, and have partitions that fit and enough copies."""

from collections import defaultdict
from contextlib import suppress

from snowstream.brokers.interface import DEFAULT_COPIES, Broker, Refused, Replication, Topic
from snowstream.checks.report import Check, Report
from snowstream.config import Config
from snowstream.journal.pipeline import check_partition_counts, missing_named_inputs


def describe_each(
    report: Report, broker: Broker, names: list[str]
) -> tuple[dict[str, Topic], set[str]]:
    """The topics that exist, and the names of those that could not be asked about."""
    present: dict[str, Topic] = {}
    hidden = set(names)
    with report.check("topics") as check:
        for name in names:
            try:
                present |= broker.topics([name])
                hidden.remove(name)
            except Refused as error:
                check.problem(str(error))
    return present, hidden


def check_missing(
    check: Check, config: Config, present: dict[str, Topic], hidden: set[str]
) -> None:
    missing = [name for name in config.topic_names.all if name not in {*present, *hidden}]
    named = missing_named_inputs(config, present)
    for name in missing:
        if name in named:
            check.problem(
                f"The input topic {name} does not exist. Check its spelling under `topics`, or "
                f"create it; `snowstream send FILE --topic {name}` does."
            )
    if made := [name for name in missing if name not in named]:
        check.note(f"`run` will create {', '.join(made)}.")
    if not missing and not hidden:
        check.ok(f"All {len(present)} topics exist.")


def check_partitions(check: Check, config: Config, present: dict[str, Topic]) -> None:
    names = config.topic_names
    journal = present.get(names.journal)
    if journal and journal.partition_count != config.shards:
        check.problem(
            f"The pipeline has {journal.partition_count} shard(s), but the config says "
            f"{config.shards}. Set shards back, or start a new pipeline under another `name`."
        )
    counts = [present[name].partition_count for name in names.examples if name in present]
    if counts and max(counts) < config.shards:
        check.warning(
            f"The examples have {max(counts)} partition(s), so some of the {config.shards} shards "
            "get nothing. Add partitions, or use fewer shards."
        )
    if set(names.inputs) <= set(present):
        check_partition_counts(config, present)


def check_replication(report: Report, broker: Broker, names: list[str]) -> None:
    with report.check("replication") as check:
        alike: dict[Replication, list[str]] = defaultdict(list)
        for name in names:
            with suppress(Refused):  # The check of retention asks the same, and names the ACL.
                alike[broker.replication(name)].append(name)
        for replication, topics in alike.items():
            _check_copies(check, replication, ", ".join(topics))


def _check_copies(check: Check, replication: Replication, topics: str) -> None:
    copies, in_sync, min_in_sync, brokers = replication
    facts = f"{topics}: replication factor {copies}, min.insync.replicas {min_in_sync}."
    if in_sync < min(copies, min_in_sync):
        check.problem(
            f"{facts} A partition has only {in_sync} in sync, so it takes no writes. "
            "Bring its brokers back."
        )
    elif copies < min(DEFAULT_COPIES, brokers):
        check.warning(
            f"{facts} A broker that fails can take records with it, or stop the pipeline. Raise "
            f"the factor to {min(DEFAULT_COPIES, brokers)} with kafka-reassign-partitions.sh; "
            "topics.replication counts only for new topics."
        )
    elif copies < DEFAULT_COPIES:
        check.note(f"{facts} With {brokers} broker(s), the pipeline may not outlive one of them.")
    elif min_in_sync < 2:
        check.warning(
            f"{facts} A write that only one broker has can be confirmed, and then lost. "
            "Set min.insync.replicas to 2."
        )
    elif min_in_sync >= copies:
        check.warning(
            f"{facts} Writes stop whenever one broker restarts. "
            f"Set min.insync.replicas to {copies - 1}."
        )
    elif in_sync < copies:
        check.warning(f"{facts} A partition has only {in_sync} in sync. Check the brokers.")
    else:
        check.ok(f"{facts} No record is lost with a broker.")
