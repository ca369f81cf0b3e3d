import sqlite3
from contextlib import closing, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

import spectro
from spectro.errors import ProjectError
from spectro.store import portable
from spectro.store.events import Answered, OverlapChosen, Undone
from spectro.store.ledger import Ledger
from spectro.store.store import Store
from spectro.workflows import answers
from tests.support.sounds import review

STEPS = st.tuples(
    st.sampled_from(["00000000", "80000000", "f0000000"]),
    st.sampled_from(["label", "skip", "broken", "unsure", "undo"]),
    st.sampled_from(["", "ann", "ben"]),
    st.sampled_from(["doubt", "doubt", "decision"]),
)


def ledger_of(events):
    ledger = Ledger()
    ledger.apply(OverlapChosen(share=0.6, reviewers=2))
    for event in events:
        ledger.apply(event)
    return ledger


@given(st.lists(STEPS, max_size=25))
def test_an_undone_answer_is_as_if_it_was_never_given(steps):
    log, standing = [], []
    for clip, kind, reviewer, reason in steps:
        if kind != "undo":
            standing.append(Answered(clip=clip, answer=kind, reviewer=reviewer, reason=reason))
            log.append(standing[-1])
        elif standing:
            log.append(Undone(target=standing.pop().id))
    with_undo, without = ledger_of(log), ledger_of(standing)
    assert (with_undo.verdicts, with_undo.skipped) == (without.verdicts, without.skipped)
    assert (with_undo.team.disputes, with_undo.team.wanting) == (without.team.disputes, without.team.wanting)


@given(st.lists(STEPS, max_size=25), st.randoms(use_true_random=False))
def test_the_order_in_which_reviewers_resend_changes_no_label(steps, random):
    log = [Answered(clip=clip, answer=kind, reviewer=name) for clip, kind, name, _ in steps if kind != "undo"]
    names = random.sample(["", "ann", "ben"], 3)
    first, second = ledger_of(log), ledger_of(sorted(log, key=lambda event: names.index(event.reviewer)))
    assert {clip: own.answer for clip, own in first.verdicts.items()} == {
        clip: own.answer for clip, own in second.verdicts.items()
    }


@given(st.lists(st.tuples(st.text(), st.floats(0, 1), st.lists(st.text(), max_size=3)), max_size=5))
def test_the_log_survives_being_written_as_text(tmp_path_factory, values):
    log = [
        Answered(clip="0", answer="label", reviewer=name, confidence=share, classes=own) for name, share, own in values
    ]
    (path := tmp_path_factory.getbasetemp() / "log").write_bytes(portable.log_lines(log + log))
    assert portable.read_log([path]) == log


def test_an_event_that_is_sent_twice_is_stored_once(project):
    with closing(Store(project.folder)) as store:
        first, second = (Answered(clip=clip.id, answer="skip") for clip in store.playable[:2])
        for event in (first, first, second):
            answers.record(store, event)
        with store.reading() as ledger:
            assert list(ledger.answers) == [first.id, second.id]


def test_a_failed_write_leaves_no_trace_in_memory_or_on_disk(project):
    with closing(Store(project.folder)) as store:
        with suppress(ProjectError), store.writing():
            answers.record(store, Answered(clip=store.playable[0].id, answer="broken"))
            answers.record(store, Answered(clip="?", answer="skip"))
        with store.reading() as ledger:
            assert not ledger.answers


def test_the_log_cannot_be_rewritten(project):
    with (
        closing(sqlite3.connect(project.folder / "project.sqlite")) as database,
        pytest.raises(sqlite3.Error, match="append-only"),
    ):
        database.execute("DELETE FROM events")


def test_two_openings_of_one_project_see_each_others_labels(project):
    with spectro.open(project.folder) as other:
        clips = review(project, 3) + review(other, 3) + review(project, 3)
        assert len({clip.id for clip in clips}) == other.status().answered == 9


def test_a_folder_that_is_no_project_is_named(tmp_path):
    with pytest.raises(ProjectError, match="not a spectro project"):
        spectro.open(tmp_path)
    (tmp_path / "project.sqlite").write_text("not a database" * 20)
    with pytest.raises(ProjectError, match="cannot be read"):
        spectro.open(tmp_path)
