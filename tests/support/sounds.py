"""Sounds and corpora that the tests make for themselves."""

import av
import numpy as np
import soundfile

RATE = 16_000
PITCHES = {"low": 500, "high": 4000}
QUICK = {"encoder": "builtin", "speed": 1.0}


def tone(hertz, seconds=0.5, rate=RATE, level=0.3):
    return (level * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)).astype(np.float32)


def beep(hertz, seed, *, seconds=0.6, at_s=None, rate=RATE):
    """150 ms near `hertz`, somewhere in faint noise."""
    random = np.random.default_rng(seed)
    samples = random.normal(0, 0.004, round(seconds * rate)).astype(np.float32)
    sound = tone(hertz * random.uniform(0.9, 1.1), 0.15, rate)
    start = round((random.uniform(0.05, seconds - 0.2) if at_s is None else at_s) * rate)
    samples[start : start + len(sound)] += sound * np.hanning(len(sound))
    return samples


def write(path, samples, rate=RATE, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, **options)
    return path


def encode(path, samples, rate, codec, **options):
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, rate=rate, layout="mono", bit_rate=96_000)
        frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
        frame.sample_rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def beeps(folder, count):
    """Files called <speaker>_<class>_<number>.wav, by five speakers."""
    for number in range(count):
        name = list(PITCHES)[number % 2]
        write(folder / f"{number % 5:02d}_{name}_{number:03d}.wav", beep(PITCHES[name], number))
    return folder


def truth(file):
    return str(file).split("_")[-2]


def review(project, count, **options):
    """Label up to `count` clips rightly, and return them."""
    clips = []
    while len(clips) < count and (clip := project.next_clip(**options)):
        project.label(clip, truth(clip.file), reviewer=options.get("reviewer", ""))
        clips.append(clip)
    return clips


def pitch_of(samples, rate):
    return np.abs(np.fft.rfft(samples)).argmax() * rate / len(samples)
