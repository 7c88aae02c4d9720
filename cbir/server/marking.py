"""Marks as changes by id, which a client may safely send twice."""

from collections.abc import Mapping, Sequence

from cbir.engine.hits import Hit, content_in
from cbir.errors import CbirError, NotFoundError
from cbir.server.outputs import Marks
from cbir.server.workspace import Kept

_WEAKEST_FIRST = ("cleared", "skipped", "irrelevant", "relevant")


def standing(kept: Kept, missing: Sequence[str] = ()) -> Marks:
    with kept.lock:
        ids = {role: [hit.id for hit in hits] for role, hits in _marked(kept).items()}
        return Marks(**ids, can_undo=kept.search.can_undo, missing=list(missing))


def change(kept: Kept, changes: Mapping[str, Sequence[str]]) -> Marks:
    """One step to undo, or none if all these marks stand already. It ranks nothing."""
    role_of = _roles(changes)
    # Copies share one mark. If they are given several, the strongest counts.
    strongest = {content_in(hit_id): role for hit_id, role in role_of.items()}
    step: dict[str, list[Hit]] = {role: [] for role in _WEAKEST_FIRST}
    missing = []
    with kept.lock:
        marked = _marked(kept)
        held = {hit.id: hit for hits in marked.values() for hit in hits}
        role_now = {hit.content: role for role, hits in marked.items() for hit in hits}
        for hit_id in role_of:
            try:
                # A marked picture can still be unmarked after it has left the collection.
                hit = held.get(hit_id) or kept.photos.find(hit_id)
            except NotFoundError:
                missing.append(hit_id)
                continue
            role = strongest[hit.content]
            is_another_copy = role != "cleared" and hit.id not in held
            if is_another_copy or role != role_now.get(hit.content, "cleared"):
                step[role].append(hit)
        kept.search.mark(**step)
        return standing(kept, missing)


def _roles(changes: Mapping[str, Sequence[str]]) -> dict[str, str]:
    role_of: dict[str, str] = {}
    for role in _WEAKEST_FIRST:
        for hit_id in changes[role]:
            if role_of.setdefault(hit_id, role) != role:
                raise CbirError(f"{hit_id} is given two different marks at once. Give it one.")
    return role_of


def _marked(kept: Kept) -> dict[str, Sequence[Hit]]:
    search = kept.search
    return {"relevant": search.relevant, "irrelevant": search.irrelevant, "skipped": search.skipped}
