import json

import pandas as pd
import pytest

import spectro
from spectro.store.events import Answered, Undone
from spectro.workflows.desk import Desk, Exchange, Seat
from tests.support.commands import run
from tests.support.sounds import QUICK, review, truth


def row_of(project, clip):
    return project.table(reviewers=True).set_index("clip_id").loc[clip.id]


def test_the_chosen_share_goes_blind_to_as_many_reviewers_as_was_asked(project):
    project.set_max_error(0.001)
    project.set_overlap(0.3, reviewers=3)
    heard = {}
    for _ in range(40):
        held = {name: project.next_clip(reviewer=name) for name in "abcd"}
        assert len({clip.id for clip in held.values()}) == 4
        for name, clip in held.items():
            project.label(clip, truth(clip.file), reviewer=name)
            heard.setdefault(clip.id, []).append((name, clip))
    shared = [own for own in heard.values() if len(own) > 1]
    assert 0.15 < len(shared) / len(heard) < 0.45
    assert all(len({name for name, _ in own}) == len(own) <= 3 for own in shared)
    assert sum(len(own) == 3 for own in shared) >= len(shared) - 3
    assert all(clip.suggestion is None and not clip.answers for own in shared for _, clip in own)
    assert sum(own[0][1].suggestion is not None for own in heard.values()) > len(heard) / 2


def test_a_dispute_has_no_label_until_it_is_decided(project):
    project.set_overlap(1)
    clip = review(project, 1, reviewer="ann")[0]
    assert project.next_clip(reviewer="ben").id == clip.id
    project.mark_unsure(clip, reviewer="ben")
    assert row_of(project, clip).status == "unsure"
    dispute = project.next_clip(reviewer="cy", order="disputes")
    assert dispute.answers == {"ann": truth(clip.file), "ben": "(unsure)"}
    project.label(dispute, "high", reviewer="cy")
    project.label(clip.id, "low", reviewer="ann")
    assert row_of(project, clip)[["label", "answer_of_ann"]].tolist() == ["high", "low"]
    assert (project.agreement().decided, project.next_clip(reviewer="cy", order="disputes")) == (1, None)
    project.undo(reviewer="cy")
    assert project.agreement().disputes == 1
    project.decide(clip, "low")
    assert row_of(project, clip).label == "low"


def test_merging_two_classes_ends_the_disputes_between_them(project):
    project.add_class("deep")
    project.label(clip := project.next_clip(), "low", reviewer="ann")
    project.label(clip, "deep", reviewer="ben")
    assert project.agreement().disputes == 1
    project.merge_classes("deep", "low")
    assert (project.agreement().disputes, row_of(project, clip).label) == (0, "low")


def test_agreement_shows_who_confuses_what_and_an_export_holds_each_answer(project, corpus, tmp_path):
    clips = project.table().clip_id[:10]
    for number, clip in enumerate(clips):
        project.label(clip, "low" if number < 6 else "high", reviewer="ann")
        project.label(clip, "low" if number < 4 else "high", reviewer="=ben")
    found = json.loads(run("team", project.folder, "--json"))
    assert found["pairs"] == [
        {"first": "=ben", "second": "ann", "answers": ["high", "low"], "confusion": [[4, 2], [0, 4]]}
    ]
    assert found["alpha"] == pytest.approx(1 - 19 * 4 / 200)
    run("export", project.folder, tmp_path / "each.csv", "--reviewers")
    assert (pd.read_csv(tmp_path / "each.csv")["answer_of_=ben"] == "low").sum() == 4
    again = spectro.create(tmp_path / "again", tmp_path / "each.csv", audio_folder=corpus, **QUICK)
    assert not any("answer_of" in name for name in again.table())


def test_the_certificate_names_those_who_heard_the_audit(project, tmp_path):
    project.set_max_error(0.1)
    review(project, 25, reviewer="early")
    project.start_audit()
    while review(project, 1, reviewer="ann") + review(project, 1, reviewer="ben"):
        pass
    certificate = project.certificate
    assert (set(certificate.judges), sum(certificate.judges.values())) == ({"ann", "ben"}, certificate.audited)
    assert "heard the audit (ann, ben)" in certificate.claim
    project.export(tmp_path / "out.csv")
    assert "ann, ben" in pd.read_csv(tmp_path / "out.csv").certificate[0]
    assert "ben" not in project.release().card("me/x")
    assert "(ann, ben)" in project.release(names=True).card("me/x")


def test_a_page_cannot_answer_undo_or_decide_for_someone_else(project):
    desk, (first, second) = Desk(project.live()), project.table().clip_id[:2]
    low, high = (own["id"] for own in desk.exchange(Exchange(page="0"), Seat())["classes"])
    given = Answered(clip=first, answer="label", classes=[low])
    desk.exchange(Exchange(page="1", events=[given]), Seat("ann"))
    forged = [
        Undone(target=given.id, reviewer="ann"),
        Answered(clip=first, answer="label", classes=[high], reason="decision"),
        Answered(clip=second, answer="broken", reviewer="ann"),
    ]
    assert "take it back" in desk.exchange(Exchange(page="2", events=forged), Seat("ben", leads=False))["problem"]
    assert (project.agreement().reviewers, project.agreement().disputes) == ({"ben": 2, "ann": 1}, 1)


def test_a_dispute_on_an_excluded_clip_is_counted_nowhere(project):
    project.label(clip := project.next_clip(), "low", reviewer="ann")
    project.label(clip, "high", reviewer="ben")
    desk = Desk(project.live())
    assert desk.exchange(Exchange(page="a"), Seat())["disputes"] == 1
    project.exclude("file", clip.file)
    assert desk.exchange(Exchange(page="a"), Seat())["disputes"] == project.agreement().disputes == 0
    project.close()
