import csv
import json

import pandas as pd
import pytest
import python_calamine
from hypothesis import given
from hypothesis import strategies as st

from spectro.corpus.columns import shield, unshield
from spectro.corpus.times import TimeReader
from spectro.errors import SourceError
from tests.support.sounds import beep, review, write

CLEAN = "file,start_s,duration_s,label,speaker\na.wav,0.5,1.25,café,01\n"
CLEAN += "sub/b.wav,1,0.5,NA,Zoë Müller\nsub/b.wav,2,0.5,,03\n"
SAVED = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".5", ",5").replace(".25", ",25").encode(),
    "tabs in UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "byte-order mark and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "NULs and wide digits": CLEAN.replace("café", "café\0").replace("1.25", "１．２５").encode(),
    "Windows code page": CLEAN.encode("cp1252"),
    "other spellings": CLEAN.replace("file,start_s,duration_s,label", " File Name ,Start (s),DURATION,Class").encode(),
    "title and empty rows": ("Recordings of May\n\n" + CLEAN.replace("\n", "\n,,,,\n")).encode(),
    "Windows paths": CLEAN.replace("sub/b", r"C:\Users\x\sub\B").replace("a.wav", r"D:\a.wav").encode(),
    "no suffixes or folders": CLEAN.replace("sub/", "").replace(".wav", "").encode(),
    "clock times and ends": CLEAN.replace("duration_s", "end")
    .replace("1.25", "0:01.75")
    .replace("1,0.5", "1,1.5")
    .replace("2,0.5", "2,2.5")
    .encode(),
}
ODD_NAMES = ["007", "NA", "None", "1", "pʰ", "=x", "<b>", "'=y", "-", "a,b"]


@pytest.fixture
def table_of(make, tmp_path):
    for name in ("a.wav", "sub/b.wav"):
        write(tmp_path / "in" / name, beep(500, len(name), seconds=3))

    def opened(content, name="t.csv", **options):
        (tmp_path / "in" / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return make(tmp_path / "in" / name, **options)

    return opened


def rows(project):
    return project.table().query("label_source != 'model'").drop(columns=["predicted", "confidence"]).values.tolist()


def test_a_table_gives_clips_labels_and_fields(table_of):
    first, second = rows(table_of(CLEAN))
    assert first[1:] == ["a.wav", 0.5, 1.25, "01", "ok", "café", "imported"]
    assert second[1:] == ["sub/b.wav", 1.0, 0.5, "Zoë Müller", "ok", "NA", "imported"]


@pytest.mark.parametrize("way", SAVED)
def test_a_table_as_people_save_it_gives_the_same_project(table_of, way):
    assert rows(table_of(SAVED[way])) == rows(table_of(CLEAN))


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "jsonl"])
def test_other_formats_give_the_same_project(table_of, tmp_path, suffix):
    expected = rows(table_of(CLEAN))
    frame = pd.read_csv(tmp_path / "in/t.csv", dtype={"speaker": str}, keep_default_na=False)
    path = tmp_path / f"t.{suffix}"
    if suffix == "jsonl":
        path.write_text("\n".join(map(json.dumps, frame.to_dict("records"))))
    elif suffix == "xlsx":
        frame.to_excel(path, index=False, startrow=2)
    else:
        frame.to_parquet(path)
    assert rows(table_of(path.read_bytes(), path.name)) == expected


def test_rows_that_cannot_be_clips_are_listed_with_their_row(table_of):
    causes = [
        cause
        for _, cause in table_of(CLEAN + "gone.wav,0,1,NA,\na.wav,9,1,NA,\na.wav,soon,1,NA,\na.wav,,2,NA,").problems()
    ]
    for cause, expected in zip(
        causes, ["not found (t.csv, row 5)", "past the end", "'soon'", "start_s is empty"], strict=True
    ):
        assert expected in cause


def test_a_name_that_fits_two_files_or_another_folder_is_not_guessed(table_of, tmp_path):
    write(tmp_path / "in/other/b.wav", beep(900, 0))
    write(tmp_path / "in/other/c.wav", beep(900, 1))
    causes = dict(table_of("file,label\na.wav,x\nb.wav,y\nsub/c.wav,y").problems())
    assert "several files fit" in causes["b.wav"]
    assert "not found" in causes["sub/c.wav"]


def test_a_clip_under_two_labels_is_reported_and_gets_neither(table_of, caplog):
    table = table_of("file,label\na.wav,x\na.wav,y\nsub/b.wav,x").table()
    assert table.label_source.tolist() == ["model", "imported"]
    assert "two different labels" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("sound name,kind\na.wav,x", "no column called 'file'.*sound name, kind"),
        ("", "It is empty"),
        ("file,label\nx.wav,a\ny.wav,b", "None of the 2 clips.*x.wav"),
        ("file,label,label\na.wav,a,b", "two columns called 'label'"),
        ("file,label\na.wav,x\na.wav,y\na.wav,z,z", "row 4"),
    ],
)
def test_a_table_that_cannot_be_used_says_why(table_of, content, message):
    with pytest.raises(SourceError, match=message):
        table_of(content)


def test_columns_can_be_named(table_of):
    assert table_of("take,kind\na.wav,x\nb.wav,y", columns={"file": "take", "label": "kind"}).classes == ["x", "y"]


def test_labels_outside_the_named_classes_are_refused(table_of):
    with pytest.raises(SourceError, match="not among the classes: NA"):
        table_of(CLEAN, classes=["café", "tea"])


@pytest.mark.parametrize(
    ("texts", "seconds"),
    [
        (["1,234", "0,5"], 1.234),
        (["1,234", "0.5"], 1234),
        (["1.234", "2"], 1.234),
        (["1.234,5"], 1234.5),
        (["1:02:03,5"], 3723.5),
        (["2 s"], 2),
    ],
)
def test_the_whole_table_decides_what_a_mark_means(texts, seconds):
    assert TimeReader(texts).seconds(texts[0]) == seconds


def test_a_time_that_stays_ambiguous_is_not_guessed():
    with pytest.raises(ValueError, match="decimal comma or a thousands"):
        TimeReader(["1,234", "2"]).seconds("1,234")


@given(st.text("'=+-@1a.", max_size=6))
def test_shielded_text_comes_back_unchanged_and_is_no_formula(text):
    assert unshield(shield(text)) == text
    assert not shield(text).startswith(("=", "@"))


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet"])
def test_odd_class_names_stay_text_through_export_and_import(make, corpus, tmp_path, suffix):
    project = make(corpus, classes=ODD_NAMES, limit=len(ODD_NAMES))
    for clip_id, name in zip(project.table().clip_id, ODD_NAMES, strict=True):
        project.label(clip_id, name)
    project.export(path := tmp_path / f"out.{suffix}")
    assert make(path, audio_folder=corpus).table().label.tolist() == ODD_NAMES
    if suffix == "csv":
        assert not any(cell.startswith("=") for row in csv.reader(path.open(encoding="utf-8-sig")) for cell in row)
    if suffix == "xlsx":
        assert any(
            "=x" in row for row in python_calamine.CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python()
        )


def test_an_export_opens_as_the_same_work_and_the_models_labels_stay_the_models(make, project, corpus, tmp_path):
    review(project, 12)
    project.mark_broken(project.next_clip())
    project.export(tmp_path / "out.csv")
    before, after = project.table(), make(tmp_path / "out.csv", audio_folder=corpus).table()
    same = ["clip_id", "file", "start_s", "duration_s", "speaker", "take", "status", "label"]
    pd.testing.assert_frame_equal(after[same], before[same])
    assert after.label_source.equals(before.label_source.replace("human", "imported"))
