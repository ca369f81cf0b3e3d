import io

import datasets
import pytest

from spectro.audio.decode import Sound
from spectro.corpus.hub_datasets import inspect_dataset
from spectro.errors import HubError, SourceError
from tests.support.sounds import RATE, beep, write

CARD = b"""---
license: cc-by-4.0
configs:
- config_name: birds
  data_files: [{split: train, path: birds/train.parquet}, {split: test, path: birds/test.parquet}]
- config_name: frogs
  data_files: [{split: train, path: frogs/train.parquet}]
---
"""


def wav(seed):
    return Sound(beep(500, seed), RATE).encode()


def dataset(count, first=0):
    rows = {
        "sound": [{"bytes": wav(first + number), "path": f"take{number}.wav"} for number in range(count)],
        "label": [number % 2 for number in range(count)],
        "site": ["007"] * count,
    }
    features = {
        "sound": datasets.Audio(),
        "label": datasets.ClassLabel(names=["wren", "crow"]),
        "site": datasets.Value("string"),
    }
    return datasets.Dataset.from_dict(rows).cast(datasets.Features(features))


def parquet(rows):
    rows.to_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.fixture
def calls(hub):
    files = {
        "birds/train.parquet": dataset(6),
        "birds/test.parquet": dataset(2, 6),
        "frogs/train.parquet": dataset(3, 8),
    }
    hub.put("dataset", "lab/calls", {name: parquet(rows) for name, rows in files.items()} | {"README.md": CARD})
    return hub.repos["dataset", "lab/calls"].files


def test_a_dataset_object_gives_its_classes_in_order_and_its_fields(make):
    project = make(dataset(4))
    assert project.classes == ["wren", "crow"]
    assert project.table()[["file", "site", "label"]].values.tolist()[1] == ["take1.wav", "007", "crow"]
    assert project.next_clip().path.is_file()


def test_a_dataset_of_arrays_or_of_paths_opens(make, tmp_path):
    arrays = datasets.Dataset.from_dict({"audio": [{"array": beep(500, 0).tolist(), "sampling_rate": RATE}]})
    paths = datasets.Dataset.from_dict({"audio": [str(write(tmp_path / "a.wav", beep(500, 0)))]})
    for source in (arrays, paths):
        assert make(source, classes=["a", "b"]).table().duration_s.tolist() == [0.6]


def test_local_parquet_opens_as_a_file_and_as_a_folder(make, tmp_path):
    (tmp_path / "set").mkdir()
    (tmp_path / "set/train.parquet").write_bytes(parquet(dataset(4)))
    for source in (tmp_path / "set", tmp_path / "set/train.parquet"):
        assert make(source).table().label.tolist() == ["wren", "crow"] * 2


def test_subsets_splits_columns_and_size_are_known_before_the_download(calls):
    found = inspect_dataset("lab/calls")
    assert (found.subsets, found.splits, found.audio_columns) == (("birds", "frogs"), ["train", "test"], ("sound",))
    assert sum(found.wanted("test").values()) == len(calls["birds/test.parquet"])


def test_a_hub_dataset_opens_by_subset_split_and_limit(make, calls):
    assert make("lab/calls").table().split.tolist() == ["train"] * 6 + ["test"] * 2
    assert len(make("lab/calls", subset="frogs").table()) == 3
    assert len(make("lab/calls", split="train", limit=4).table()) == 4
    with pytest.raises(SourceError, match=r"no split 'dev'.*train, test"):
        make("lab/calls", split="dev")


def test_a_repo_of_loose_files_opens_with_its_metadata(make, hub):
    files = {"train/a.wav": wav(0), "train/b.wav": wav(1), "test/c.wav": wav(2)}
    files |= {
        "train/metadata.csv": b"file_name,label\na.wav,007\nb.wav,x",
        "test/metadata.csv": b"file_name,label\nc.wav,x",
    }
    hub.put("dataset", "lab/loose", files)
    assert make("lab/loose", split="train", limit=1, classes=["007", "x"]).table().file.tolist() == ["train/a.wav"]
    assert "test/c.wav" not in hub.downloads
    table = make("lab/loose").table().sort_values("file")
    assert table[["label", "split"]].values.tolist() == [["x", "test"], ["007", "train"], ["x", "train"]]


def test_a_hub_dataset_cannot_name_a_file_on_this_machine(make, hub, tmp_path):
    cells = [
        {"bytes": None, "path": str(write(tmp_path / "private.wav", beep(500, 0)))},
        {"bytes": wav(1), "path": "a.wav"},
    ]
    hub.put("dataset", "lab/paths", {"train.parquet": parquet(datasets.Dataset.from_dict({"audio": cells}))})
    assert make("lab/paths", classes=["a", "b"]).table().status.tolist() == ["unreadable", "ok"]


def test_a_path_that_exists_wins_over_a_hub_id(make, calls, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "lab/calls/mine.wav", beep(500, 0))
    assert make("lab/calls", classes=["a", "b"]).table().file.tolist() == ["mine.wav"]


def test_a_dataset_that_is_nowhere_is_named(make, hub):
    with pytest.raises(HubError, match="lab/nothing was not found"):
        make("lab/nothing")
