"""Everything about a search except its pictures."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from cbir.engine.filters import Filter
from cbir.engine.pictures import as_list
from cbir.errors import CbirError
from cbir.features.models import MODELS
from cbir.feedback.learners import LEARNERS
from cbir.feedback.selectors import SELECTORS
from cbir.limits import MAX_TEXT_LENGTH
from cbir.text import encodable

FEATURES = ("color", "texture", *MODELS, "classic", "subimages")
RANKERS = ("fused", "vector", "emd", "citation", "parts")
KINDS = ("color", "texture", "subject")
NO_LEARNER = "none"


def check_choice(what: str, name: object, choices: Collection[str]) -> None:
    if not isinstance(name, str) or name not in choices:
        raise CbirError(f"There is no {what} called {name!r}. Choose from: {', '.join(choices)}.")


@dataclass(frozen=True)
class Method:
    """How to search.

    `features` are the views to learn on; none means colour, texture and every model in the
    index. `ranker` orders the pictures until the first mark, and `learner` from then on.
    `mix` pins the shares of "color", "texture" and "subject", which are otherwise learned.
    """

    features: Sequence[str] = ()
    ranker: str = "fused"
    learner: str = "lssvm"
    selector: str = "variance"
    mix: Mapping[str, float] | None = None

    def __post_init__(self) -> None:
        names = as_list(self.features)
        for name in names:
            check_choice("feature", name, FEATURES)
        if "subimages" in names and len(set(names)) > 1:
            raise CbirError("The feature 'subimages' works alone. Name no other with it.")
        object.__setattr__(self, "features", tuple(name for name in FEATURES if name in names))
        check_choice("ranker", self.ranker, RANKERS)
        check_choice("learner", self.learner, [*LEARNERS, NO_LEARNER])
        check_choice("selector", self.selector, SELECTORS)
        object.__setattr__(self, "mix", _checked_mix(self.mix))


def _checked_mix(mix: Mapping[str, float] | str | None) -> dict[str, float] | None:
    if not mix:
        return None
    shares = dict(mix) if isinstance(mix, Mapping) else dict.fromkeys(as_list(mix), 1.0)
    for kind in shares:
        check_choice("kind of similarity", kind, KINDS)
    are_numbers = all(isinstance(x, int | float) and 0 <= x < math.inf for x in shares.values())
    if not are_numbers or not (largest := max(shares.values())):
        raise CbirError("The shares of a mix are numbers from 0 up, and not all 0.")
    return {kind: share / largest for kind, share in shares.items()}


METHODS = {
    "default": Method(),
    "classic": Method(("classic",), "citation", "csvm", "boundary"),
}
_METHOD_PARTS = frozenset(Method.__dataclass_fields__)


@dataclass(frozen=True)
class Query:
    text: str | None = None
    method: Method = field(default_factory=Method)
    where: Filter = field(default_factory=Filter)
    # From -1 (looser) to 1 (stricter): where the matches end.
    strictness: float = 0.0

    def __post_init__(self) -> None:
        if self.text is not None:
            if not isinstance(self.text, str) or len(self.text) > MAX_TEXT_LENGTH:
                raise CbirError(f"Give the words as text of up to {MAX_TEXT_LENGTH:,} characters.")
            object.__setattr__(self, "text", encodable(self.text).strip() or None)
        if not isinstance(self.strictness, int | float) or not -1 <= self.strictness <= 1:
            raise CbirError("Strictness is a number from -1 (looser) to 1 (stricter).")
        if not isinstance(self.where, Filter):
            raise CbirError("Give `where` as a cbir.Filter.")

    def adjusted(self, **changes: Any) -> "Query":
        """Take any field of `Query` or `Method`. `method` may be a name from `METHODS`."""
        method = changes.pop("method", self.method)
        if not isinstance(method, Method):
            check_choice("method", method, METHODS)
            method = METHODS[method]
        parts = {name: changes.pop(name) for name in _METHOD_PARTS & changes.keys()}
        for name in changes:
            check_choice(
                "search option", name, [*self.__dataclass_fields__, *sorted(_METHOD_PARTS)]
            )
        if changes.get("where", self.where) is None:
            changes["where"] = Filter()
        return replace(self, method=replace(method, **parts), **changes)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Query":
        method, where = Method(**stored["method"]), Filter(**stored["where"])
        return cls(stored["text"], method, where, stored["strictness"])
