"""A real scheduler and real worker processes, on loopback."""

import numpy as np
import psutil
import pytest

import cbir
from folders import ranking

distributed = pytest.importorskip("distributed", reason="needs the cluster extra")


@pytest.fixture
def cluster(monkeypatch):
    # Small enough that work is still to be done when something is killed.
    monkeypatch.setattr("cbir.index.cluster.ClusterBackend.batch_files", 16)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as started:
        yield started


def once_halfway(action):
    pending = [action]

    def progress(stage, done, total):
        if stage == "Indexing" and done >= total / 3 and pending:
            pending.pop()()

    progress.pending = pending
    return progress


def test_a_killed_worker_changes_nothing(cluster, sample, tmp_path):
    photos = cbir.Collection(sample.root, tmp_path)
    progress = once_halfway(psutil.Process(cluster.workers[0].pid).kill)
    report = photos.update(cluster=cluster.scheduler_address, progress=progress)
    assert not progress.pending
    assert (report.added, report.skipped) == (len(sample.paths), [])
    np.testing.assert_array_equal(photos.features("texture"), sample.features("texture"))
    assert ranking(photos, sample.paths[0]) == ranking(sample, sample.paths[0])


def test_a_lost_scheduler_is_a_message_and_loses_no_work(cluster, sample, tmp_path, monkeypatch):
    monkeypatch.setattr("cbir.index.cluster._CONNECT_SECONDS", 3)
    photos = cbir.Collection(sample.root, tmp_path)
    with pytest.raises(cbir.CbirError, match="Lost the Dask scheduler"):
        photos.update(cluster=cluster.scheduler_address, progress=once_halfway(cluster.close))
    kept = len(photos.paths)
    assert kept >= len(sample.paths) / 3
    assert photos.update().added == len(sample.paths) - kept
    assert ranking(photos, sample.paths[0]) == ranking(sample, sample.paths[0])


def test_a_malformed_address_is_a_message(folder, home):
    with pytest.raises(cbir.CbirError, match="No Dask scheduler"):
        cbir.Collection(folder).update(cluster="nonsense://127.0.0.1:1")
