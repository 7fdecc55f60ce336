"""A report: one HTML page that needs no other file, no network and no script."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from html import escape

from matplotlib.figure import Figure

from snowstream.messages.display import printable, short
from snowstream.messages.targets import UNNAMED, Task
from snowstream.reports import charts, label_charts, rare, tables
from snowstream.reports.comparison import Comparison
from snowstream.reports.drawing import FULL_WIDTH, HALF_WIDTH, as_svg, with_id_prefix
from snowstream.reports.measures import MEASURES, lesser_figures
from snowstream.reports.numbers import decimal
from snowstream.reports.score_comparison import ScoreComparison
from snowstream.reports.scores import Models, Scores
from snowstream.reports.summary import Summary
from snowstream.reports.tables import Table
from snowstream.reports.template import PAGE, STYLE

MAX_PAGE_LABELS = 1000
CUTOFF_PERCENTS = (0, 30, 50, 60, 70, 80, 90, 95, 99)


def summary_page(title: str, subtitle: str, summaries: Sequence[Summary]) -> str:
    return _page(title, subtitle, _by_target({x.name: _summary_parts(x) for x in summaries}))


def _by_target(parts: Mapping[str, Iterable[str]]) -> Iterator[str]:
    """Charts of the same title have the same ids, so each target's get a prefix."""
    for index, (name, of_target) in enumerate(parts.items()):
        if name == UNNAMED:
            yield from of_target
        else:
            yield f'<h2 class="target">{_text(name)}</h2>'
            yield from (with_id_prefix(part, f"t{index}") for part in of_target)


def _summary_parts(summary: Summary) -> list[str]:
    scores, tally, task = summary.scores, summary.scores.tally, summary.task
    if not tally.totals["scored"]:
        return [_paragraph("No example has been scored yet.", "caution")]
    measure, models = MEASURES[task], {"this model": scores}
    figures = {
        **{
            f"Average precision on {short(label)}": decimal(scores.curve(label).average_precision)
            for label in summary.rare_labels
        },
        measure.title: measure.spell(measure.of(tally)),
        **lesser_figures(task, tally),
        "Examples scored": f"{tally.totals['scored']:,}",
    }
    if scores.labels:
        figures["Labels"] = f"{len(scores.labels):,}"
    if tally.rejected:
        figures["Rejected"] = f"{tally.rejected.total():,}"
    cards = (
        f"<div><dt>{_text(name)}</dt><dd>{value}</dd></div>" for name, value in figures.items()
    )
    top = f"<dl>{''.join(cards)}</dl>"
    cautions = [_paragraph(caution, "caution") for caution in summary.cautions()]
    gates = "".join(map(_paragraph, ["", *tables.gate_sentences(summary)]))
    by_label = [*tables.label_tables(scores, MAX_PAGE_LABELS), _operating_table(scores)]
    details = list(map(_folded, by_label)) if scores.labels else []
    if task != "class":
        fields = [_section("Fields", "", gates)] if summary.gates else []
        return [
            top,
            *cautions,
            *_rare_sections(summary),
            *_task_charts(models, task),
            *fields,
            *details,
        ]
    learners, steps = tables.learner_table(summary), tables.cutoff_table(scores, CUTOFF_PERCENTS)
    return [
        top,
        *map(_paragraph, filter(None, [rare.unpredicted_sentence(scores)])),
        *cautions,
        *_rare_sections(summary),
        *_stream_charts(models),
        _section(learners.title, "", _table(learners) + gates, "half"),
        _section("Steps of min_confidence", "", _table(steps), "half"),
        *_charts_by_label(models),
        *details,
    ]


def comparison_page(comparisons: Mapping[str, Comparison | ScoreComparison]) -> str:
    """By target."""
    first = next(iter(comparisons.values()))
    subtitle = f"{first.stretch}." if UNNAMED in comparisons else "Target by target."
    parts = {name: _comparison_parts(name, each) for name, each in comparisons.items()}
    return _page(" against ".join(first.scores), subtitle, _by_target(parts))


def _comparison_parts(target: str, comparison: Comparison | ScoreComparison) -> list[str]:
    overview = comparison.tables()[-1]
    parts = [
        *([_paragraph(f"{comparison.stretch}.")] if target != UNNAMED else []),
        *(_paragraph(verdict, "verdict") for verdict in comparison.verdicts),
        *(_paragraph(caution, "caution") for caution in comparison.cautions),
    ]
    models = comparison.scores
    if isinstance(comparison, ScoreComparison):
        chart = _timeline_chart(models, comparison.task)
        return [*parts, _section(overview.title, "", _table(overview)), chart]
    for label in comparison.rare_labels:
        table = comparison.ranking_table(label)
        parts += [_section(table.title, "", _table(table)), _curve_chart(models, label, "")]
    parts += [
        _section(overview.title, "", _table(overview)),
        *_stream_charts(models),
        *_charts_by_label(models),
    ]
    for name, scores in models.items():
        details = [
            tables.cutoff_table(scores, CUTOFF_PERCENTS),
            *tables.label_tables(scores, MAX_PAGE_LABELS),
            _operating_table(scores),
        ]
        parts += [_folded(table._replace(title=f"{name}: {table.title}")) for table in details]
    return parts


def _rare_sections(summary: Summary) -> Iterator[str]:
    scores = summary.scores
    for label in scores.rare_labels:
        table = tables.operating_table(scores, [label])
        sentences = rare.ranking_sentence(scores, label), rare.sum_sentence(scores, label)
        yield _curve_chart({"this model": scores}, label, "half")
        yield _section(table.title, "", "".join(map(_paragraph, sentences)) + _table(table), "half")
    if summary.thresholds:
        table = tables.threshold_table(summary)
        yield _section(table.title, "", _table(table))


def _curve_chart(models: Models, label: str, kind: str) -> str:
    note = "Each point is one threshold. Higher is better."
    draw = partial(charts.precision_recall, models, label, HALF_WIDTH if kind else FULL_WIDTH)
    return _chart(f"Precision and recall of {short(label)}", note, draw, kind)


def _operating_table(scores: Scores) -> Table:
    return tables.operating_table(scores, [x.label for x in scores.labels[:MAX_PAGE_LABELS]])


def _timeline_chart(models: Models, task: Task) -> str:
    title = f"{MEASURES[task].title} over time"
    return _chart(title, "", partial(charts.score_over_time, models, task))


def _reliability_chart(models: Models) -> str:
    return _chart(
        "Can its confidence be trusted?",
        "Dots below the line are too sure. Larger ones hold more examples.",
        partial(charts.reliability, models),
        "half",
    )


def _task_charts(models: Models, task: Task) -> Iterator[str]:
    [scores] = models.values()
    yield _timeline_chart(models, task)
    if scores.tally.scored_by_bin and scores.labels:
        yield _reliability_chart(models)
        is_small = len(scores.labels) <= label_charts.MAX_MATRIX_LABELS
        yield _recall_chart(models, is_small)


def _stream_charts(models: Models) -> Iterator[str]:
    yield _timeline_chart(models, "class")
    yield _reliability_chart(models)
    yield _chart(
        "What min_confidence buys",
        "Dotted: the share answered. Solid: how many of those were right.",
        partial(charts.cutoffs, models),
        "half",
    )


def _charts_by_label(models: Models) -> Iterator[str]:
    scores = next(iter(models.values()))
    labels = {*scores.tally.label_scored, *(each.predicted for each in scores.confusions)}
    is_small = len(models) == 1 and len(labels) <= label_charts.MAX_MATRIX_LABELS
    if is_small:
        note = "A cell's shade is its share of the row."
        yield _chart("Confusions", note, partial(label_charts.confusion_matrix, scores), "half")
    elif any(each.confusions for each in models.values()):
        note = "The true label, and what it was taken for."
        yield _chart("The commonest confusions", note, partial(label_charts.confusion_bars, models))
    yield _recall_chart(models, is_small)


def _recall_chart(models: Models, is_small: bool) -> str:
    scores = next(iter(models.values()))
    note = "The share of its examples (in brackets) that were recognised."
    if len(scores.labels) > label_charts.MAX_RECALL_ROWS:
        note += (
            f" These are the {label_charts.MAX_RECALL_ROWS} commonest of {len(scores.labels):,}."
        )
    draw = partial(label_charts.recalls, models, HALF_WIDTH if is_small else FULL_WIDTH)
    return _chart("Each label's recall", note, draw, "half" if is_small else "")


def _page(title: str, subtitle: str, parts: Iterable[str]) -> str:
    body = "\n".join(parts)
    return PAGE.format(title=_text(title), subtitle=_text(subtitle), style=STYLE, body=body)


def _chart(title: str, note: str, draw: Callable[[], Figure], kind: str = "") -> str:
    return _section(title, note, f'<div class="scrolls">{as_svg(title, draw)}</div>', kind)


def _section(title: str, note: str, content: str, kind: str = "") -> str:
    heading = f"<h2>{_text(title)}</h2>{_paragraph(note) if note else ''}"
    return f'<section class="{kind}">{heading}{content}</section>'


def _folded(table: Table) -> str:
    return f"<details><summary>{_text(table.title)}</summary>{_table(table)}</details>"


def _table(table: Table) -> str:
    def row(tag: str, cells: Iterable[str]) -> str:
        kinds = [' class="text"'] * table.text_columns + [""] * len(table.header)
        pairs = zip(kinds, cells, strict=False)
        return f"<tr>{''.join(f'<{tag}{kind}>{_text(cell)}</{tag}>' for kind, cell in pairs)}</tr>"

    rows = "\n".join([row("th", table.header), *(row("td", cells) for cells in table.rows)])
    return f'<div class="scrolls"><table>{rows}</table></div>'


def _paragraph(text: str, kind: str = "") -> str:
    return f'<p class="{kind}">{_text(text)}</p>'


def _text(text: str) -> str:
    return escape(printable(text))
