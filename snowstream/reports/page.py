"""A report: one HTML page that needs no other file, no network and no script."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from html import escape

from matplotlib.figure import Figure

from snowstream.messages.display import printable, short
from snowstream.reports import charts, label_charts, rare, tables
from snowstream.reports.comparison import Comparison
from snowstream.reports.drawing import FULL_WIDTH, HALF_WIDTH, as_svg
from snowstream.reports.numbers import decimal, percent
from snowstream.reports.scores import Models, Scores
from snowstream.reports.summary import Summary
from snowstream.reports.tables import Table
from snowstream.reports.template import PAGE, STYLE

MAX_PAGE_LABELS = 1000
CUTOFF_PERCENTS = (0, 30, 50, 60, 70, 80, 90, 95, 99)


def summary_page(title: str, subtitle: str, summary: Summary) -> str:
    scores, tally = summary.scores, summary.scores.tally
    if not scores.labels:
        return _page(title, subtitle, [_paragraph("No example has been scored yet.", "caution")])
    figures = {
        f"Average precision on {short(label)}": decimal(scores.curve(label).average_precision)
        for label in scores.rare_labels
    } | {
        "Accuracy": percent(tally.accuracy),
        "Commonest label": percent(tally.commonest_share),
        "Calibration error": percent(tally.calibration_error),
        "Examples scored": f"{tally.totals['scored']:,}",
        "Labels": f"{len(scores.labels):,}",
    }
    if tally.rejected:
        figures["Rejected"] = f"{tally.rejected.total():,}"
    cards = (
        f"<div><dt>{_text(name)}</dt><dd>{value}</dd></div>" for name, value in figures.items()
    )
    learners, steps = tables.learner_table(summary), tables.cutoff_table(scores, CUTOFF_PERCENTS)
    gates = "".join(map(_paragraph, ["", *tables.gate_sentences(summary)]))
    parts = [
        f"<dl>{''.join(cards)}</dl>",
        *map(_paragraph, filter(None, [rare.unpredicted_sentence(scores)])),
        *(_paragraph(caution, "caution") for caution in summary.cautions()),
        *_rare_sections(summary),
        *_stream_charts({"this model": scores}),
        _section(learners.title, "", _table(learners) + gates, "half"),
        _section("Steps of min_confidence", "", _table(steps), "half"),
        *_charts_by_label({"this model": scores}),
        *map(_folded, tables.label_tables(scores, MAX_PAGE_LABELS)),
        _folded(_operating_table(scores)),
    ]
    return _page(title, subtitle, parts)


def comparison_page(comparison: Comparison) -> str:
    models, overview = comparison.scores, comparison.table()
    parts = [
        *(_paragraph(verdict, "verdict") for verdict in comparison.verdicts),
        *(_paragraph(caution, "caution") for caution in comparison.cautions),
    ]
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
    return _page(" against ".join(models), f"{comparison.stretch}.", parts)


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


def _stream_charts(models: Models) -> Iterator[str]:
    yield _chart("Accuracy over time", "", partial(charts.accuracy_over_time, models))
    yield _chart(
        "Can its confidence be trusted?",
        "Dots below the line are too sure. Larger ones hold more examples.",
        partial(charts.reliability, models),
        "half",
    )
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
    note = "The share of its examples (in brackets) that were recognised."
    if len(scores.labels) > label_charts.MAX_RECALL_ROWS:
        note += (
            f" These are the {label_charts.MAX_RECALL_ROWS} commonest of {len(scores.labels):,}."
        )
    draw = partial(label_charts.recalls, models, HALF_WIDTH if is_small else FULL_WIDTH)
    yield _chart("Each label's recall", note, draw, "half" if is_small else "")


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
