"""The duplicates of a whole collection, or within a list of results."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import Any

import numpy as np

from cbir.duplicates import VERSION, same, versions
from cbir.duplicates.jobs import Runner
from cbir.errors import CbirError
from cbir.index.catalog import Catalog
from cbir.index.report import Progress
from cbir.index.store.database import set_setting, setting
from cbir.labels import distinctions
from cbir.threads import one_blas_thread

_LARGE = 20_000

# Each group is its pictures, and each picture its contents. The best come first.
Groups = list[list[list[int]]]


def find(catalog: Catalog, similar: bool, progress: Progress | None = None) -> Groups:
    """In the order of their paths. They are kept in the index until the collection changes."""
    with catalog.derived("duplicates lock", threading.RLock), closing(Runner(progress)) as runner:
        return _remembered(catalog, similar, runner)[0]


def fold(catalog: Catalog, numbers: Sequence[int], similar: bool) -> list[list[list[int]]]:
    """The places in a list of contents, by group and by picture, each in the order of its first."""
    leaders = same.leaders(catalog, numbers)
    labels = {each: each for each in leaders}
    if similar:
        from cbir.duplicates.similar import group

        present = np.array(sorted(filter(catalog.holds, labels)), int)
        with closing(Runner()) as runner:
            found = present[group(catalog, present, runner)[0]]
        labels |= zip(present.tolist(), found.tolist(), strict=True)
    groups: dict[int, dict[int, list[int]]] = {}
    for place, leader in enumerate(leaders):
        groups.setdefault(labels[leader], {}).setdefault(leader, []).append(place)
    return [list(each.values()) for each in groups.values()]


def tell_apart(catalog: Catalog, sides: Sequence[Sequence[int]]) -> str:
    with catalog.database.write() as sql:
        hashes = [{each.pixel_hash for each in versions.read(sql, side)} for side in sides]
        if len(hashes) < 2 or not all(hashes):
            raise CbirError("Name at least two pictures that are different.")
        if len(set().union(*hashes)) < sum(map(len, hashes)):
            raise CbirError("Some of these files have the very same pixels, so they cannot differ.")
        return distinctions.add(sql, hashes)


@one_blas_thread()
def _remembered(catalog: Catalog, similar: bool, runner: Runner) -> tuple[Groups, bool]:
    """And whether every file that had to be read could be."""
    key = "similar groups" if similar else "same groups"
    with catalog.database.read() as sql:
        state = [VERSION, catalog.generation, distinctions.Distinctions(sql).ids]
        stored: Any = setting(sql, key, {})
    if stored.get("state") == state:
        return stored["groups"], True
    if len(catalog.rows) > _LARGE:
        runner.start_workers()
    if similar:
        pictures, is_sure = _remembered(catalog, False, runner)
        groups = _similar(catalog, [each[0] for each in pictures], runner)
    else:
        groups, is_sure = _same(catalog, runner)
    first_place = np.full(len(catalog.rows), len(catalog.listing))
    np.minimum.at(first_place, catalog.listing.rows, np.arange(len(catalog.listing)))
    groups.sort(key=lambda x: first_place[catalog.rows_holding([n for y in x for n in y])].min())
    if is_sure:
        with suppress(CbirError), catalog.database.write() as sql:
            set_setting(sql, key, {"state": state, "groups": groups})
    return groups, is_sure


def _same(catalog: Catalog, runner: Runner) -> tuple[Groups, bool]:
    comparer, numbers = same.Comparer(catalog, runner), catalog.contents
    leaders = comparer.leaders(numbers, catalog.sketches(numbers))
    rows = np.flatnonzero(
        np.bincount(leaders[catalog.listing.rows], minlength=len(numbers))[leaders] > 1
    )
    pictures: defaultdict[int, list[int]] = defaultdict(list)
    for row in sorted(rows.tolist(), key=lambda row: row != leaders[row]):
        pictures[leaders[row]].append(numbers.item(row))
    return [[each] for each in pictures.values()], comparer.is_sure


def _similar(catalog: Catalog, pictures: list[list[int]], runner: Runner) -> Groups:
    from cbir.duplicates.similar import group

    copies = {each[0]: each for each in pictures}
    numbers = catalog.contents[~np.isin(catalog.contents, [x for y in pictures for x in y[1:]])]
    labels, edits = group(catalog, numbers, runner)
    kept = np.flatnonzero((np.bincount(labels)[labels] > 1) | np.isin(numbers, list(copies)))
    with catalog.database.read() as sql:
        known = zip(versions.read(sql, numbers[kept].tolist()), kept.tolist(), strict=True)
    groups: defaultdict[int, list[list[int]]] = defaultdict(list)
    for each, at in sorted(known, key=lambda x: (-edits.item(x[1]), x[0].quality), reverse=True):
        groups[labels[at]].append(copies.get(each.content, [each.content]))
    return list(groups.values())
