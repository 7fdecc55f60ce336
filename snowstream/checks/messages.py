"""What is amiss in the way that the newest input is read, and in what becomes of its labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from snowstream.brokers.interface import Record
from snowstream.checks import labels as label_checks
from snowstream.checks.delays import Delays, find_delays
from snowstream.checks.envelopes import decimal_cautions, envelope_cautions
from snowstream.checks.history import History
from snowstream.checks.joins import join_cautions, may_lose_labels
from snowstream.checks.keys import partitioner_cautions
from snowstream.checks.leaks import find_leaks
from snowstream.checks.paths import absent_path_cautions, all_paths, suggest_path
from snowstream.checks.reading import (
    ExamplesSample,
    LabelsSample,
    TargetSample,
    read_examples,
    read_labels,
)
from snowstream.checks.registry import check_framing
from snowstream.checks.report import Check
from snowstream.checks.sampling import Sampler
from snowstream.checks.spelling import spelling_cautions
from snowstream.messages.settings import InputSettings
from snowstream.model.settings import ModelSettings

# Where this share of so many labels are all different, they are ids or free text, not classes.
MIN_LABELS_TO_JUDGE = 100
DISTINCT_LABEL_SHARE = 0.9

# A stream's first few labels may well be alike.
MIN_LABELS_ALIKE = 10


def check_messages(
    check: Check,
    histories: list[History],
    sampler: Sampler,
    example_topics: list[str],
    label_topics: list[str],
    included: Sequence[str],
    *,
    is_current: bool = False,
) -> None:
    """`included` is `output.include`.

    `is_current` says that the history covers the input, so that it shows if labels are lost.
    """
    settings = histories[0].settings
    records, undecoded = sampler.sample(example_topics, settings.input)
    late_records, undecoded_late = sampler.sample(label_topics, settings.labels)
    if not sampler.has_registry:
        check_framing(check, records + late_records)
    late, labelled = read_labels(late_records, settings)
    late.count_undecoded(undecoded_late)
    if late.sampled:
        check.report.labels = late
        _check_rejects(check, late, "late labels")
    found, examples, labelled_examples = read_examples(records, settings)
    found.count_undecoded(undecoded)
    if found.sampled:
        check.report.examples = found
        _check_rejects(check, found, "examples")
    else:
        check.note("There are no examples to look at. Check again once some have come.")
    if found.rejected < found.sampled:
        values = [record.value or b"" for record in records]
        _check_label_paths(check, histories, found, late, values)
        _check_fields(check, settings.input, found, records, included)
    if not is_current or any(map(may_lose_labels, histories)):
        for caution in partitioner_cautions(sampler, [*example_topics, *label_topics]):
            check.warning(caution)
    for history in histories:
        name, of_target = history.name, replace(check, target=history.name)
        _check_labels(of_target, history, found.of(name), late.of(name))
        delays = Delays()
        if may_lose_labels(history) or not is_current:
            with_id = labelled[name] + labelled_examples[name]
            delays = find_delays(sampler, example_topics, history.settings, name, with_id)
        for caution in join_cautions(history, delays, may_quote=check.report.may_quote):
            of_target.warning(caution)
        for leak in find_leaks(examples, settings.input, name):
            of_target.warning(leak.advice)
    if records and check.is_clean:
        check.ok(f"The newest {found.sampled:,} message(s) can all be used.")


def check_fields(
    check: Check, settings: ModelSettings, sampler: Sampler, topics: list[str]
) -> None:
    """The part of `check_messages` that does not depend on what a model has met."""
    records, _ = sampler.sample(topics, settings.input)
    found, _, _ = read_examples(records, settings)
    if found.rejected < found.sampled:
        _check_fields(check, settings.input, found, records, included=())


def _check_rejects(check: Check, found: LabelsSample, what: str) -> None:
    say = check.problem if found.rejected == found.sampled else check.warning
    for kind, rejects in found.rejects.items():
        share = f"{rejects.count:,} of the newest {found.sampled:,} {what}"
        why = f"In the first, {rejects.reason}"
        why = why if check.report.may_quote else "`snowstream doctor` says why."
        say(f"{share} are rejected as {kind}. {why}")


def _check_label_paths(
    check: Check,
    histories: list[History],
    found: ExamplesSample,
    late: LabelsSample,
    values: list[bytes],
) -> None:
    settings = histories[0].settings.input
    unlabelled = [
        x for x in histories if not (found.of(x.name).with_label or late.of(x.name).with_label)
    ]
    paths = set(all_paths(values, settings.envelope)) if unlabelled or found.with_neither else set()
    for history in unlabelled:
        _say_unlabelled(replace(check, target=history.name), history, found, paths)
    if found.with_neither:
        has_late = any(each.with_label for each in late.targets.values())
        say = check.note if found.with_label and not has_late else check.warning
        say = check.problem if has_late and not found.with_id else say
        say(
            f"{found.with_neither:,} of {found.sampled:,} examples have no label and no id at "
            f"{settings.id!r}, so no late label can join them. If one should, point input.id at "
            f"their id, or set it to $key. {suggest_path(settings.id, paths)}"
        )


def _say_unlabelled(check: Check, history: History, found: ExamplesSample, paths: set[str]) -> None:
    settings, target = history.settings.input, history.target
    where = repr(target.label) + (" where input.label_when holds" if settings.label_when else "")
    said = f"None of the newest {found.sampled:,} message(s) has a label at {where}"
    advice = "Unless labels are still to come, point input.label at them. "
    advice += suggest_path(target.label, paths)
    if not history.learned:
        learned = (
            "nothing is learned" if target.default is None else "only labels.default can be learned"
        )
        check.warning(f"{said}, and none has come late, so {learned}. {advice}")
    elif found.with_id:
        check.note(f"{said}. The model has learned {history.learned:,}, and more may come late.")
    else:
        check.warning(f"{said}, though the model has learned {history.learned:,}. {advice}")


def _check_labels(check: Check, history: History, found: TargetSample, late: TargetSample) -> None:
    sampled = Counter(found.labels) + Counter(late.labels)
    if cautions := label_checks.wrong_task_cautions(history, sampled):
        check.warning(*cautions)  # What else is amiss with the labels follows from that.
        return
    for labels, key in ((found.labels, "input.label"), (late.labels, "labels.label")):
        total = sum(labels.values())
        if total >= MIN_LABELS_TO_JUDGE and len(labels) >= DISTINCT_LABEL_SHARE * total:
            check.warning(
                f"{total:,} labels have {len(labels):,} different values, like ids or free text. "
                f"Point {key} at the class."
            )
    seen = label_checks.all_labels(history, sampled)
    for caution in label_checks.one_label_cautions(history, sampled):
        (check.warning if seen.total() >= MIN_LABELS_ALIKE else check.note)(caution)
    unlisted = label_checks.unlisted_labels(history, sampled)
    for caution in label_checks.unlearnable_cautions(history, sampled):
        (check.problem if unlisted and len(unlisted) == len(seen) else check.warning)(caution)
    for caution in spelling_cautions(seen, history.settings, history.name):
        check.warning(caution)


def _check_fields(
    check: Check,
    settings: InputSettings,
    found: ExamplesSample,
    records: list[Record],
    included: Sequence[str],
) -> None:
    values, keys = [each.value or b"" for each in records], [each.key for each in records]
    for caution in envelope_cautions(settings, values, keys) or decimal_cautions(settings, values):
        check.warning(caution)
    if not found.fields and found.sampled > found.rejected + found.late_labels:
        check.problem(
            "No field gives a feature, so every example gets the same prediction. "
            "Check input.only and input.fields, and that the messages hold more than a label."
        )
    for caution in absent_path_cautions(settings, included, values):
        check.warning(caution)
