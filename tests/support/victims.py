"""Work for child processes. Each says through its pipe what has been acknowledged."""

import os
import resource
import signal
import time

import psutil
import torch._dynamo  # The first optimiser imports it, which takes seconds.
import xlsxwriter  # noqa: F401

import spectro
import spectro.report.metrics
import spectro.workflows.embedding_run
import spectro.workflows.packing
import spectro.workflows.training
from spectro.audio.spectrogram import Spectrogram, SpectrogramSettings
from tests.support.sounds import QUICK, truth

Spectrogram(SpectrogramSettings(16_000, 512, 400, 160, 64))  # Imports librosa.
torch.set_num_threads(1)


def label(pipe, folder, reviewer="", count=10**6):
    project = spectro.open(folder)
    clips = project.table().query("label_source != 'human'").sample(frac=1, random_state=len(reviewer))[:count]
    pipe.send("ready")
    for clip, file in clips[["clip_id", "file"]].values:
        project.label(clip, truth(file), reviewer=reviewer)
        pipe.send(clip)
        project.next_clip(reviewer=reviewer)


def embed(pipe, folder):
    pipe.send("ready")
    spectro.open(folder).embed()


def train(pipe, folder, recipe):
    """Ready just before it saves, since until then it writes nothing."""
    save = spectro.Model.save
    spectro.Model.save = lambda model, target: pipe.send("ready") or save(model, target)
    spectro.open(folder).train(recipe)


def export(pipe, folder, out):
    project = spectro.open(folder)
    project.table()
    pipe.send("ready")
    for _ in range(50):
        for name in ("labels.csv", "labels.xlsx", "labels.parquet"):
            project.export(out / name)
        project.pack(out / "all.zip")


def on_a_full_disk(pipe, folder, out, recipe):
    """No file can grow past 512 bytes, which is how writes fail on a full disk. Then there is room again."""
    project = spectro.open(folder)
    clip = project.next_clip()
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (512, limits[1]))
    for call in (
        lambda: project.label(clip, "low"),
        lambda: project.export(out / "labels.csv"),
        lambda: project.train(recipe),
        lambda: project.pack(out / "all.zip"),
        lambda: spectro.create(out / "new", clip.path.parent, classes=["a", "b"], **QUICK),
        lambda: spectro.open(out / "unembedded").embed(),
    ):
        pipe.send(_outcome(call))
    resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    project.label(clip, truth(clip.file))


def as_nobody(pipe, source, folder):
    """Root may write anywhere, so it first becomes someone who may not."""
    spectro.create(folder.parent / "warm", source, classes=["low", "high"], **QUICK).next_clip()
    if os.geteuid() == 0:
        os.seteuid(65534)
    pipe.send(_outcome(lambda: spectro.create(source / "project", source, classes=["low", "high"], **QUICK)))
    project = spectro.create(folder, source, classes=["low", "high"], **QUICK)
    project.label(clip := project.next_clip(), truth(clip.file))
    pipe.send(project.status().answered)


def with_little_memory(pipe, folder, source, options):
    room = psutil.Process().memory_info().vms + 2**30
    resource.setrlimit(resource.RLIMIT_AS, (room, room))
    start = time.process_time()
    pipe.send(_outcome(lambda: spectro.create(folder, source, **QUICK, **options)))
    pipe.send(time.process_time() - start)


def _outcome(call):
    try:
        call()
    except spectro.SpectroError as error:
        return str(error)
    return "It worked."
