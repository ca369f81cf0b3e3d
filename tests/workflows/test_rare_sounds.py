import shutil

import numpy as np
import pytest

import spectro
from spectro.workflows.display import View, display
from tests.support.sounds import QUICK, beep, beeps, pitch_of, review, truth, write

CLASSES = ["low", "high", "rare"]


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    folder = beeps(tmp_path_factory.mktemp("survey") / "in", 300)
    for number in range(4):
        write(folder / f"00_rare_{number}.wav", beep(1500, 700 + number))
    with spectro.create(folder.with_name("p"), folder, classes=CLASSES, max_error=0.1, **QUICK) as project:
        project.embed()
    return project.folder


@pytest.fixture
def project(survey, tmp_path):
    return spectro.open(shutil.copytree(survey, tmp_path / "p"))


def test_the_default_strategy_finds_a_class_that_has_no_label(project):
    assert "rare" in {truth(clip.file) for clip in review(project, 20)}


def test_an_example_from_elsewhere_brings_up_its_like(project, tmp_path):
    example = write(tmp_path / "example.wav", beep(1500, 999))
    assert [truth(clip.file) for clip in review(project, 4, like=example)] == ["rare"] * 4


def test_a_grid_teaches_but_its_labels_are_still_audited(project):
    example = project.table().query("file == '00_rare_0.wav'").clip_id.iloc[0]
    project.label(example, "rare")
    shown = project.similar(example, seek="rare", count=6)
    project.confirm(
        "rare",
        [clip for clip in shown if truth(clip.file) == "rare"],
        rejected=[c for c in shown if truth(c.file) != "rare"],
    )
    assert not {clip.id for clip in shown} & {clip.id for clip in project.similar(seek="rare")}
    assert project.table().query("label_source == 'human'").label.tolist() == ["rare"] * 4
    review(project, 12, order="random")
    project.set_max_error(0.001)
    project.start_audit()
    assert sum(truth(clip.file) == "rare" for clip in review(project, 400)) == 3


def test_a_rejected_clip_is_not_delivered_under_that_class_unheard(project):
    review(project, 12)
    [clip] = project.similar(seek="low", count=1)
    project.confirm("low", [], rejected=[clip])
    assert clip.id in {heard.id for heard in review(project, 400) if heard.reason != "audit"}


@pytest.mark.parametrize(("hertz", "rate"), [(50_000, 250_000), (60, 2000)])
def test_bats_and_whales_are_visible_audible_and_learned(tmp_path, hertz, rate):
    for number in range(40):
        name, factor = [("low", 1), ("high", 1.6)][number % 2]
        write(
            tmp_path / f"in/0_{name}_{number}.wav",
            beep(hertz * factor, number, rate=rate, seconds=0.5) / 100,
            rate,
            subtype="FLOAT",
        )
    project = spectro.create(tmp_path / "p", tmp_path / "in", classes=CLASSES[:2], encoder="builtin")
    [clip, *_] = review(project, 10)
    assert (project.table().label == project.table().file.map(truth)).all()
    shown = display(project.live().store, clip.id, View())
    project.close()
    heard = np.frombuffer(shown.wav[44:], np.int16)
    assert shown.top_hz > 1.8 * hertz
    assert 300 < pitch_of(heard, int.from_bytes(shown.wav[24:28], "little")) < 8000
    assert (heard.max() > 20_000, round(shown.peak_db / 10)) == (True, -5)
