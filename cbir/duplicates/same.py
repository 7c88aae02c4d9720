"""Which contents show the same picture. Sketches propose, and pixels confirm."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress

import numpy as np

from cbir.duplicates import VERSION, versions
from cbir.duplicates import sketches as sketching
from cbir.duplicates.jobs import Runner
from cbir.duplicates.versions import Version
from cbir.errors import CbirError
from cbir.features import copies
from cbir.index.catalog import Catalog
from cbir.index.store import comparisons, contents, files
from cbir.labels.distinctions import Distinctions

# Each picture is compared with so many better ones, those most like it.
_TRIES = 2
_MOST_COPIES = 16
# For up to so many look-alikes, the side of the miniatures that choose those.
_MINIATURE_SIDES = {400: 128, 4000: 64}
_SMALLEST_MINIATURE = 32
_BLOCK = 256
_MOST_REMEMBERED = 50_000

Pair = tuple[Version, Version]


class Comparer:
    """With `reads_files` off, thumbnails decide: quicker, and blind to the smallest changes.

    `is_sure` stays true unless a file that it needed was out of reach.
    """

    def __init__(self, catalog: Catalog, runner: Runner, *, reads_files: bool = True) -> None:
        self._catalog, self._runner, self._reads_files = catalog, runner, reads_files
        self._known: dict[tuple[int, int], bool | None] = catalog.derived(
            "thumbnail verdicts", dict
        )
        self.is_sure = True

    def leaders(self, numbers: np.ndarray, sketches: np.ndarray) -> np.ndarray:
        """For each of these distinct contents, the place of the best that shows its picture."""
        leaders, proposed = np.arange(len(numbers)), sketching.leaders(sketches)
        places = np.flatnonzero(np.bincount(proposed)[proposed] > 1)
        if not len(places):
            return leaders
        place_of = dict(zip(numbers[places].tolist(), places.tolist(), strict=True))
        with self._catalog.database.read() as sql:
            found, told = versions.read(sql, list(place_of)), Distinctions(sql)
        alike: defaultdict[int, list[Version]] = defaultdict(list)
        for each in sorted(found, key=lambda version: version.quality, reverse=True):
            alike[proposed[place_of[each.content]]].append(each)

        def confirmed(pairs: list[Pair]) -> list[Pair]:
            ends = np.array([[place_of[x.content] for x in pair] for pair in pairs], int).reshape(
                -1, 2
            )
            # Two copies of one original may differ by both their edits.
            are_near = copies.confirm(sketches[ends[:, 0]], sketches[ends[:, 1]], leeway=2)
            return self.same(
                [pair for pair, is_near in zip(pairs, are_near, strict=True) if is_near]
            )

        # Most groups are one picture's copies, and each member need only match the best.
        small = [group for group in alike.values() if len(group) <= _MOST_COPIES]
        parents: defaultdict[Version, list[Version]] = defaultdict(list)
        matched = dict.fromkeys(confirmed([(x[0], each) for x in small for each in x[1:]]))
        for group in small:
            if len(group) == 2 or all((group[0], each) in matched for each in group[1:]):
                parents |= {each: [group[0]] for each in group[1:] if (group[0], each) in matched}
                group.clear()
        for better, worse in confirmed(list(self._candidates([*filter(None, alike.values())]))):
            parents[worse].append(better)
        roots = _roots(parents)
        # A chain of small steps can lead anywhere, so each must also match the best one itself.
        direct = [(root, each) for each, root in roots.items() if root in parents[each]]
        indirect = [(root, each) for each, root in roots.items() if root not in parents[each]]
        for root, each in _respecting(told, [*direct, *confirmed(indirect)]):
            leaders[place_of[each.content]] = place_of[root.content]
        return leaders

    def same(self, pairs: Sequence[Pair]) -> list[Pair]:
        """Those of the pairs that show one picture."""
        from cbir.duplicates import compare

        def key(pair: Pair) -> tuple[int, int]:
            return pair[0].content, pair[1].content

        verdicts = {pair: compare.by_facts(*pair) for pair in pairs}
        open_ = [pair for pair, verdict in verdicts.items() if verdict is None]
        verdicts |= {pair: self._known.get(key(pair)) for pair in open_}
        new = [pair for pair in open_ if key(pair) not in self._known]
        items = ((*pair, *map(self.thumbnail, pair)) for pair in new)
        verdicts |= zip(new, self._runner.map(compare.by_thumbnails, items, 32), strict=True)
        if len(self._known) < _MOST_REMEMBERED:
            self._known.update((key(pair), verdicts[pair]) for pair in new)
        if self._reads_files:
            with self._catalog.database.read() as sql:
                open_ = [pair for pair in open_ if verdicts[pair] is None]
                verdicts |= {x: comparisons.verdict(sql, key(x), VERSION) for x in open_}
            new = [pair for pair in open_ if verdicts[pair] is None]
            sources = ((*map(self._files, pair), compare.side_for(*pair)) for pair in new)
            for pair, verdict in zip(
                new, self._runner.map(compare.by_files, sources, 4), strict=True
            ):
                verdicts[pair] = bool(verdict)
                self.is_sure &= verdict is not None
                if verdict is not None:
                    # On a full disk it is only not remembered.
                    with suppress(CbirError), self._catalog.database.write() as sql:
                        comparisons.put(sql, [(key(pair), verdict)], VERSION)
        return [pair for pair, verdict in verdicts.items() if verdict is not False]

    def thumbnail(self, version: Version) -> bytes:
        with self._catalog.database.connection() as sql:
            return contents.thumbnail(sql, version.content) or b""

    def _files(self, version: Version) -> list:
        with self._catalog.database.read() as sql:
            found = files.holders(sql, version.content)
        return [(self._catalog.folders.path(path), stamp) for path, stamp, _ in found]

    def _candidates(self, groups: list[list[Version]]) -> Iterator[Pair]:
        """Each picture with a few better ones, so that the checks grow as the pictures do."""
        from cbir.duplicates import compare

        for group in groups:
            firsts = {each.pixel_hash: each for each in reversed(group)}
            yield from ((firsts[x.pixel_hash], x) for x in group if firsts[x.pixel_hash] != x)
            group[:] = [each for each in group if firsts[each.pixel_hash] == each]
            if len(group) <= _TRIES + 1:
                yield from ((a, b) for at, b in enumerate(group) for a in group[:at])

        def side(group: list[Version]) -> int:
            sides = (side for most, side in _MINIATURE_SIDES.items() if len(group) <= most)
            return next(sides, _SMALLEST_MINIATURE)

        def items() -> Iterator[tuple[bytes, bytes, int]]:
            for group in large:
                best = self.thumbnail(group[0])
                yield from ((best, self.thumbnail(each), side(group)) for each in group)

        large = [group for group in groups if len(group) > _TRIES + 1]
        with closing(self._runner.map(compare.miniatures, items(), 64)) as made:  # type: ignore[type-var]
            for group in large:
                rows = np.array([next(made) for _ in group], np.float32)
                for start in range(0, len(group), _BLOCK):
                    cosines = rows[start : start + _BLOCK] @ rows[: start + _BLOCK].T
                    for at, row in enumerate(cosines, start):
                        nearest = (
                            np.argpartition(-row[:at], _TRIES)[:_TRIES]
                            if at > _TRIES
                            else range(at)
                        )
                        yield from ((group[x], group[at]) for x in sorted(nearest))


def _roots(parents: Mapping[Version, list[Version]]) -> dict[Version, Version]:
    roots: dict[Version, Version] = {}
    for each in sorted(parents, key=lambda version: version.quality, reverse=True):
        first, *others = (roots.get(parent, parent) for parent in parents[each])
        # A small copy can match two pages that differ in a detail that it has lost.
        if not any(x != first and x.area > 1.2 * each.area for x in others):
            roots[each] = first
    return roots


def _respecting(told: Distinctions, pairs: list[Pair]) -> Iterator[Pair]:
    """Split each group so that no part holds two that the user has called different."""
    parts: dict[Version, list[tuple[Version, dict[str, int]]]] = {}
    for root, each in sorted(pairs, key=lambda pair: pair[1].quality, reverse=True):
        own = told.sides_of(each.pixel_hash)
        for leader, sides in parts.setdefault(root, [(root, dict(told.sides_of(root.pixel_hash)))]):
            if all(sides.get(key, side) == side for key, side in own.items()):
                sides |= own
                yield leader, each
                break
        else:
            parts[root].append((each, dict(own)))


def leaders(catalog: Catalog, numbers: Sequence[int], *, reads_files: bool = True) -> list[int]:
    """For each content, the best of these that shows the same picture: often itself."""
    distinct, places = np.unique_inverse(np.array(numbers, int))
    with closing(Runner()) as runner:
        comparer = Comparer(catalog, runner, reads_files=reads_files)
        return distinct[comparer.leaders(distinct, catalog.sketches(distinct))][places].tolist()
