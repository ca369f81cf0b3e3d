"""The whole job on real audio, through each interface: 150 labels, train, export, push, pull, predict."""

import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect

import spectro
from benchmarks.browser import clip_on_screen
from tests.support.pages import open_tab, settle

DIGITS = list("0123456789")
LABELS = 150


@pytest.fixture(scope="module")
def digits(real_data, encoders):
    return real_data / "digits" / "audio"


@pytest.fixture(scope="module")
def caches():
    """Embedding is the same through every interface, so the later tests take the first one's cache."""
    return []


@pytest.fixture
def shorter(tmp_path):
    """Only the browser's test waits for the whole schedule."""
    (tmp_path / "shorter.toml").write_text("[schedule]\nmax_steps = 350")
    return tmp_path / "shorter.toml"


def share_cache(caches, project):
    if caches:
        shutil.copytree(caches[0], project / "cache")


def check(exported, predicted, hub, name):
    table = pd.read_csv(exported, dtype=str)
    assert len(table) == 3000
    assert (table.label_source == "human").sum() == LABELS
    assert (table.label == table.file.str[0]).mean() >= 0.98
    assert (predicted.label == predicted.file.map(lambda file: Path(file).name[0])).mean() >= 0.95
    assert hub.repos["model", name].private
    assert hub.repos["dataset", name].private


def test_in_the_browser(page, own_app, digits, hub, caches, tmp_path):
    page.goto(own_app.start(digits))
    expect(page.get_by_label("Classes").first).to_be_visible(timeout=60_000)
    settle(page)
    page.get_by_label("Classes").first.fill(", ".join(DIGITS))
    page.get_by_role("button", name="Create the project").click()
    clip = clip_on_screen(page)
    files = dict(spectro.open(own_app.home / "digits").table()[["clip_id", "file"]].values)
    for number in range(LABELS):
        page.keyboard.press("1234567890"[int(files[clip][0])])
        clip = clip_on_screen(page, other_than=clip)
        # Far quicker than a person, so after the first few it lets the embedding get ahead.
        if number == 10:
            expect(page.locator("[data-id=job]")).to_be_hidden(timeout=300_000)
        page.wait_for_timeout(60)
    expect(page.locator("[data-id=count]")).to_have_text(str(LABELS))
    open_tab(page, "Model")
    page.get_by_role("button", name="Train", exact=True).click()
    expect(page.locator("#training")).to_contain_text("Finished", timeout=300_000)
    expect(page.locator("#report")).to_contain_text("Round")
    open_tab(page, "Export")
    page.get_by_role("button", name="Export the labels").last.click()
    with page.expect_download() as download:
        page.locator("#download a").click()
    page.get_by_role("button", name="Show what would leave").click()
    expect(page.locator("#release")).to_contain_text("3,000 clips")
    for kind in ("model", "dataset"):
        page.get_by_label(f"{kind.title()} repo").fill("me/by-browser")
        page.get_by_role("button", name=f"Push the {kind}").click()
        expect(page.get_by_text(f"The {kind} is at")).to_be_visible(timeout=120_000)
    open_tab(page, "Predict")
    page.get_by_placeholder("This project's").fill("me/by-browser")
    page.locator("#recording input").set_input_files(digits / "7_theo_3.wav")
    expect(page.locator(".sp-answer")).to_have_text("7")
    check(
        download.value.path(),
        spectro.load_model("me/by-browser").predict(sorted(digits.iterdir())[::30]),
        hub,
        "me/by-browser",
    )
    caches.append(own_app.home / "digits" / "cache")


def test_in_python(digits, hub, caches, shorter, tmp_path):
    project = spectro.create(tmp_path / "p", source=digits, classes=DIGITS)
    share_cache(caches, project.folder)
    for _ in range(LABELS):
        project.label(clip := project.next_clip(), clip.path.name[0])
    project.train(shorter)
    project.export(tmp_path / "labels.csv")
    project.push_model("me/by-python")
    project.push_dataset("me/by-python")
    check(
        tmp_path / "labels.csv",
        spectro.load_model("me/by-python").predict(sorted(digits.iterdir())[::30]),
        hub,
        "me/by-python",
    )


def test_on_the_command_line(digits, hub, caches, shorter, tmp_path):
    command = shutil.which("spectro", path=Path(sys.executable).parent)

    def run(*arguments):
        return subprocess.check_output([command, *arguments], cwd=tmp_path, text=True)

    run("create", "p", digits, "--classes", ",".join(DIGITS))
    share_cache(caches, tmp_path / "p")
    with subprocess.Popen([command, "label", "p"], cwd=tmp_path, stdin=-1, stdout=-1, text=True) as process:
        for _ in range(LABELS):
            print(json.loads(process.stdout.readline())["file"][0], file=process.stdin, flush=True)
        process.communicate()
    assert "Round 1" in run("train", "p", "--recipe", shorter)
    run("export", "p", "labels.csv")
    run("push", "p", "--model", "me/by-command", "--dataset", "me/by-command")
    predicted = run("predict", "me/by-command", *sorted(digits.iterdir())[::30])
    check(tmp_path / "labels.csv", pd.read_csv(io.StringIO(predicted), dtype=str), hub, "me/by-command")
