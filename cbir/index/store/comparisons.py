"""The verdicts of comparing two contents' files, which take too long to reach twice."""

from collections.abc import Iterable

from cbir.index.store.database import Connection, one


def verdict(sql: Connection, pair: tuple[int, int], version: int) -> bool | None:
    query = "SELECT is_same FROM comparisons WHERE (first, second, version) = (?, ?, ?)"
    found = one(sql, query, *sorted(pair), version)
    return None if found is None else bool(found)


def put(sql: Connection, verdicts: Iterable[tuple[tuple[int, int], bool]], version: int) -> None:
    rows = [(*sorted(pair), version, is_same) for pair, is_same in verdicts]
    sql.executemany("REPLACE INTO comparisons VALUES (?, ?, ?, ?)", rows)
