import librosa
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from spectro.audio.activity import find_activity
from spectro.audio.band import choose_speed
from spectro.audio.decode import Sound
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
