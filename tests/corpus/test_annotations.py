import numpy as np
import pandas as pd
import pytest

from spectro.corpus.annotation_writers import FORMATS
from spectro.errors import ProjectError, SourceError
from tests.support.sounds import beep, tone, write

RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\t"
SHORT_GRID = (
    'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n6\n<exists>\n2\n"IntervalTier"\n"words"\n0\n6\n4\n'
    '0\n1\n""\n1\n2\n"ðə ""x"""\n2\n3.5\n"two\nlines"\n3.5\n6\n""\n"TextTier"\n"tones"\n0\n6\n2\n2\n"H*"\n4\n"L%"\n'
)


@pytest.fixture
def folder(tmp_path):
    for seed, name in enumerate(("song.wav", "dawn.flac")):
        write(tmp_path / "in" / name, beep(500, seed, seconds=6))
    return tmp_path / "in"


def clips(project):
    table = project.table().query("status == 'ok'").sort_values(["file", "start_s", "duration_s"])
    return table[["file", "start_s", "duration_s", "label"]].values.tolist()


@pytest.fixture
def opened(make, folder):
    def project(name, text, encoding="utf-8", **options):
        (folder / name).write_bytes(text.encode(encoding))
        return make(folder / name, **options)

    return project


@pytest.mark.parametrize("column", ["Species", "species", "Annotation"])
def test_raven_gives_one_clip_for_each_selection(opened, column):
    rows = [
        f"{n}\t{view} 1\t1\t{n}\t{n + 0.5}\t0\t99\t{'ab'[n - 1]}"
        for n in (1, 2)
        for view in ("Waveform", "Spectrogram")
    ]
    project = opened("song.Table.1.selections.txt", "\n".join([RAVEN + column, *rows]))
    assert clips(project) == [["song.wav", 1, 0.5, "a"], ["song.wav", 2, 0.5, "b"]]


def test_raven_over_several_files_uses_the_offset_in_each(opened):
    text = (
        RAVEN
        + "Begin File\tFile Offset (s)\tSpecies\n1\tS\t1\t1\t2\t0\t9\tdawn.flac\t1\ta\n"
        + "2\tS\t1\t8\t8.5\t0\t9\tsong.wav\t2\tb"
    )
    assert clips(opened("all.txt", text)) == [["dawn.flac", 1, 1, "a"], ["song.wav", 2, 0.5, "b"]]
    with pytest.raises(SourceError, match="no File Offset"):
        opened("all.txt", text.replace("File Offset (s)", "Other"))


def test_an_empty_raven_table_keeps_its_recording_and_gaps_give_background(make, folder):
    (folder / "dawn.Table.1.selections.txt").write_text(RAVEN + "Species\n")
    (folder / "song.txt").write_text("1\t2\tcall\n3\t4\tcall\n")
    assert ["dawn.flac", 0, 6] in [row[:3] for row in clips(make(folder, annotations=True, classes=["call", "none"]))]
    table = make(folder, annotations=True, background="none").table()
    quiet = table.query("label == 'none'")
    assert quiet.file.value_counts().to_dict() == {"dawn.flac": 3, "song.wav": 3}
    assert set(quiet.query("file == 'song.wav'").start_s) <= {0, 2, 4, 5}


def test_audacity_frequency_lines_and_point_labels(opened):
    text = '0,5\t1,25\t"a", b\n\\\t100\t200\n3.0\t3.0\tpoint\n\\\t5\t5\n9\t10\tpoint\n'
    project = opened("song.txt", text)
    assert clips(project) == [["song.wav", 0.5, 0.75, '"a", b'], ["song.wav", 2.75, 0.5, "point"]]
    assert "past the end of its recording (6 s) (song.txt, label 3)" in project.problems()[0][1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_textgrid_is_read_as_praat_means_it(opened, encoding):
    assert clips(opened("song.TextGrid", SHORT_GRID, encoding)) == [
        ["song.wav", 1, 1, 'ðə "x"'],
        ["song.wav", 2, 1.5, "two\nlines"],
    ]
    assert opened("song.TextGrid", SHORT_GRID, encoding, tier="tones").classes == ["H*", "L%"]
    with pytest.raises(SourceError, match=r"no tier 'phones'.*words, tones"):
        opened("song.TextGrid", SHORT_GRID, encoding, tier="phones")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "r.csv",
            "Start (s),End (s),Common name,Confidence,File\n0,3,Wren,0.2,C:/x\\song.wav\n0,3,Owl,0.8,C:/x\\song.wav\n",
        ),
        ("song.BirdNET.results.txt", "0\t3.0\tT. troglodytes, Wren\t0.2\n0\t3.0\tStrix aluco, Owl\t0.8\n"),
    ],
)
def test_birdnets_results_are_suggestions_and_never_peoples_labels(opened, name, text):
    project = opened(name, text, labels="known")
    assert project.table()[["label", "label_source"]].values.tolist() == [["Owl", "model"]]
    assert project.next_clip().suggestion == "Owl"


@pytest.mark.parametrize("name", ["song.TextGrid", "song.eaf"])
def test_a_damaged_annotation_file_is_named(opened, name):
    with pytest.raises(SourceError, match=name):
        opened(name, "nothing of the kind")


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_survives_a_round_trip(opened, make, folder, tmp_path, form):
    text = (
        'file,start,end,label\nsong.wav,0.25,1.5,pʰ\nsong.wav,1,2,"say ""x"""\nsong.wav,2,3,007\ndawn.flac,4,5.125,pʰ\n'
    )
    project = opened("t.csv", text)
    project.export(tmp_path / "out", format=form)
    assert clips(make(tmp_path / "out", audio_folder=folder)) == clips(project)
    with pytest.raises(ProjectError, match="new or empty folder"):
        project.export(folder, format=form)


def test_a_folder_for_each_class_opens_with_the_same_sounds(opened, make, tmp_path):
    opened("t.csv", "file,start,end,label\nsong.wav,0,1,a/b\nsong.wav,1,3,S\ndawn.flac,0,3,s\n").export(
        tmp_path / "out", format="folders"
    )
    table = make(tmp_path / "out", label_from="folder").table()
    assert sorted(table.duration_s) == [1, 2, 3]
    assert len({name.casefold() for name in table.label}) == 3


def test_sounds_are_detected_across_blocks_and_noise_gives_none(make, tmp_path):
    starts = np.arange(0.5, 99, 3.3)
    samples = np.concatenate([beep(2000, seed, seconds=3.3, at_s=0.5) for seed in range(30)])
    write(tmp_path / "in/calls.wav", samples)
    write(tmp_path / "in/noise.wav", np.random.default_rng(0).normal(0, 0.01, 16_000 * 60))
    project = make(tmp_path / "in", classes=["a", "b"], detect=True)
    table = project.table().query("status == 'ok'")
    np.testing.assert_allclose(table.start_s + table.duration_s / 2, starts + 0.075, atol=0.04)
    assert project.problems() == [("noise.wav", "no sound was detected in it")]
    assert len(make(tmp_path / "in/calls.wav", classes=["a", "b"], detect=True, gap_s=4).table()) == 1


def test_sustained_sounds_stay_whole_and_a_run_of_faint_syllables_is_parted(make, tmp_path):
    random, gap = np.random.default_rng(0), np.zeros(8000)
    calls = [
        tone(2000, seconds, level=0.05) * (1 + 0.3 * tone(7, seconds, level=1)) for seconds in (0.1, 0.3, 0.7, 1.5)
    ]
    syllable = tone(2000, 0.1, level=0.02) * np.hanning(1600) ** 0.5
    for name, sounds in (("calls", calls * 3), ("song", [syllable] * 10 + [np.tile(syllable, 4)])):
        samples = np.concatenate([part for sound in sounds for part in (gap, sound)] + [gap])
        write(tmp_path / f"in/{name}.wav", samples + random.normal(0, 0.01, len(samples)))
    counts = make(tmp_path / "in", classes=["a", "b"], detect=True).table().file.value_counts()
    assert counts.to_dict() == {"calls.wav": 12, "song.wav": 14}


def test_every_real_annotation_file_opens(real_data, make, tmp_path):
    silence = write(tmp_path / "long.flac", np.zeros(4 * 3600 * 100), 100)
    counts = {}
    for kind in ("audacity", "birdnet", "elan", "raven", "tables", "textgrid"):
        for path in (path for path in (real_data / "formats" / kind).iterdir() if path.suffix != ".wav"):
            try:
                project = make(path, audio_folder=silence, classes=["a", "b"], labels="ignore", window_s=600)
                counts[path.name] = (project.table().status == "ok").sum()
            except SourceError as error:
                counts[path.name] = str(error)
    assert {name: count for name, count in counts.items() if isinstance(count, str) or not count} == {}
    assert (counts["Recording_1_Segment_02.Table.1.selections.txt"], counts["spinetail.txt"]) == (6, 18)
    assert len({count for name, count in counts.items() if name.startswith("the_north")}) == 1
    mary = make(real_data / "formats/textgrid/mary.TextGrid", tier="word").table()
    pd.testing.assert_series_equal(mary.label, pd.Series(["mary", "rolled", "the", "barrel"], name="label"))
