import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

import spectro
from spectro.errors import ProjectError
from spectro.store.events import Answered, Undone
from spectro.store.ledger import Ledger
from spectro.store.store import Store
from spectro.workflows import answers
from tests.support.sounds import review

STEPS = st.tuples(st.sampled_from("xyz"), st.sampled_from(["label", "skip", "broken", "unsure", "undo"]))


def ledger_of(events):
    ledger = Ledger()
    for event in events:
        ledger.apply(event)
    return ledger


@given(st.lists(STEPS, max_size=25))
def test_an_undone_answer_is_as_if_it_was_never_given(steps):
    log, standing = [], []
    for clip, kind in steps:
        if kind != "undo":
            standing.append(Answered(clip=clip, answer=kind))
            log.append(standing[-1])
        elif standing:
            log.append(Undone(target=standing.pop().id))
    with_undo, without = ledger_of(log), ledger_of(standing)
    assert (with_undo.verdicts, with_undo.skipped) == (without.verdicts, without.skipped)


def test_an_event_that_is_sent_twice_is_stored_once(project):
    with closing(Store(project.folder)) as store:
        first, second = (Answered(clip=clip.id, answer="skip") for clip in store.playable[:2])
        answers.record(store, [first])
        answers.record(store, [first, second])
        with store.reading() as ledger:
            assert list(ledger.answers) == [first.id, second.id]


def test_a_failed_write_leaves_no_trace_in_memory_or_on_disk(project):
    with closing(Store(project.folder)) as store:
        with pytest.raises(ProjectError, match="no readable clip"):
            answers.record(
                store, [Answered(clip=store.playable[0].id, answer="broken"), Answered(clip="?", answer="skip")]
            )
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


def test_no_acknowledged_label_is_lost_to_kill_9(project):
    code = (
        "import spectro, sys\nproject = spectro.open(sys.argv[1])\n"
        "for clip in project.table().query(\"label_source != 'human'\").clip_id:\n"
        "    project.label(clip, 'low')\n    print(clip, flush=True)\ninput()"
    )
    acknowledged = set()
    for count in (1, 7, 20):
        with subprocess.Popen([sys.executable, "-c", code, project.folder], stdout=-1, stdin=-1, text=True) as process:
            lines = [process.stdout.readline() for _ in range(count)]
            process.send_signal(getattr(signal, "SIGKILL", signal.SIGTERM))
            acknowledged |= {line.strip() for line in [*lines, *process.stdout] if line}
    with spectro.open(project.folder) as reopened:
        assert len(acknowledged) >= 28
        assert acknowledged <= set(reopened.table().query("label_source == 'human'").clip_id)


def test_a_project_from_a_newer_format_is_refused(project):
    with closing(sqlite3.connect(project.folder / "project.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(ProjectError, match="newer spectro"):
        spectro.open(project.folder)


def test_a_folder_that_is_no_project_is_named(tmp_path):
    with pytest.raises(ProjectError, match="not a spectro project"):
        spectro.open(tmp_path)
    (tmp_path / "project.sqlite").write_text("not a database" * 20)
    with pytest.raises(ProjectError, match="cannot be read"):
        spectro.open(tmp_path)
