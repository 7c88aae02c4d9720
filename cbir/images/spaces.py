"""Colour spaces that a file declares by numbers, where it has no ICC profile."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from PIL.ExifTags import Base

# The x and y of white, red, green and blue.
Chromaticities = tuple[float, ...]

_D65, _C = (0.3127, 0.329), (0.31, 0.316)
_SRGB = (*_D65, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)
_P3 = (0.68, 0.32, 0.265, 0.69, 0.15, 0.06)
# Both are numbered as in ITU-T H.273. Video's usual curves are shown as sRGB's, as browsers do.
_PRIMARIES = {
    4: (*_C, 0.67, 0.33, 0.21, 0.71, 0.14, 0.08),
    5: (*_D65, 0.64, 0.33, 0.29, 0.6, 0.15, 0.06),
    6: (*_D65, 0.63, 0.34, 0.31, 0.595, 0.155, 0.07),
    7: (*_D65, 0.63, 0.34, 0.31, 0.595, 0.155, 0.07),
    8: (*_C, 0.681, 0.319, 0.243, 0.692, 0.145, 0.049),
    9: (*_D65, 0.708, 0.292, 0.17, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, *_P3),
    12: (*_D65, *_P3),
    22: (*_D65, 0.63, 0.34, 0.295, 0.605, 0.155, 0.077),
}
_CURVES: dict[int, Any] = {5: 2.8, 8: 1.0, 16: "pq", 17: 2.6, 18: "hlg"}
_BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)


@dataclass(frozen=True)
class ColorSpace:
    """A `curve` that is a number is the exponent from code to light."""

    chromaticities: Chromaticities = _SRGB
    curve: float | Literal["srgb", "pq", "hlg"] = "srgb"
    is_narrow_range: bool = False

    def to_srgb(self) -> np.ndarray:
        """The matrix from its linear RGB to sRGB's, with white adapted by Bradford's method."""
        return np.linalg.solve(_to_cones(_SRGB), _to_cones(self.chromaticities))


ADOBE_RGB = ColorSpace((*_D65, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06), 563 / 256)


def from_cicp(primaries: int, transfer: int, is_narrow_range: bool = False) -> ColorSpace:
    return ColorSpace(
        _PRIMARIES.get(primaries, _SRGB), _CURVES.get(transfer, "srgb"), is_narrow_range
    )


def from_numbers(chromaticities: Sequence[float] | None, exponent: float | None) -> ColorSpace:
    """Numbers that are impossible, or near enough to sRGB's, count as sRGB's."""
    given, space = tuple(map(float, chromaticities or ())), ColorSpace()
    is_possible = len(given) == 8 and all(0 <= x < 1 for x in given) and given[1] > 0.1
    if is_possible and not np.allclose(given, _SRGB, atol=0.003):
        area = np.linalg.det(np.c_[np.reshape(given[2:], (3, 2)), np.ones(3)])
        space = ColorSpace(given) if abs(area) > 0.01 else space
    if exponent and 0.3 < exponent < 4 and abs(exponent - 2.2) > 0.05:
        space = ColorSpace(space.chromaticities, float(exponent))
    return space


def from_exif(
    main: Mapping[int, Any], exif: Mapping[int, Any], interop: Mapping[int, Any]
) -> ColorSpace:
    """Cameras mark Adobe RGB by the index "R03" (DCF 2.0), and some by a colour space of 2."""
    if exif.get(Base.ColorSpace) == 1:
        return ColorSpace()
    if exif.get(Base.ColorSpace) == 2 or interop.get(Base.InteropIndex) == "R03":
        return ADOBE_RGB
    numbers = (*main.get(Base.WhitePoint, _D65), *main.get(Base.PrimaryChromaticities, ()))
    return from_numbers(numbers, exif.get(Base.Gamma))


def _to_cones(chromaticities: Chromaticities) -> np.ndarray:
    x, y = np.reshape(chromaticities, (4, 2)).T
    cones = _BRADFORD @ np.array([x, y, 1 - x - y])
    white, primaries = cones[:, 0], cones[:, 1:]
    return primaries * np.linalg.solve(primaries, white) / white[:, None]
