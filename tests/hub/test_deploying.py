import importlib.metadata
import time
from pathlib import Path

import huggingface_hub
import pytest
from packaging.requirements import Requirement

from spectro.errors import ProjectError
from spectro.hub.space import SpaceSettings, front_matter
from spectro.ui.access.callers import Caller
from spectro.ui.access.hosting import hosting_for
from spectro.ui.access.passwords import Passwords
from spectro.ui.access.rooms import IDLE_HOURS, Rooms
from tests.support.commands import attempt, run
from tests.support.hub import TOKEN

ROOT = Path(__file__).parents[2]


def requirements_in(text):
    """This refuses `.`, `-e .` and options, none of which a Space's build can follow."""
    return {Requirement(line) for line in text.splitlines() if line and not line.startswith("#")}


def test_the_repo_has_the_front_matter_and_requirements_that_deploy_writes(hub):
    run("deploy", "me/open")
    repo, own = hub.repos["space", "me/open"], huggingface_hub.SpaceCard.load(ROOT / "README.md").data.to_dict()
    expected = front_matter("spectro", SpaceSettings())
    assert own.keys() == expected.keys()
    assert {key for key in own if own[key] != expected[key]} <= {"sdk_version", "python_version"}
    needs = requirements_in((ROOT / "requirements.txt").read_text())
    assert needs == requirements_in(repo.files["requirements.txt"].decode())
    [gradio] = [need for need in needs if need.name == "gradio"]
    assert own["sdk_version"] in gradio.specifier
    assert own["python_version"] >= "3.11"
    assert f"sdk_version: {importlib.metadata.version('gradio')}" in repo.files["README.md"].decode()
    assert (repo.private, repo.secrets, len(repo.commits)) == (True, {}, 2)


def test_deploying_again_replaces_the_code_and_the_use(hub, project):
    run("deploy", "me/twice", "--public", "--project", project.folder, "--user", "ann", "--space-token", TOKEN)
    repo = hub.repos["space", "me/twice"]
    assert (repo.private, hub.repos["dataset", "me/twice-project"].private) == (False, True)
    assert repo.secrets == {"SPECTRO_PROJECT": "me/twice-project", "SPECTRO_USERS": "ann", "HF_TOKEN": TOKEN}
    assert not any(TOKEN.encode() in content for content in repo.files.values())
    repo.files["spectro/old.py"] = b""
    assert "is public" in attempt("deploy", "me/twice")
    run("deploy", "me/twice", "--public")
    assert not repo.secrets
    assert "spectro/old.py" not in repo.files


def test_a_space_that_could_not_work_is_refused_before_anything_is_made(hub, project):
    hub.put("model", "me/hidden", {}, private=True)
    assert "who may enter" in attempt("deploy", "me/never", "--project", project.folder)
    assert "token of its own" in attempt("deploy", "me/never", "--project", project.folder, "--user", "ann")
    assert "could not read me/hidden" in attempt("deploy", "me/never", "--model", "me/hidden")
    assert "Is the name your own" in attempt("deploy", "someone/never")
    assert not any("never" in name for _, name in hub.repos)


def test_a_teams_space_without_the_hubs_sign_in_does_not_start(monkeypatch):
    for name, value in {"SPACE_ID": "me/s", "SPECTRO_PROJECT": "me/p", "SPECTRO_USERS": "me"}.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(ProjectError, match="hf_oauth"):
        hosting_for(host="127.0.0.1", passwords=None, model="", reviewer="", has_project=False)


def test_a_visitor_who_has_left_is_erased(tmp_path):
    rooms, closed = Rooms(tmp_path, rationed=True), []
    rooms.note_visit(visitor := Caller("one"))
    folders = rooms.new_folder(visitor), rooms.home_of(visitor)
    rooms.sweep(closed.append, time.time() + IDLE_HOURS * 3500)
    assert all(folder.exists() for folder in folders)
    rooms.sweep(closed.append, time.time() + IDLE_HOURS * 3700)
    assert (closed, any(folder.exists() for folder in folders)) == ([folders[1]], False)


def test_a_new_password_ends_the_old_sign_in_and_never_makes_everyone_a_lead(tmp_path, monkeypatch):
    monkeypatch.setattr("typer.prompt", lambda *question, **options: "long enough")
    run("password", file := tmp_path / "passwords", "ann", "--lead")
    run("password", file, "ben")
    passwords = Passwords(file)
    old, bens = passwords.sign_in("ann", "long enough"), passwords.sign_in("ben", "long enough")
    run("password", file, "ann")
    assert (passwords.holder(old), passwords.holder(bens)) == (None, ("ben", False))
    assert "the only lead" in attempt("password", file, "ann", "--remove")
    assert b"long enough" not in file.read_bytes()
