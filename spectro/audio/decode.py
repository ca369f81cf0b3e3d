"""Recordings to samples. libsndfile reads the formats that it seeks in exactly, and FFmpeg the rest."""

import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
import soundfile
import soxr

from spectro.arrays import Floats
from spectro.audio.channels import to_mono
from spectro.audio.span import Span
from spectro.errors import AudioError

_LIBSNDFILE = frozenset(".wav .wave .bwf .w64 .rf64 .flac .aif .aiff .aifc .au .snd .sph .nist .ogg .oga".split())
AUDIO_SUFFIXES = _LIBSNDFILE | set(".mp3 .mp2 .m4a .mp4 .aac .opus .webm .weba .mka .wma .caf .3gp .amr .wv".split())

# A compressed frame depends on those before it, so decoding starts this much early.
_PREROLL_S = 0.5

# FFmpeg finds a place in an MP3 by reading up to it, and remembers the way while the file stays open.
_KEEP_OPEN_BYTES, _KEPT_OPEN = 2**20, 24
_kept_open: dict[tuple[Path, int, int], tuple[av.container.InputContainer, ExitStack]] = {}


_MOST_SAMPLES = 300_000_000


@dataclass(frozen=True)
class AudioInfo:
    duration_s: float
    rate: int
    channels: int


@dataclass(frozen=True)
class Sound:
    """Mono samples at their true level, where full scale is 1."""

    samples: Floats
    rate: int

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.rate

    def centred(self) -> "Sound":
        """Without the constant offset that some recorders add."""
        return Sound(self.samples - self.samples.mean(), self.rate)

    def at(self, rate: int, *, speed: float = 1.0) -> Floats:
        """The samples at `rate` when played `speed` times faster, which raises the pitch as much."""
        if self.rate * speed == rate:
            return self.samples
        return soxr.resample(self.samples, self.rate * speed, rate)

    def encode(self, container: str = "WAV", subtype: str = "PCM_16") -> bytes:
        """A file that holds these samples and no tags."""
        buffer = io.BytesIO()
        soundfile.write(buffer, self.samples, self.rate, format=container, subtype=subtype)
        return buffer.getvalue()

    def encode_losslessly(self) -> tuple[bytes, str]:
        """A file and its suffix: FLAC, unless the level or the rate is beyond it."""
        if np.abs(self.samples).max() <= 1 and self.rate <= 655_350:
            return self.encode("FLAC", "PCM_24"), ".flac"
        return self.encode("WAV", "FLOAT"), ".wav"


def probe(path: Path) -> AudioInfo:
    """The length that can really be decoded, whatever the header claims."""
    with _libsndfile(path) as file:
        if file is not None:
            file.seek(-1, soundfile.SEEK_END)
            if len(file.read(1)):
                return AudioInfo(file.frames / file.samplerate, file.samplerate, file.channels)
    frames = rate = channels = 0
    for _, frame in _ffmpeg_frames(path, 0.0):
        frames, rate, channels = frames + frame.samples, frame.sample_rate, frame.layout.nb_channels
    if not frames:
        raise AudioError(path, "it holds no samples")
    return AudioInfo(frames / rate, rate, channels)


def read(span: Span, *, channel: int | None = None) -> Sound:
    """Decode a span, and no more of its recording. `channel` counts from 1; None picks by `to_mono`."""
    frames, rate = _read_frames(span)
    if not len(frames):
        raise AudioError(span.path, f"it holds no samples after {span.start_s:g} s")
    if not np.isfinite(frames).all():
        frames = np.nan_to_num(frames, posinf=0.0, neginf=0.0)
    return Sound(to_mono(frames, channel), rate)


def _read_frames(span: Span) -> tuple[Floats, int]:
    with _libsndfile(span.path) as file:
        if file is not None:
            if span.start_s:
                file.seek(min(round(span.start_s * file.samplerate), file.frames))
            count = -1 if span.duration_s is None else round(span.duration_s * file.samplerate)
            _require_room(span, min(file.frames, count if count >= 0 else file.frames) * file.channels)
            return file.read(count, dtype="float32", always_2d=True), file.samplerate
    kept, rate, size, to_float = [], 0, 0, av.AudioResampler(format="fltp")
    for position, frame in _ffmpeg_frames(span.path, span.start_s):
        first = round(span.start_s * (rate := frame.sample_rate)) - position
        stop = frame.samples if span.duration_s is None else first + round(span.duration_s * rate)
        if stop <= 0:
            break
        if first < frame.samples:
            try:
                blocks = [np.asarray(own.to_ndarray(), np.float32).T for own in to_float.resample(frame)]
            except (av.FFmpegError, ValueError):  # The format changes in mid-stream.
                break
            kept += [block[max(first, 0) : stop] for block in blocks]
            _require_room(span, size := size + frame.samples * frame.layout.nb_channels)
    return (np.concatenate(kept) if kept else np.empty((0, 1), np.float32)), rate


def _require_room(span: Span, samples: int) -> None:
    if samples > _MOST_SAMPLES:
        raise AudioError(span.path, f"a clip of it has over {_MOST_SAMPLES:,} samples in all channels; cut it shorter")


@contextmanager
def _libsndfile(path: Path) -> Iterator[soundfile.SoundFile | None]:
    """The open file, or None if it is one for FFmpeg. A failure inside the block leaves it to FFmpeg too."""
    file = None
    if path.suffix.lower() in _LIBSNDFILE:
        with suppress(soundfile.SoundFileError, UnicodeError):
            file = soundfile.SoundFile(path)
    if file is None:
        yield None
        return
    with file, suppress(soundfile.SoundFileError):
        # An MP3 under another suffix has a guessed length; an unfinished header has none, or a huge one.
        yield file if file.format != "MP3" and 0 < file.frames < 2**48 else None


def _ffmpeg_frames(path: Path, start_s: float) -> Iterator[tuple[int, av.AudioFrame]]:
    """Each with the position of its first sample, from before `start_s` to the end of what decodes."""
    try:
        status = path.stat()
        key, seeks = (path, status.st_mtime_ns, status.st_size), start_s > _PREROLL_S
        kept = _kept_open.pop(key, None) if seeks else None
        container, closer = kept or _open_container(path)
    except OSError as error:
        raise AudioError(path, f"it cannot be opened ({error.strerror})") from error
    try:
        yield from _decode_stream(container, start_s)
    finally:
        if not (
            seeks and status.st_size > _KEEP_OPEN_BYTES and _kept_open.setdefault(key, (container, closer))[1] is closer
        ):
            closer.close()
        for oldest in list(_kept_open)[:-_KEPT_OPEN]:
            if dropped := _kept_open.pop(oldest, None):
                dropped[1].close()


def _open_container(path: Path) -> tuple[av.container.InputContainer, ExitStack]:
    with ExitStack() as closer:
        handle = closer.enter_context(path.open("rb"))
        if not handle.peek(1):
            raise AudioError(path, "the file is empty (0 bytes)")
        try:
            # No protocols: a playlist with an audio suffix must not make FFmpeg open other files or URLs.
            options = {"probesize": "32768", "protocol_whitelist": "none"}
            container = closer.enter_context(av.open(handle, "r", options=options, metadata_errors="ignore"))
        except (av.FFmpegError, OSError) as error:
            raise AudioError(path, "it is not audio, or its header is damaged") from error
        if not container.streams.audio:
            raise AudioError(path, "it has no sound track")
        return container, closer.pop_all()


def _decode_stream(container: av.container.InputContainer, start_s: float) -> Iterator[tuple[int, av.AudioFrame]]:
    stream = container.streams.audio[0]
    origin, tick_s = stream.start_time or 0, float(stream.time_base or 0)
    position: int | None = 0
    if start_s > _PREROLL_S and tick_s:
        with suppress(av.FFmpegError):
            container.seek(origin + int((start_s - _PREROLL_S) / tick_s), stream=stream)
            position = None
    with suppress(av.FFmpegError, ValueError):  # A file that breaks off ends here.
        for packet in container.demux(stream):
            with suppress(av.InvalidDataError):  # One damaged packet does not end it.
                for decoded in packet.decode():
                    if position is None:
                        position = round(((decoded.pts or 0) - origin) * tick_s * decoded.sample_rate)
                    yield position, decoded
                    position += decoded.samples
