"""Everything about a search except its pictures. Importing this is quick, for `cbir --help`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from cbir.arguments import as_list, check_choice
from cbir.errors import CbirError
from cbir.limits import MAX_TEXT_LENGTH
from cbir.search.filters import Filter
from cbir.search.option import Option, names, option, options_of, shares
from cbir.text import encodable

KINDS = ("color", "texture", "subject")


@dataclass(frozen=True)
class Query:
    """`ranker`, `learner` and `selector` each take a name or an object; see `cbir.learn`."""

    text: str | None = option(
        None, "WORDS", "words; needs the siglip2 model", limits={"max_length": MAX_TEXT_LENGTH}
    )
    strictness: float = option(
        0.0, "S", "where matches end: -1 looser, 1 stricter", float, float, {"ge": -1, "le": 1}
    )
    features: Sequence[str] = option(
        (),
        "NAMES",
        "any of color, texture, dinov2, siglip2, classic; or subimages",
        names,
        list[str],
    )
    ranker: Any = option("fused", "NAME", "before any mark: fused, vector, emd, citation or parts")
    learner: Any = option("lssvm", "NAME", "lssvm, csvm, rocchio, none, or another of cbir.svm")
    selector: Any = option("variance", "NAME", "variance, boundary, committee, top or random")
    mix: Mapping[str, float] | None = option(
        None,
        "KINDS",
        "pin it: color, or color=1,texture=2,subject=4",
        shares,
        dict[str, float] | None,
    )
    where: Filter = field(default_factory=Filter)

    def __post_init__(self) -> None:
        if self.text is not None:
            if not isinstance(self.text, str) or len(self.text) > MAX_TEXT_LENGTH:
                raise CbirError(f"Give the words as text of up to {MAX_TEXT_LENGTH:,} characters.")
            object.__setattr__(self, "text", encodable(self.text).strip() or None)
        if not isinstance(self.strictness, int | float) or not -1 <= self.strictness <= 1:
            raise CbirError("Strictness is a number from -1 (looser) to 1 (stricter).")
        if not isinstance(self.where, Filter):
            raise CbirError("Give `where` as a cbir.Filter.")
        object.__setattr__(self, "features", tuple(sorted(set(map(str, as_list(self.features))))))
        object.__setattr__(self, "mix", _checked_mix(self.mix))

    def adjusted(self, method: str | None = None, **changes: Any) -> "Query":
        """`method` names a preset from `METHODS`, which the other options override."""
        for name in changes:
            check_choice("search option", name, [*OPTIONS, "where"])
        if method is not None:
            check_choice("method", method, METHODS)
            changes = METHODS[method] | changes
        if changes.get("where", self.where) is None:
            changes["where"] = Filter()
        return replace(self, **changes)

    def to_json(self) -> dict[str, Any]:
        where = asdict(self.where) | {"types": list(self.where.types)}
        if len(self.where.folders) > 1:
            where["folder"] = self.where.folders
        return vars(self) | {"features": list(self.features), "where": where}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Query":
        return cls(**{**stored, "where": Filter(**stored["where"])})


def _checked_mix(mix: Mapping[str, float] | str | None) -> dict[str, float] | None:
    if not mix:
        return None
    given = dict(mix) if isinstance(mix, Mapping) else dict.fromkeys(as_list(mix), 1.0)
    for kind in given:
        check_choice("kind of similarity", kind, KINDS)
    are_numbers = all(isinstance(x, int | float) and 0 <= x < math.inf for x in given.values())
    if not are_numbers or not (largest := max(given.values())):
        raise CbirError("The shares of a mix are numbers from 0 up, and not all 0.")
    return {kind: share / largest for kind, share in given.items()}


# The options that a method sets.
METHOD_PARTS = ("features", "ranker", "learner", "selector", "mix")
METHODS: dict[str, dict[str, Any]] = {
    "default": {name: getattr(Query, name) for name in METHOD_PARTS},
    "classic": dict(
        zip(METHOD_PARTS, (["classic"], "citation", "csvm", "boundary", None), strict=True)
    ),
}
OPTIONS = options_of(Query) | {
    "method": Option("NAME", "default, or classic: the method as first published")
}
