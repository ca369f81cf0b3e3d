"""The fundamental frequency of a voice."""

import numpy as np

from spectro.arrays import Floats

LOWEST_HZ, HIGHEST_HZ = 60.0, 500.0


def pitch_track(samples: Floats, *, rate: int, hop_size: int) -> Floats:
    """F0 in Hz for each spectrogram frame, by YIN. It is 0 in frames that are quiet or have no steady pitch."""
    import librosa

    size = round(rate * 0.064)
    hertz = librosa.yin(samples, fmin=LOWEST_HZ, fmax=HIGHEST_HZ, sr=rate, frame_length=size, hop_length=hop_size)
    level = librosa.feature.rms(y=samples, frame_length=size, hop_length=hop_size)[0]
    steps = np.abs(np.diff(np.log(hertz), prepend=0, append=0))
    steady = np.minimum(steps[:-1], steps[1:]) < 0.06
    return np.where(steady & (level > 0.05 * level.max()), hertz, 0).astype(np.float32)
