"""100 kills at random moments. No acknowledged label is lost, and no half-written file is taken for whole."""

import shutil
import signal
import time
import zipfile

import numpy as np
import pandas as pd

import spectro
from spectro.store.store import Store
from spectro.workflows.embedding import EmbeddingCache
from tests.support import children, victims
from tests.support.sounds import QUICK, beeps, review, truth

RANDOM = np.random.default_rng(0)


def kill(within_s, function, *arguments):
    """What was acknowledged, and whether the kill came before the end."""
    process, pipe = children.start(function, *arguments)
    assert pipe.recv() == "ready"
    time.sleep(RANDOM.uniform(0, within_s))
    process.kill()
    process.join()
    return children.rest_of(pipe), process.exitcode == -signal.SIGKILL


def test_in_labelling(embedded, tmp_path):
    acknowledged = 0
    for number in range(40):
        if number % 5 == 0:
            folder, before = shutil.copytree(embedded, tmp_path / str(number)), set()
        clips, _ = kill(0.15, victims.label, folder)
        with spectro.open(folder) as project:
            heard = project.table().query("label_source == 'human'")
        assert before | set(clips) <= set(heard.clip_id)
        assert len(heard) <= len(before) + len(clips) + 1
        assert (heard.label == heard.file.map(truth)).all()
        before, acknowledged = set(heard.clip_id), acknowledged + len(clips)
    assert acknowledged > 40


def test_in_embedding(tmp_path):
    project = spectro.create(tmp_path / "p", beeps(tmp_path / "in", 260), classes=["low", "high"], **QUICK)
    cache, start = EmbeddingCache(Store(project.folder)), time.monotonic()
    whole, took_s, cut_short = cache.ensure(), time.monotonic() - start, 0
    for number in range(20):
        if number % 2 == 0:
            cache.cache.drop()
        cut_short += kill(min(took_s, 2), victims.embed, project.folder)[1]
        if number % 2:
            np.testing.assert_allclose(cache.ensure().views, whole.views, atol=2e-3)
    assert cut_short >= 5


def test_in_training(project, corpus, tmp_path):
    review(project, 12)
    (recipe := tmp_path / "instant.toml").write_text("[schedule]\nmax_steps = 2")
    cut_short = sum(kill(0.08, victims.train, project.folder, recipe)[1] for _ in range(15))
    for folder in project.folder.glob("models/[0-9]*"):
        assert {"round.json", "predictions.safetensors", "README.md"} < {path.name for path in folder.iterdir()}
        assert spectro.load_model(folder).predict(corpus / "00_low_000.wav").label.notna().all()
    assert cut_short >= 5
    assert project.train("svm").classes == ["low", "high"]
    assert project.status().answered == 12


def test_in_export(project, tmp_path):
    review(project, 12)
    (out := tmp_path / "out").mkdir()
    readers, seen = {".csv": pd.read_csv, ".xlsx": lambda path: pd.read_excel(path, engine="calamine")}, set()
    for _ in range(25):
        assert kill(0.4, victims.export, project.folder, out)[1]
        for path in out.glob("[!.]*"):
            seen.add(path.name)
            if path.suffix == ".zip":
                assert zipfile.ZipFile(path).testzip() is None
            else:
                assert len(readers.get(path.suffix, pd.read_parquet)(path)) == 200
    assert len(seen) >= 3
