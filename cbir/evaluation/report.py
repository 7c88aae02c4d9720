"""The files that an experiment leaves: JSON, CSV, and an HTML report that needs nothing else."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

from cbir.evaluation.document import Document, Plot, Table
from cbir.evaluation.plots import svg, swatch, text
from cbir.export import to_csv, to_json

# It takes its colours from the page around it.
STYLE = """
.report { line-height: 1.5 }
.report p { margin: .25em 0; overflow-wrap: anywhere }
.report h2, .report figcaption { font-size: 1rem; font-weight: 600; margin: 1.6em 0 .4em }
.report ul { list-style: none; padding: 0; margin: 1.2em 0 }
.report li { overflow-wrap: anywhere }
.report li svg { margin-right: .6em }
.report li span { opacity: .75; margin-left: .5em }
.report figure { margin: 0 }
.report .plots {
  display: grid; gap: 0 2rem; max-width: 66rem;
  grid-template-columns: repeat(auto-fit, minmax(min(100%, 24rem), 1fr))
}
.report .table { overflow-x: auto }
.report table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: .9rem }
.report th, .report td {
  padding: .3em .9em; text-align: right; white-space: nowrap; border-bottom: 1px solid #8884
}
.report tr > :first-child { text-align: left; padding-left: 0 }
.report tbody th { font-weight: 400 }
.report details { margin-top: 1.6em }
.report summary { cursor: pointer; font-weight: 600 }
"""
_PAGE_STYLE = """
:root { color-scheme: light dark; font-family: system-ui, sans-serif }
body { max-width: 66rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.6rem; overflow-wrap: anywhere }
"""
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_LEADING_PLOTS = 4


class Results(Protocol):
    def summary(self) -> dict[str, Any]: ...

    def raw(self) -> list[dict[str, Any]]: ...

    def rows(self) -> list[dict[str, Any]]: ...

    def document(self) -> Document: ...


def fragment(document: Document) -> str:
    """The report below its title, to be shown with `STYLE`."""
    legend = "".join(
        f"<li>{swatch(place)}<b>{text(name)}</b> <span>{text(about)}</span></li>"
        for place, (name, about) in enumerate(document.legend.items())
    )
    parts = [
        *(f"<p>{text(fact)}</p>" for fact in document.facts),
        *(["<h2>The claims</h2>"] if document.conclusions else []),
        *(f"<p>{text(conclusion)}</p>" for conclusion in document.conclusions),
        f"<ul>{legend}</ul>",
        _plots(document.plots[:_LEADING_PLOTS]),
        *(_table(table) for table in document.tables if table.brief),
    ]
    if rest := document.plots[_LEADING_PLOTS:]:
        parts.append(f"<details><summary>More plots</summary><ul>{legend}</ul>{_plots(rest)}")
        parts.append("</details>")
    parts += [
        f"<details><summary>{text(table.title)}</summary>{_grid(table)}</details>"
        for table in document.tables
        if not table.brief
    ]
    return f'<div class="report">{"".join(parts)}</div>'


def to_html(document: Document) -> bytes:
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<link rel="icon" href="data:,"><title>{text(document.title)}</title>'
        f"<style>{_PAGE_STYLE}{STYLE}</style></head>\n"
        f"<body><main><h1>{text(document.title)}</h1>{fragment(document)}</main></body></html>\n"
    ).encode()


def _plots(plots: Iterable[Plot]) -> str:
    figures = (f"<figure><figcaption>{text(x.title)}</figcaption>{svg(x)}</figure>" for x in plots)
    return f'<div class="plots">{"".join(figures)}</div>'


def _table(table: Table) -> str:
    return f"<h2>{text(table.title)}</h2>{_grid(table)}"


def _grid(table: Table) -> str:
    def cells(tag: str, values: Sequence[str]) -> str:
        return "".join(f"<{tag}>{text(value)}</{tag}>" for value in values)

    body = "".join(f"<tr>{cells('th', row[:1])}{cells('td', row[1:])}</tr>" for row in table.rows)
    return (
        f'<div class="table"><table aria-label="{text(table.title)}">'
        f"<thead><tr>{cells('th', table.header)}</tr></thead><tbody>{body}</tbody></table></div>"
    )


FILES: dict[str, Callable[[Results], bytes]] = {
    "html": lambda results: to_html(results.document()),
    "csv": lambda results: to_csv(results.rows()),
    "json": lambda results: to_json(results.summary() | {"raw": results.raw()}),
}
