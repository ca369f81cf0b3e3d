"""On a real cluster of two nodes, on this machine."""

import io
import shutil
import sys

import numpy as np
import pandas as pd
import psutil
import pytest

import spectro
from spectro.store.store import Store
from spectro.workflows.embedding import EmbeddingCache
from tests.support.commands import attempt, run
from tests.support.sounds import beeps


@pytest.fixture(scope="module")
def address():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # Keeps every node on loopback.
        import ray
        from ray.cluster_utils import Cluster

        node = {"num_cpus": 1, "object_store_memory": 400 * 10**6, "node_ip_address": "127.0.0.1"}
        cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
        cluster.add_node(**node)
        yield cluster.address
        ray.shutdown()
        cluster.shutdown()


def workers():
    return [
        child
        for child in psutil.Process().children(recursive=True)
        if child.is_running() and "_Actor" in name_of(child)
    ]


def name_of(process):
    try:
        return " ".join(process.cmdline())
    except psutil.Error:
        return ""


def test_embeddings_match_the_local_ones_though_a_worker_is_killed(address, encoders, tmp_path):
    project = spectro.create(tmp_path / "p", beeps(tmp_path / "in", 390), classes=["low", "high"], speed=1)
    local, nodes = EmbeddingCache(Store(shutil.copytree(project.folder, tmp_path / "local"))).ensure(), set()

    def kill_one(done, total):
        if not nodes:
            nodes.update(worker.ppid() for worker in workers())
            workers()[0].kill()

    project.embed(kill_one, ray=address)
    assert len(nodes) == 2
    found = EmbeddingCache(Store(project.folder)).finished()
    np.testing.assert_allclose(found.views, local.views, atol=2e-3)


def test_predictions_match_the_local_ones(address, trained, tmp_path):
    folder = beeps(tmp_path / "in", 300)
    (folder / "empty.wav").touch()
    found = pd.read_csv(io.StringIO(run("predict", trained.folder, folder, "--ray", address)))
    pd.testing.assert_frame_equal(found, trained.model().predict(folder), atol=1e-5)


def test_without_ray_the_message_says_how_to_get_it(trained, corpus, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray.data", None)
    assert "Ray is not installed" in attempt("predict", trained.folder, corpus, "--ray", "auto")
