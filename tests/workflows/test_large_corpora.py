"""With the threshold lowered, a small corpus takes the way of a large one."""

import time

import pytest

import spectro
from spectro.encoders.embedder import Embedder
from spectro.workflows.desk import Desk, Exchange, Seat
from spectro.workflows.queue import Focus
from tests.support.sounds import PITCHES, QUICK, beep, beeps, review, truth, write


@pytest.fixture(autouse=True)
def all_is_large(monkeypatch):
    for place in ("workflows.embedding.LARGE", "active.linear._SHORTLIST"):
        monkeypatch.setattr(f"spectro.{place}", 40)
    monkeypatch.setattr("spectro.active.linear._LEAST_SWEEP", 50)
    monkeypatch.setattr("spectro.workflows.review._MAX_PREDICTED", 150)
    monkeypatch.setattr("spectro.workflows.embedding_run.LANDMARKS", 128)


def test_it_is_reviewed_searched_certified_and_trained_on(project, brief, tmp_path):
    example = write(tmp_path / "example.wav", beep(PITCHES["high"], 999))
    assert {truth(clip.file) for clip in project.similar(example, count=5)} == {"high"}
    project.set_max_error(0.1)
    assert len(review(project, 200)) < 80
    table = project.table()
    assert project.certificate
    assert (table.label == table.file.map(truth)).all()
    facts = project.train(brief).facts
    assert 100 < facts.labels.human + facts.labels.model < 165


def test_damage_deep_in_the_cache_is_found_and_mended(project):
    review(project, 12)
    before = project.table()
    [views] = project.folder.glob("cache/*/views-*")
    with views.open("r+b") as file:
        file.seek(views.stat().st_size // 2)
        file.write(bytes(4096))
    assert spectro.open(project.folder).table().label.equals(before.label)
    assert not views.exists()


def test_damage_that_a_search_meets_in_the_app_is_mended(project):
    example = review(project, 12)[0]
    desk = Desk(session := project.live())
    session.review.rerank()  # Else the ranker might meet the damage first.
    [views] = project.folder.glob("cache/*/views-*")
    views.write_bytes(bytes(views.stat().st_size))
    request = Exchange(page="a", focus=Focus(like=example.id))
    assert "being made again" in desk.exchange(request, Seat())["problem"]
    for _ in range(600):
        if (reply := desk.exchange(request, Seat()))["queue"] and session.review.embeddings.complete:
            break
        time.sleep(0.1)
    project.close()
    assert {truth(card["file"]) for card in reply["queue"]} == {truth(example.file)}


def test_only_added_recordings_are_embedded(tmp_path, monkeypatch):
    project = spectro.create(tmp_path / "p", beeps(tmp_path / "in", 140), classes=list(PITCHES), **QUICK)
    review(project, 10)
    embedded, embed = [], Embedder.embed
    monkeypatch.setattr(
        Embedder, "embed", lambda self, spans, hearing: embedded.extend(spans) or embed(self, spans, hearing)
    )
    project.add(beeps(tmp_path / "in", 150))
    table = project.table()
    assert len(embedded) == 10
    assert (table.label == table.file.map(truth)).mean() > 0.98
