import numpy as np
import pytest

from spectro.audio.decode import AUDIO_SUFFIXES, probe, read
from spectro.audio.span import Span
from spectro.errors import AudioError
from tests.support.sounds import RATE, beep, encode, pitch_of, tone, write


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
def test_every_wav_depth_keeps_its_pitch_and_level(tmp_path, subtype):
    sound = read(Span(write(tmp_path / "a.WAV", tone(440), subtype=subtype)))
    assert pitch_of(sound.samples, sound.rate) == 440
    assert sound.samples.max() == pytest.approx(0.3, abs=0.01)


@pytest.mark.parametrize(
    ("suffix", "codec"), [("mp3", "libmp3lame"), ("m4a", "aac"), ("webm", "libopus"), ("wma", "wmav2")]
)
def test_compressed_formats_open(tmp_path, suffix, codec):
    path = encode(tmp_path / f"a.{suffix}", tone(440, 2, 48_000), 48_000, codec)
    assert probe(path).duration_s == pytest.approx(2, abs=0.08)
    assert pitch_of(read(Span(path)).at(RATE), RATE) == pytest.approx(440, abs=1)


@pytest.mark.parametrize(("suffix", "codec"), [("mp3", "libmp3lame"), ("m4a", "aac"), ("flac", "flac")])
def test_a_clip_far_into_a_recording_is_that_part_of_the_whole(tmp_path, suffix, codec):
    sweep = (0.3 * np.sin(np.cumsum(np.linspace(0.02, 0.9, 150 * RATE)))).astype(np.float32)
    path = encode(tmp_path / f"long.{suffix}", sweep, RATE, codec)
    whole = read(Span(path)).samples[: 150 * RATE]
    for start_s in (140.25, 3.5, 149.5, 70, 0.25):
        part = read(Span(path, start_s, 0.5)).samples
        np.testing.assert_allclose(part, whole[int(start_s * RATE) :][: RATE // 2], atol=0.01)
    read(Span(path, 149, 5))  # To the end, and then back.
    np.testing.assert_allclose(read(Span(path, 70, 0.5)).samples, whole[70 * RATE :][: RATE // 2], atol=0.01)


@pytest.mark.parametrize("claimed", [0, 0xFFFFFFFF, 10**7])
def test_a_wav_with_a_wrong_length_has_its_true_one(tmp_path, claimed):
    data = bytearray(write(tmp_path / "a.wav", tone(440, 1)).read_bytes())
    data[4:8] = data[40:44] = claimed.to_bytes(4, "little")
    (path := tmp_path / "b.wav").write_bytes(data)
    assert probe(path).duration_s == 1
    assert read(Span(path, 0.5, 0.5)).duration_s == 0.5


def test_a_flac_that_breaks_off_gives_what_is_there(tmp_path):
    data = write(tmp_path / "a.flac", beep(500, 0, seconds=4)).read_bytes()
    (path := tmp_path / "b.flac").write_bytes(data[: len(data) // 2])
    length_s = probe(path).duration_s
    assert 1.4 < length_s < 2.4
    assert read(Span(path, 0, length_s)).duration_s == length_s


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "0 bytes"), (b"some notes\n" * 40, "not audio"), (None, "cannot be opened")]
)
def test_what_is_not_audio_is_refused_with_its_name_and_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "odd.wav").write_bytes(content)
    with pytest.raises(AudioError, match=rf"odd\.wav.*{cause}"):
        probe(tmp_path / "odd.wav")


def test_a_playlist_cannot_pull_in_another_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "private.wav", tone(440))
    (tmp_path / "list.mp3").write_text("ffconcat version 1.0\nfile private.wav\n")
    with pytest.raises(AudioError):
        probe(tmp_path / "list.mp3")


@pytest.mark.parametrize("other", ["silence", "trigger", "opposite phase"])
def test_the_channel_with_the_sound_is_heard(tmp_path, other):
    sound = beep(500, 0)
    second = {"silence": 0 * sound, "trigger": 0.9 * (np.arange(len(sound)) % 3000 < 200), "opposite phase": -sound}[
        other
    ]
    path = write(tmp_path / "a.wav", np.stack([second, sound], axis=1), subtype="FLOAT")
    np.testing.assert_allclose(np.abs(read(Span(path)).samples), np.abs(sound), atol=1e-6)
    np.testing.assert_allclose(read(Span(path), channel=1).samples, second, atol=1e-6)


def test_real_recorders_files_open_unless_they_are_empty(real_data):
    refused = []
    for path in (path for path in (real_data / "formats").rglob("*") if path.suffix.lower() in AUDIO_SUFFIXES):
        try:
            assert read(Span(path)).duration_s == pytest.approx(probe(path).duration_s)
        except AudioError:
            refused.append(path.name)
        if path.parent.name == "codecs":
            sound = read(Span(path), channel=1)
            assert pitch_of(sound.samples, sound.rate) == pytest.approx(600, abs=2), path
    assert refused == ["empty_2c.wav"]
