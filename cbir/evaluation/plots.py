"""Curves with confidence bands, as SVG."""

import math
from collections.abc import Iterable
from html import escape

from cbir.evaluation.document import Plot
from cbir.text import printable

# Okabe and Ito's colours, which colour-blind readers tell apart. The dashes repeat the message.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#888888", "#e69f00", "#56b4e9")
_DASHES = ("none", "8 3", "2 3", "9 3 2 3", "4 4", "14 4")
_WIDTH, _HEIGHT = 480, 290
_LEFT, _RIGHT, _TOP, _BOTTOM = 46, 466, 12, 244
_MOST_TICKS = 11


def text(value: object) -> str:
    return escape(printable(value))


def swatch(place: int) -> str:
    line = f'<path d="M0 6H40" {_stroke(place)}/>'
    return f'<svg width="40" height="12" aria-hidden="true">{line}</svg>'


def svg(plot: Plot) -> str:
    ends = [x for curve in plot.series.values() for e in curve for x in (e.low, e.mean, e.high)]
    known = [min(max(end, 0.0), 1.0) for end in ends if end is not None]
    step = next(x for x in (0.02, 0.05, 0.1, 0.2) if max(known) - min(known) <= 6 * x)
    high = max(math.ceil(max(known) / step - 1e-9), 1)
    low = min(math.floor(min(known) / step + 1e-9), high - 1)

    def x_of(x: float) -> float:
        return _LEFT + (_RIGHT - _LEFT) * (x - plot.xs[0]) / (plot.xs[-1] - plot.xs[0])

    def y_of(y: float) -> float:
        return _BOTTOM - (_BOTTOM - _TOP) * (min(max(y, 0), 1) / step - low) / (high - low)

    def points(xs: Iterable[int], ys: Iterable[float]) -> str:
        return " ".join(f"{x_of(x):.1f},{y_of(y):.1f}" for x, y in zip(xs, ys, strict=True))

    parts = [_label((_LEFT + _RIGHT) / 2, _HEIGHT - 6, plot.x_label)]
    for tick in range(low, high + 1):
        y = y_of(tick * step)
        parts.append(f'<path d="M{_LEFT} {y:.1f}H{_RIGHT}" stroke="currentColor" opacity=".15"/>')
        parts.append(_label(_LEFT - 24, y + 4, f"{tick * step:.2f}"))
    ticks = plot.xs[:: math.ceil(len(plot.xs) / _MOST_TICKS)]
    parts += [_label(x_of(x), _BOTTOM + 20, x) for x in ticks]
    # The first series is drawn last, so that nothing hides it.
    for place, (name, curve) in reversed(list(enumerate(plot.series.items()))):
        edge = [each.high for each in curve] + [each.low for each in reversed(curve)]
        if band := [y for y in edge if y is not None]:
            outline = points([*plot.xs, *reversed(plot.xs)], band)
            parts.append(f'<polygon points="{outline}" fill="{_colour(place)}" opacity=".13"/>')
        line = points(plot.xs, (each.mean for each in curve))
        parts.append(
            f'<polyline points="{line}" {_stroke(place)}><title>{text(name)}</title></polyline>'
        )
    return (
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{text(plot.title)}" '
        f'font-size="13">{"".join(parts)}</svg>'
    )


def _colour(place: int) -> str:
    return _COLOURS[place % len(_COLOURS)]


def _stroke(place: int) -> str:
    dashes = _DASHES[place % len(_DASHES)]
    return f'fill="none" stroke="{_colour(place)}" stroke-width="2.2" stroke-dasharray="{dashes}"'


def _label(x: float, y: float, value: object) -> str:
    style = 'text-anchor="middle" fill="currentColor" opacity=".75"'
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{text(value)}</text>'
