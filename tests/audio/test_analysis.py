import librosa
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from spectro.audio.activity import Activity, find_activity
from spectro.audio.band import choose_speed
from spectro.audio.decode import Sound
from spectro.audio.lulls import without_lulls
from spectro.audio.pitch import pitch_track
from spectro.audio.spectrogram import Spectrogram, SpectrogramSettings
from spectro.audio.windows import window_starts
from tests.support.sounds import RATE, beep, tone


def test_the_mel_spectrogram_is_librosas():
    samples = beep(1000, 0)
    ours = Spectrogram(SpectrogramSettings(RATE, 512, 400, 160, 64))
    power = librosa.feature.melspectrogram(y=samples, sr=RATE, n_fft=512, win_length=400, hop_length=160, n_mels=64)
    np.testing.assert_allclose(ours(torch.from_numpy(samples)), librosa.power_to_db(power), atol=0.02)
    np.testing.assert_allclose(ours.frequencies_hz(), librosa.mel_frequencies(66, fmax=RATE / 2)[1:-1], rtol=0.04)


@given(st.floats(0.01, 500), st.floats(0.05, 20), st.floats(0.1, 1))
def test_windows_cover_a_length_and_stay_inside_it(length, size, share):
    starts = np.array(window_starts(length, size, size * share))
    assert starts[0] == pytest.approx(0, abs=1e-4)
    assert starts[-1] + size == pytest.approx(max(length, size))
    assert ((np.diff(starts) > 0) & (np.diff(starts) <= size * share * 1.0001)).all()


def test_a_sound_in_noise_is_found_with_its_onset():
    found = find_activity(beep(2000, 1, seconds=2, at_s=1.2))
    assert found.start < 1.2 * RATE < 1.35 * RATE < found.stop < found.start + 0.6 * RATE
    assert found.onset / RATE == pytest.approx(1.21, abs=0.02)


def test_a_faint_call_beside_a_loud_hum_is_kept():
    found = find_activity(tone(100, 2, level=0.8) + 0.2 * beep(5000, 1, seconds=2, at_s=0.7))
    assert found.start < 0.7 * RATE < 0.85 * RATE < found.stop


def test_a_long_pause_is_shortened_and_both_sounds_stay_whole():
    samples = np.concatenate([beep(2000, 1, seconds=2, at_s=0.3), beep(700, 2, seconds=2, at_s=1.2)])
    shorter, found = without_lulls(samples, before := find_activity(samples))
    assert found.stop - found.start < 0.8 * RATE < 3 * RATE < before.stop - before.start
    assert abs(found.onset - before.onset) < 0.005 * RATE
    for at_s in (0.3, 3.2):
        assert (
            samples[round(at_s * RATE) :][: round(0.15 * RATE)].tobytes() in shorter[found.start : found.stop].tobytes()
        )


def test_a_pause_inside_a_phrase_stays():
    samples = np.concatenate([beep(2000, 1, seconds=0.6, at_s=0.3), beep(700, 2, seconds=0.6, at_s=0.15)])
    assert len(without_lulls(samples, find_activity(samples))[0]) == len(samples)


def test_of_steady_noise_the_part_with_a_very_faint_call_is_kept():
    samples = np.random.default_rng(0).normal(size=8 * RATE).astype(np.float32)
    samples[(call := slice(5 * RATE, 5 * RATE + 3200))] += tone(3000, 0.2, level=0.6)
    shorter, found = without_lulls(samples, find_activity(samples))
    assert found.contrast_db < 9
    assert len(shorter) < 1.7 * RATE
    assert samples[call][800:-800].tobytes() in shorter.tobytes()


def test_cutting_a_hum_makes_no_click():
    samples = tone(53, 4) + 1e-4 * np.random.default_rng(0).normal(size=4 * RATE).astype(np.float32)
    rise_db = np.r_[np.full(50, 20), np.zeros(301), np.full(50, 20)]
    shorter, _ = without_lulls(samples, Activity(0, len(samples), 0, rise_db, 0))
    assert len(shorter) < 1.5 * RATE
    assert np.abs(np.diff(shorter)).max() < 2 * np.abs(np.diff(samples)).max()


def test_steady_noise_is_kept_whole():
    found = find_activity(np.random.default_rng(0).normal(size=2 * RATE).astype(np.float32))
    assert (found.start, found.stop) == (0, 2 * RATE)


@pytest.mark.parametrize(
    ("hertz", "rate", "speed"), [(45_000, 250_000, 1 / 8), (60, 2000, 8), (900, 8000, 1), (3000, 48_000, 1)]
)
def test_the_speed_brings_sounds_into_the_band(hertz, rate, speed):
    assert choose_speed(Sound(beep(hertz, seed, rate=rate), rate) for seed in range(6)) == speed


def test_brief_high_sounds_are_slowed():
    assert (
        choose_speed(Sound(tone(4000, 0.1, 32_000) * np.hanning(3200).astype("f"), 32_000) for _ in range(3)) == 1 / 4
    )


def test_pitch_is_found_where_there_is_a_voice():
    track = pitch_track(np.concatenate([tone(220), np.zeros(RATE // 2, np.float32)]), rate=RATE, hop_size=160)
    assert track[10:40] == pytest.approx(220, abs=2)
    assert not track[60:].any()
