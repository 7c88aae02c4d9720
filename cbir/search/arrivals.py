"""The matches that arrived after a search was saved. Each is new until it has been shown."""

from collections.abc import Iterable
from dataclasses import replace

from cbir.index.hits import Hit, Hits
from cbir.index.records import SearchRecord
from cbir.index.store import contents, searches
from cbir.search.matches import matching
from cbir.search.ranking import Ranking


def new_matches(ranking: Ranking, record: SearchRecord) -> Hits:
    arrivals = _unshown(ranking, record)
    hits = matching(ranking, ranking).hits() if arrivals else []
    return Hits((hit for hit in hits if hit.content in arrivals), ranking.catalog.database)


def note_shown(ranking: Ranking, saved_id: str | None, hits: Iterable[Hit]) -> None:
    database = ranking.catalog.database
    with database.read() as sql:
        saved = searches.by_id(sql, saved_id)
    if saved is None or not (arrivals := _unshown(ranking, saved)):
        return
    shown = {arrivals[hit.content] for hit in hits if hit.content in arrivals}
    # A filter of this copy may hide what is new to the saved search.
    if ranking.space.query.to_json() == saved.options:
        waiting = {arrivals[hit.content] for hit in new_matches(ranking, saved)} - shown
        seen = min(waiting) - 1 if waiting else max(arrivals.values())
    else:
        seen = 0
    with database.write() as sql:
        if saved := searches.by_id(sql, saved_id):
            seen = max(seen, saved.seen or 0)
            later = sorted(each for each in {*saved.shown, *shown} if each > seen)
            searches.put(sql, replace(saved, seen=seen, shown=later))


def _unshown(ranking: Ranking, record: SearchRecord) -> dict[int, int]:
    """The number of the arrival of each such content that this ranking knows of."""
    if record.seen is None:
        return {}
    with ranking.catalog.database.read() as sql:
        arrivals = contents.arrived_after(sql, record.seen)
    shown = set(record.shown)
    return {key: n for key, n in arrivals.items() if n not in shown and ranking.catalog.holds(key)}
