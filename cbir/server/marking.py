"""Marks as changes by id, which a client may safely send twice."""

from collections.abc import Mapping, Sequence

from cbir.engine.hits import Hit, content_in
from cbir.errors import CbirError, NotFoundError
from cbir.server.outputs import Marks
from cbir.server.workspace import Kept


def standing(kept: Kept, missing: Sequence[str] = ()) -> Marks:
    with kept.lock:
        ids = {role: [hit.id for hit in hits] for role, hits in _marked(kept).items()}
        return Marks(**ids, can_undo=kept.search.can_undo, missing=list(missing))


def change(kept: Kept, changes: Mapping[str, Sequence[str]]) -> Marks:
    """One step to undo, or none if all these marks stand already. It ranks nothing."""
    role_of: dict[str, str] = {}
    for role, ids in changes.items():
        for hit_id in ids:
            content_in(hit_id)
            if role_of.setdefault(hit_id, role) != role:
                raise CbirError(f"{hit_id} is given two different marks at once. Give it one.")
    step: dict[str, list[Hit]] = {role: [] for role in changes}
    missing = []
    with kept.lock:
        # A marked picture can still be unmarked after it has left the collection.
        held = {hit.id: (hit, role) for role, hits in _marked(kept).items() for hit in hits}
        contents = {hit.content for hit, _ in held.values()}
        for hit_id, role in role_of.items():
            try:
                hit = held[hit_id][0] if hit_id in held else kept.photos.find(hit_id)
            except NotFoundError:
                missing.append(hit_id)
                continue
            stands = hit.id in held and held[hit.id][1] == role
            if hit.content in contents if role == "cleared" else not stands:
                step[role].append(hit)
        kept.search.mark(**step)
        return standing(kept, missing)


def _marked(kept: Kept) -> dict[str, Sequence[Hit]]:
    search = kept.search
    return {"relevant": search.relevant, "irrelevant": search.irrelevant, "skipped": search.skipped}
