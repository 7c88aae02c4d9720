"""Results as tables and plots, ready for a terminal, a report or the page."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from cbir.evaluation.metrics import MeanInterval
from cbir.text import printable


@dataclass(frozen=True)
class Table:
    """Plain text. A table that is not `brief` reaches the terminal only on request."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    brief: bool = True


@dataclass(frozen=True)
class Plot:
    """Curves of a value between 0 and 1. All plots of a document have the same series."""

    title: str
    x_label: str
    xs: Sequence[int]
    series: Mapping[str, Sequence[MeanInterval]]


@dataclass(frozen=True)
class Document:
    title: str
    # What was measured and how, and what to know about the labels.
    facts: Sequence[str]
    # What each series is.
    legend: Mapping[str, str]
    plots: Sequence[Plot]
    tables: Sequence[Table]
    conclusions: Sequence[str] = ()


def cell(estimate: MeanInterval, *, signed: bool = False) -> str:
    mean = f"{estimate.mean:+.3f}" if signed else f"{estimate.mean:.3f}"
    return mean if estimate.high is None else f"{mean} ±{estimate.high - estimate.mean:.3f}"


def text_lines(document: Document, *, full: bool) -> Iterator[str]:
    yield from map(printable, [document.title, *document.facts])
    yield ""
    yield from _aligned(list(document.legend.items()), "<")
    for table in document.tables:
        if full or table.brief:
            yield from ("", printable(table.title), *_aligned([table.header, *table.rows], ">"))
    if document.conclusions:
        yield from ("", *map(printable, document.conclusions))


def _aligned(rows: Sequence[Sequence[str]], side: str) -> Iterator[str]:
    shown = [[printable(each) for each in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*shown, strict=True)]
    for name, *rest in shown:
        cells = (f"{each:{side}{width}}" for each, width in zip(rest, widths[1:], strict=True))
        yield "  ".join(["", name.ljust(widths[0]), *cells]).rstrip()
