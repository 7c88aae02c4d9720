"""Whatever happens to a folder, its index equals a fresh one, and marks follow content."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

import cbir
from folders import names, photo, put, ranking, with_comment

PICTURES = [photo(kind, number) for kind in ("cat", "rocket") for number in range(3)]
EXAMPLE = photo("cat", 5)
pictures = st.integers(0, len(PICTURES) - 1)
places = st.sampled_from([f"{folder}{name}.jpg" for folder in ("", "a/", "a/b/") for name in "xyz"])
present = precondition(lambda self: self.is_plugged)


class Library(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch = Path(tempfile.mkdtemp())
        self.root = self.scratch / "photos"
        self.files, self.marks, self.is_plugged = {}, {}, True
        put(self.root / "anchor.jpg", photo("grass", 0))
        for number, place in enumerate(["x.jpg", "a/x.jpg", "a/y.jpg"]):
            self.add_or_edit(place, number)
        self.photos = cbir.Collection(self.root, self.scratch / "index")
        self.photos.update()
        self.search_id = self.photos.search(EXAMPLE).keep()

    def pick(self, data):
        return data.draw(st.sampled_from(sorted(self.files))) if self.files else None

    @present
    @rule(place=places, picture=pictures)
    def add_or_edit(self, place, picture):
        put(self.root / place, PICTURES[picture])
        self.files[place] = picture

    @present
    @rule(data=st.data(), place=places, keep=st.booleans())
    def rename_or_copy(self, data, place, keep):
        if (source := self.pick(data)) not in (None, place):
            (self.root / place).parent.mkdir(parents=True, exist_ok=True)
            (shutil.copy if keep else shutil.move)(self.root / source, self.root / place)
            self.files[place] = self.files[source] if keep else self.files.pop(source)

    @present
    @rule(data=st.data())
    def delete(self, data):
        if place := self.pick(data):
            (self.root / place).unlink()
            del self.files[place]

    @present
    @rule(data=st.data())
    def rewrite_tags(self, data):
        if place := self.pick(data):
            put(self.root / place, with_comment((self.root / place).read_bytes()))

    @present
    @rule(data=st.data(), is_relevant=st.booleans())
    def mark(self, data, is_relevant):
        self.update()
        if place := self.pick(data):
            kind = "relevant" if is_relevant else "irrelevant"
            self.photos.resume(self.search_id).mark(**{kind: self.root / place})
            self.marks[self.files[place]] = is_relevant

    @present
    @rule(leaves_mount_point=st.booleans())
    def unplug(self, leaves_mount_point):
        self.root.rename(self.scratch / "away")
        if leaves_mount_point:
            self.root.mkdir()
        self.is_plugged = False

    @precondition(lambda self: not self.is_plugged)
    @rule()
    def plug(self):
        shutil.rmtree(self.root, ignore_errors=True)
        (self.scratch / "away").rename(self.root)
        self.is_plugged = True

    @rule()
    def update(self):
        before = self.photos.paths
        if not self.is_plugged:
            with pytest.raises(cbir.CbirError):
                self.photos.update()
            assert self.photos.paths == before
            return
        report = self.photos.update(prune=True)
        assert len(before) + report.added - report.removed == len(self.files) + 1
        fresh = cbir.Collection(self.root, self.scratch / "fresh")
        fresh.update()
        assert names(self.photos) == names(fresh) == sorted(["anchor.jpg", *self.files])
        np.testing.assert_array_equal(self.photos.features("color"), fresh.features("color"))
        assert ranking(self.photos, EXAMPLE) == ranking(fresh, EXAMPLE)
        fresh.forget()
        search = self.photos.resume(self.search_id)
        here = {hit.id for hit in self.photos.hits()}
        marked = {
            self.files[place]: is_relevant
            for is_relevant, hits in ((True, search.relevant), (False, search.irrelevant))
            for place in names(self.photos, [hit for hit in hits if hit.id in here])
        }
        assert marked == {p: mark for p, mark in self.marks.items() if p in self.files.values()}

    def teardown(self):
        if not self.is_plugged:
            self.plug()
        self.update()
        self.photos.close()
        shutil.rmtree(self.scratch)


def test_any_history_gives_the_index_of_a_fresh_start(backend):
    run_state_machine_as_test(Library, settings=settings(max_examples=15, stateful_step_count=20))
