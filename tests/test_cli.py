import importlib.metadata
import io
import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd

from tests.support.commands import attempt, run
from tests.support.sounds import review, truth

ROOT = Path(__file__).parents[1]


def test_help_imports_nothing_heavy():
    code = "import sys, spectro.cli; assert not {'numpy', 'torch', 'gradio'} & sys.modules.keys()"
    code += "; spectro.cli.main(['--help'])"
    assert "simulate" in subprocess.check_output([sys.executable, "-c", code], text=True)


def test_the_version_is_the_installed_one():
    assert run("--version").strip() == f"spectro {importlib.metadata.version('spectro-label')}"


def test_a_users_error_is_one_line(tmp_path):
    assert attempt("create", tmp_path / "p", tmp_path / "nowhere").startswith(
        f"spectro: {tmp_path / 'nowhere'} does not exist"
    )


def test_status_gives_the_certificate(project):
    assert "Not certified." in run("status", project.folder)
    project.set_max_error(0.1)
    review(project, 200)
    assert project.certificate.methods in run("status", project.folder)
    assert json.loads(run("status", project.folder, "--json"))["certificate"]["max_wrong"] == 20


def test_report_compare_predict_and_pictures(trained, corpus, tmp_path):
    assert "Accuracy" in run("report", trained.folder, "--plots", tmp_path / "plots")
    assert (tmp_path / "plots/confusion.png").is_file()
    assert run("compare", trained.folder, "svm", "--folds", 2).startswith("svm: ")
    table = pd.read_csv(io.StringIO(run("predict", trained.folder, corpus)))
    assert (table.label == table.file.map(truth)).mean() > 0.97
    run(
        "predict",
        trained.folder,
        corpus / "00_low_000.wav",
        "--explain",
        tmp_path / "why",
        "--out",
        tmp_path / "out.xlsx",
    )
    assert [path.name for path in (tmp_path / "why").iterdir()] == ["1-00_low_000-explanation.png"]
    assert "200 pictures" in run("pictures", trained.folder, tmp_path / "pictures", "--kind", "compact")


def test_simulate_gives_a_table_json_and_a_plot(corpus, tmp_path):
    options = ["--pattern", "{a}_{said}_{b}", "--label-from", "said", "--encoder", "builtin", "--max-error", 0.1]
    printed = run("simulate", corpus, *options, "--seeds", 2, "--out", tmp_path)
    runs = json.loads((tmp_path / "simulation.json").read_text())["runs"]
    assert [(found["strategy"], found["seed"]) for found in runs] == [
        ("diverse", 0),
        ("diverse", 1),
        ("random", 0),
        ("random", 1),
    ]
    assert all(
        found["accuracy"][0] < 0.9 and found["labels_to_target"] < found["labels_to_certificate"] for found in runs
    )
    assert "| builtin | random |" in printed
    assert (tmp_path / "simulation.png").read_bytes().startswith(b"\x89PNG")
    assert "needs one label on every clip" in attempt("simulate", corpus)


def test_the_wheel_holds_the_command_and_every_data_file(tmp_path):
    source = shutil.copytree(
        ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build")
    )
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, source], check=True, capture_output=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        own = [path for package in ("spectro", "model_card") for path in (source / package).rglob("*.*")]
        assert {path.relative_to(source).as_posix() for path in own} <= set(wheel.namelist())
        about = "".join(
            wheel.read(name).decode() for name in wheel.namelist() if name.endswith(("entry_points.txt", "METADATA"))
        )
    assert "spectro = spectro.cli:main" in about
    assert "Requires-Dist: torch==2.13.0" in about


def test_predicted_events_can_be_imported_as_suggestions(trained, corpus, tmp_path):
    more = shutil.copytree(corpus, tmp_path / "more", ignore=lambda folder, names: sorted(names)[4:])
    run("predict", trained.folder, more, "--events", "--format", "raven", "--out", tmp_path / "events")
    run("create", tmp_path / "new", more, "--classes", "low,high", "--encoder", "builtin", "--limit", 3)
    assert run("add", tmp_path / "new", more).startswith("1 new")
    assert run("import", tmp_path / "new", tmp_path / "events").startswith("4 clips")
    assert run("exclude", tmp_path / "new", "file", "00_high_005.wav").startswith("1 clips")
    run("export", tmp_path / "new", tmp_path / "out.csv")
    table = pd.read_csv(tmp_path / "out.csv").query("status == 'ok'")
    assert table[["label", "label_source"]].values.tolist() == [[truth(file), "model"] for file in table.file]
    assert run("flags", tmp_path / "new").startswith("clip_id,file,silent")
