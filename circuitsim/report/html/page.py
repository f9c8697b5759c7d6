"""`run --html`: one page that needs no other file and no network."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from importlib.resources import files

from circuitsim.errors import CircuitError, missing_extra
from circuitsim.files import PathLike, write_file
from circuitsim.report.html import scores
from circuitsim.report.html.pictures import Pictures
from circuitsim.report.markup import Cell, Html, joined, table, tag
from circuitsim.report.picture import has_plot_extra
from circuitsim.report.tables.truth_table import table_head_html
from circuitsim.report.text import summary
from circuitsim.verify.scores import WORST_FIRST, Failure, Outcome, Report

_MOST_FILES_WITH_PLOTS = 12
_HEAD = Html(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy" content="default-src \'none\'; img-src data:; '
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">"
)


def write_html(
    reports: Sequence[Report], path: PathLike, failures: Sequence[tuple[str, CircuitError]] = ()
) -> None:
    """Write the page for these reports, and for the files that ended in an error."""
    outcomes: list[Outcome] = [*(Failure(file, error) for file, error in failures), *reports]
    # Plots are most of the page's time and size, so in a large batch they go to the worst files.
    worst = sorted(reports, key=lambda report: WORST_FIRST.index(report.verdict))
    plotted = set(map(id, worst[:_MOST_FILES_WITH_PLOTS]))
    sections = [
        tag("section", *_section(outcome, id(outcome) in plotted), id=f"file{place}")
        for place, outcome in enumerate(outcomes)
    ]
    title = f"{outcomes[0].file}: {outcomes[0].verdict}" if len(outcomes) == 1 else f"{len(outcomes):,} files"
    head = tag("head", _HEAD, tag("title", f"{title} · circuitsim"), tag("style", _asset("page.css")))
    content = [tag("h1", "circuitsim report"), *_overview(outcomes), *sections, *_footer(len(reports))]
    body = tag("body", *content, tag("script", _asset("page.js")))
    write_file(path, f"<!DOCTYPE html>\n{tag('html', head, body, lang='en')}\n")


def _asset(name: str) -> Html:
    return Html(files(__package__).joinpath(name).read_text(encoding="utf-8"))


def _overview(outcomes: Sequence[Outcome]) -> Iterator[Html]:
    if len(outcomes) < 2:
        return
    names = {file: place for place, file in enumerate(sorted(outcome.file for outcome in outcomes))}
    rows = [
        [
            Cell(tag("a", outcome.file, href=f"#file{place}"), names[outcome.file]),
            Cell(scores.badge(outcome.verdict), WORST_FIRST.index(outcome.verdict), "text"),
            Cell(
                outcome.error.message if isinstance(outcome, Failure) else summary(outcome), kind="text prose"
            ),
        ]
        for place, outcome in enumerate(outcomes)
    ]
    counts = Counter(outcome.verdict for outcome in outcomes)
    tally = ", ".join(f"{counts[verdict]:,} {verdict}" for verdict in WORST_FIRST if counts[verdict])
    yield tag(
        "nav",
        tag("h2", f"{len(outcomes):,} files: {tally}"),
        table(["File", "Verdict", "Why"], rows, sortable=True),
    )


def _section(outcome: Outcome, with_plots: bool) -> Iterator[Html]:
    yield tag("h2", scores.badge(outcome.verdict), outcome.file)
    if isinstance(outcome, Failure):
        yield tag("pre", *(part for line in str(outcome.error).split("\n") for part in (line, Html("\n"))))
        return
    yield tag("p", summary(outcome))
    yield scores.remarks(outcome)
    try:
        for heading, content in _parts(outcome, with_plots):
            if content:
                yield joined([tag("h3", heading), content])
    except Exception as error:
        # One file's pictures must not cost a whole class its page.
        yield tag("p", f"The rest could not be drawn ({type(error).__name__}: {error}).", kind="aside")


def _parts(report: Report, with_plots: bool) -> Iterator[tuple[str, Html]]:
    yield "Outputs", scores.outputs_table(report.outputs)
    yield "Errors as numbers", scores.errors_table(report.errors or ())
    yield "Confusion matrices", scores.confusion_matrices(report.outputs)
    yield "First wrong rows", scores.wrong_rows_table(report.outputs)
    # What took too long to prepare for checking would take as long to prepare for a picture.
    if report.circuit is None or report.checks is None:
        return
    if report.verdict == "unchecked":
        yield "Truth table", table_head_html(report.circuit)
    pictures, can_draw = Pictures(report, report.circuit), has_plot_extra()
    yield "Map of the wrong rows", pictures.karnaugh_maps()
    if can_draw and with_plots:
        yield "Map of the wrong rows", pictures.heat_maps()
    if can_draw:
        yield "Diagram", pictures.diagram()
    if can_draw and with_plots:
        yield "Gates", pictures.gate_plots()


def _footer(report_count: int) -> Iterator[Html]:
    if not has_plot_extra():
        missing = missing_extra("Drawing diagrams and plots", "plot")
        yield tag("p", f"{missing.message}: {missing.hint}", kind="aside")
    elif report_count > _MOST_FILES_WITH_PLOTS:
        note = (
            f"Only {_MOST_FILES_WITH_PLOTS} files have plots, failing ones first. Run one alone for its own."
        )
        yield tag("p", note, kind="aside")
