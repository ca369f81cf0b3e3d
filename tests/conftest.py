"""Every test talks to a stand-in Hub on loopback. Only the `encoders` fixture reaches the real one."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import hypothesis
import pytest

from tests.support import sounds
from tests.support.hub import TOKEN, Hub

# A test process inherits the variables below from the one that started it, so the first ones are handed down too.
OUTSIDE = json.loads(os.environ.setdefault("SPECTRO_TESTS_OUTSIDE", json.dumps(dict(os.environ))))
HUB, HUB_HOME = Hub(), tempfile.TemporaryDirectory()
# The clients read these when they are imported.
os.environ |= {
    "OMP_NUM_THREADS": "1",  # Two test processes share the cores.
    "HF_ENDPOINT": HUB.url,
    "HF_TOKEN": TOKEN,
    "HF_HOME": HUB_HOME.name,
    "HF_HUB_CACHE": os.path.join(HUB_HOME.name, "hub"),
    "HF_HUB_DISABLE_XET": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_UPDATE_DOWNLOAD_COUNTS": "0",
    "SPECTRO_HOME": os.path.join(HUB_HOME.name, "projects"),
}
hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
hypothesis.settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The long files first, so that both processes end together."""
    items.sort(key=lambda item: item.path.parent.name != "ui")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if reporter and reporter.stats.get("skipped") and "SPECTRO_DATA" in os.environ:
        session.exitstatus = 1


@pytest.fixture
def hub(monkeypatch):
    monkeypatch.setattr("datasets.config.USE_PARQUET_EXPORT", False)
    monkeypatch.setattr("spectro.hub.commit.RETRY_WAITS_S", (0.01, 0.01))
    monkeypatch.setattr("huggingface_hub.utils._http.time", SimpleNamespace(**vars(time) | {"sleep": lambda s: None}))
    HUB.faults.clear()
    HUB.downloads.clear()
    HUB.requests.clear()
    return HUB


@pytest.fixture(scope="session")
def encoders():
    """The default encoders, downloaded as a user would and copied into the tests' own cache."""
    code = "from spectro.encoders.catalogue import *\nfor name in PRESETS['default']: print(fetch(name).parents[1])"
    for folder in subprocess.check_output([sys.executable, "-c", code], env=OUTSIDE, text=True).splitlines():
        shutil.copytree(
            folder, Path(os.environ["HF_HUB_CACHE"], Path(folder).name), ignore=shutil.ignore_patterns("blobs")
        )


@pytest.fixture(scope="session")
def real_data():
    if "SPECTRO_DATA" not in os.environ:
        pytest.skip("SPECTRO_DATA does not name the folder of real audio")
    return Path(os.environ["SPECTRO_DATA"])


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return sounds.beeps(tmp_path_factory.mktemp("beeps"), 200)


@pytest.fixture(scope="session")
def embedded(corpus, tmp_path_factory):
    import spectro

    folder = tmp_path_factory.mktemp("embedded") / "project"
    with spectro.create(
        folder, corpus, classes=["low", "high"], pattern="{speaker}_{said}_{take}", **sounds.QUICK
    ) as made:
        made.embed()
    return folder


@pytest.fixture
def project(embedded, tmp_path):
    """200 beeps, embedded and not yet labelled."""
    import spectro

    with spectro.open(shutil.copytree(embedded, tmp_path / "project")) as opened:
        yield opened


@pytest.fixture(scope="session")
def brief(tmp_path_factory):
    """`compact` with a short schedule."""
    path = tmp_path_factory.mktemp("recipes") / "brief.toml"
    path.write_text("[schedule]\nmax_steps = 60")
    return path


@pytest.fixture(scope="session")
def trained_folder(corpus, brief, tmp_path_factory):
    import spectro

    folder = tmp_path_factory.mktemp("trained") / "project"
    options = {"pattern": "{speaker}_{said}_{take}", "label_from": "said", "labels": "known", "group": "speaker"}
    with spectro.create(folder, corpus, classes=["low", "high"], **options, **sounds.QUICK) as made:
        made.train(brief)
    return folder


@pytest.fixture
def trained(trained_folder, tmp_path):
    """200 beeps with known labels, and one round of training."""
    import spectro

    with spectro.open(shutil.copytree(trained_folder, tmp_path / "trained")) as opened:
        yield opened
