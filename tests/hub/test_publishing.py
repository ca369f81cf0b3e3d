import io
import os
import re
import shutil
import subprocess

import datasets
import huggingface_hub
import numpy as np
import pandas as pd
import pytest
import soundfile

import spectro
from spectro.errors import HubError, SourceError
from tests.support.commands import attempt, run
from tests.support.hub import READ_ONLY_TOKEN
from tests.support.sounds import QUICK, RATE, beep, beeps, review, truth
from tests.support.space import python_without_spectro


def pulled(name):
    return datasets.load_dataset(name).cast_column("audio", datasets.Audio(decode=False))


def test_a_model_goes_up_private_in_one_commit_and_comes_back_the_same(trained, hub, corpus):
    assert trained.push_model("me/beeps") == f"{hub.url}/me/beeps"
    repo = hub.repos["model", "me/beeps"]
    assert repo.private
    assert len(repo.commits) == 2
    assert not any(str(corpus.parent).encode() in content for content in repo.files.values())
    pd.testing.assert_frame_equal(spectro.load_model("me/beeps").predict(corpus), trained.model().predict(corpus))
    card = huggingface_hub.ModelCard.load("me/beeps")
    assert card.data.eval_results[0].metric_value == round(trained.model().facts.scores.accuracy.value, 4)
    for heading in ("Usage", "Classes", "Input", "Architecture", "Data", "Training", "Results", "Limitations"):
        assert f"## {heading}\n" in card.text


def test_the_users_words_stay_text_and_survive_the_next_push(trained, hub):
    trained.describe_model(
        title="a: {{ 1 }}\n---", intended_use="<script>x</script>", license="MIT", positive_class="high"
    )
    trained.rename_class("low", "a|b")
    trained.push_model("me/words")
    trained.train("svm")
    spectro.open(trained.folder).push_model("me/words")
    files = hub.repos["model", "me/words"].files
    card = huggingface_hub.ModelCard(files["README.md"].decode())
    assert (card.data.license, card.data.model_name) == ("mit", "a: {{ 1 }} ---")
    for text in ("&lt;script&gt;x", r"| 0 | a\|b |", "With high as the positive class"):
        assert text in card.text
    assert not {"predict.py", "plots/loss.png"} & files.keys()


def test_a_dataset_loads_with_plain_datasets_and_holds_no_field_that_was_not_chosen(project, hub, corpus, monkeypatch):
    monkeypatch.setattr("spectro.hub.shards.SHARD_BYTES", 800_000)
    project.set_max_error(0.1)
    project.mark_broken(project.next_clip())
    review(project, 200)
    project.push_dataset("me/clips", fields=["take"], license="cc0-1.0")
    repo, table = hub.repos["dataset", "me/clips"], project.table().set_index("clip_id")
    assert repo.private
    assert len(repo.commits) == 2 < len(repo.files) - 1
    assert "at most 10% of the labels" in repo.files["README.md"].decode()
    assert datasets.load_dataset("me/clips")["test"].features["audio"] == datasets.Audio()
    rows = datasets.concatenate_datasets(list(pulled("me/clips").values()))
    assert rows.column_names == ["audio", "clip_id", "label", "label_source", "status", "confidence", "take"]
    assert rows.features["label"].names == ["low", "high"]
    assert len(rows) == 200
    for row in rows:
        own = table.loc[row["clip_id"]]
        assert row["label"] == (None if own.status == "broken" else project.classes.index(own.label))
        assert own.file not in row["audio"]["path"]
        np.testing.assert_array_equal(
            soundfile.read(io.BytesIO(row["audio"]["bytes"]))[0], soundfile.read(corpus / own.file)[0]
        )


def test_a_published_dataset_opens_as_the_same_work(project, hub, tmp_path):
    review(project, 12)
    project.push_dataset("me/again", fields=["file"], public=True)
    assert not hub.repos["dataset", "me/again"].private
    before, after = (
        opened.table().set_index("file").sort_index()
        for opened in (project, spectro.create(tmp_path / "q", "me/again", **QUICK))
    )
    assert after.label.equals(before.label)
    assert after.label_source.equals(before.label_source.replace("human", "imported"))


def test_a_clip_carries_its_own_sound_and_none_of_the_recordings_tags(hub, tmp_path):
    with soundfile.SoundFile(tmp_path / "site.wav", "w", RATE, 1) as file:
        file.comment = "GPS 48.1N"
        file.write(beep(500, 0, seconds=4))
    spectro.create(tmp_path / "p", tmp_path / "site.wav", classes=["a", "b"], window_s=1, **QUICK).push_dataset(
        "me/site"
    )
    sounds = [row["audio"]["bytes"] for split in pulled("me/site").values() for row in split]
    assert [soundfile.info(io.BytesIO(sound)).duration for sound in sounds] == [1] * 4
    assert not any(b"GPS" in sound for sound in sounds)


@pytest.mark.parametrize(
    ("private", "files", "message"), [(False, {}, "is public"), (True, {"thesis.pdf": b"x"}, "holds other work")]
)
def test_nothing_is_sent_to_a_repo_that_is_public_or_someone_elses_work(trained, hub, private, files, message):
    hub.put("model", "me/taken", files, private=private)
    with pytest.raises(HubError, match=message):
        trained.push_model("me/taken")
    assert hub.repos["model", "me/taken"].files == files


def test_a_missing_or_read_only_token_and_a_wrong_name_get_a_way_out(trained, hub, monkeypatch):
    with pytest.raises(HubError, match="write access"):
        trained.push_model("me/denied", token=READ_ONLY_TOKEN)
    with pytest.raises(HubError, match="not a repo name"):
        trained.push_model("me/two words")
    monkeypatch.delenv("HF_TOKEN")
    with pytest.raises(HubError, match="not signed in"):
        trained.push_model("me/denied")


@pytest.mark.parametrize("fault", [("/commit/", 429), ("/commit/", 503), ("/commit/", "cut"), ("/blob/", "cut")])
def test_a_passing_fault_is_tried_again(trained, hub, fault):
    hub.faults.append(fault)
    trained.push_model(name := f"me/{fault[0].strip('/')}-{fault[1]}")
    assert not hub.faults
    assert spectro.load_model(name).classes == ["low", "high"]


def test_a_lasting_fault_leaves_the_last_revision_whole(trained, hub):
    trained.push_model("me/stuck")
    before = hub.repos["model", "me/stuck"].files
    trained.describe_model(title="Newer")
    hub.faults += [("/commit/", 500)] * 20
    with pytest.raises(HubError, match=r"500.*Try again"):
        trained.push_model("me/stuck")
    assert hub.repos["model", "me/stuck"].files == before


def test_what_is_shown_first_is_what_leaves(project, hub):
    for name in ("ann", "ben"):
        project.label(project.table().clip_id[0], "low", reviewer=name)
    options = (
        "push",
        project.folder,
        "--dataset",
        "me/bare-shown",
        "--labels-only",
        "--field",
        "take",
        "--credit",
        "<b>Us",
    )
    printed = run(*options, "--dry-run")
    for line in ("Sound: None: labels only", "go along: take", "stay here: file, speaker, said", "Reviewers: No names"):
        assert line in printed
    assert ("dataset", "me/bare-shown") not in hub.repos
    run(*options)
    rows = datasets.concatenate_datasets(list(datasets.load_dataset("me/bare-shown").values()))
    assert rows.column_names == project.release(audio=False, fields=["take"]).columns
    assert rows.column_names[-5:] == ["start_s", "duration_s", "take", "answer_of_1", "answer_of_2"]
    card = hub.repos["dataset", "me/bare-shown"].files["README.md"].decode()
    assert all(text in card for text in ("without the sound", "Krippendorff", "&lt;b&gt;Us"))
    assert not re.search(r"\b(ann|ben)\b", card)
    assert project.release(names=True).columns[-2:] == ["answer_of_ann", "answer_of_ben"]


def test_labels_alone_go_back_into_their_project_or_onto_their_audio(project, embedded, corpus, hub, tmp_path):
    review(project, 12)
    project.push_dataset("me/bare", audio=False)
    project.push_dataset("me/named", audio=False, fields=["file"])
    copy = spectro.open(shutil.copytree(embedded, tmp_path / "copy"))
    assert copy.import_labels("me/bare") == 200
    before = project.table().set_index("clip_id").sort_index()
    for opened in (copy, spectro.create(tmp_path / "new", "me/named", audio_folder=corpus, **QUICK)):
        after = opened.table().set_index("clip_id").sort_index()
        assert after.label.equals(before.label)
        assert after.label_source.equals(before.label_source.replace("human", "imported"))
    with pytest.raises(SourceError, match="has labels only"):
        spectro.create(tmp_path / "nothing", "me/bare")


def test_a_fresh_environment_pulls_the_same_predictions_and_labels(project, brief, hub, corpus, tmp_path):
    review(project, 12)
    project.train(brief)
    project.push_dataset("me/fresh")
    project.push_model("me/fresh")
    assert "(https://huggingface.co/datasets/me/fresh)" in hub.repos["model", "me/fresh"].files["README.md"].decode()
    run("deploy", "me/fresh")  # Its repo is the code alone, without the checkout.
    for name, content in hub.repos["space", "me/fresh"].files.items():
        (tmp_path / "fresh" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "fresh" / name).write_bytes(content)
    script = f"""import datasets, spectro
datasets.config.USE_PARQUET_EXPORT = False
spectro.load_model("me/fresh").predict({str(corpus)!r}).to_parquet("predicted")
spectro.create("again", "me/fresh", encoder="builtin").table().to_parquet("labels")"""
    variables = os.environ | dict.fromkeys(("HF_HOME", "HF_HUB_CACHE"), str(tmp_path / "home"))
    subprocess.run(
        [python_without_spectro(tmp_path / "python"), "-c", script], cwd=tmp_path / "fresh", env=variables, check=True
    )
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "fresh/predicted"), project.model().predict(corpus))
    after = pd.read_parquet(tmp_path / "fresh/labels")
    before = project.table().set_index("clip_id").loc[after.file.str.removesuffix(".flac")]
    assert after.label.tolist() == before.label.tolist()
    assert (after.label_source == "model").tolist() == (before.label_source == "model").tolist()


def test_a_pulled_model_suggests_labels_that_stay_a_models(trained, hub, tmp_path):
    trained.push_model("me/helper")
    project = spectro.create(tmp_path / "new", beeps(tmp_path / "in", 10), suggest_from="me/helper", **QUICK)
    table, clip = project.table(), project.next_clip()
    assert (table.label == table.file.map(truth)).all()
    assert (set(table.label_source), project.classes, clip.suggestion) == ({"model"}, ["low", "high"], truth(clip.file))
    other = spectro.create(tmp_path / "other", tmp_path / "in", classes=["a", "b"], **QUICK)
    assert "not among the project's" in attempt("suggest", other.folder, "me/helper")


def test_another_projects_repo_is_only_replaced_when_asked(project, trained, hub):
    trained.push_dataset("me/ours")
    before = hub.repos["dataset", "me/ours"].files
    with pytest.raises(HubError, match="did not push"):
        project.push_dataset("me/ours")
    assert hub.repos["dataset", "me/ours"].files == before
    project.push_dataset("me/ours", replace=True)
    assert hub.repos["dataset", "me/ours"].files != before


def test_shards_leave_one_at_a_time_and_a_broken_upload_leaves_the_last_revision(project, hub, monkeypatch):
    project.push_dataset("me/shards")
    repo, on_disk = hub.repos["dataset", "me/shards"], []
    before = repo.files
    monkeypatch.setattr("spectro.hub.shards.SHARD_BYTES", 400_000)

    def progress(done, total):
        on_disk.append(len(list(project.folder.glob(".draft-*/*.parquet"))))
        hub.faults += [("/objects/batch", "cut")] * 20 * (done == 120 and len(on_disk) <= total)

    with pytest.raises(HubError, match="cannot be reached"):
        project.push_dataset("me/shards", progress=progress)
    assert repo.files == before
    hub.faults[:] = [("/commit/", "mute")]
    project.push_dataset("me/shards", progress=progress)
    assert (max(on_disk), sum(map(len, pulled("me/shards").values()))) == (1, 200)
    assert len(repo.files) > 5


@pytest.mark.parametrize("pattern", ["{hub}/bait.parquet", "{folder}/*.parquet", "../*.parquet"])
def test_a_datasets_card_cannot_point_outside_its_repo(hub, tmp_path, pattern):
    card = f"---\nconfigs:\n- config_name: default\n  data_files: {pattern.format(hub=hub.url, folder=tmp_path)}\n---\n"
    hub.put("dataset", "lab/pointer", {"README.md": card.encode(), "a.parquet": b""})
    with pytest.raises(SourceError, match="outside its own repo"):
        spectro.create(tmp_path / "p", "lab/pointer")
    assert not any("bait" in path for path, _ in hub.requests)
