"""Any source to a listing."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from spectro.audio.decode import AUDIO_SUFFIXES
from spectro.corpus.annotations import ANNOTATION_SUFFIXES, read_annotations
from spectro.corpus.archives import unzip
from spectro.corpus.bundles import read_bundle, read_described
from spectro.corpus.demo import Demo, write_demo
from spectro.corpus.folders import Finder, entry_at, is_litter, walk
from spectro.corpus.listing import Listing, OnHub, Progress, SourceOptions
from spectro.errors import SourceError
from spectro.files import as_path
from spectro.hub_access import is_repo_id

if TYPE_CHECKING:
    import datasets

Source: TypeAlias = (
    "str | os.PathLike[str] | Sequence[str | Path] | Demo | OnHub | datasets.Dataset | datasets.DatasetDict"
)

_HUB_PAGE = "https://huggingface.co/datasets/"


def name_of(source: Path) -> str:
    """A name for a source's project. `finch/audio` gives `finch`."""
    generic = source.stem.lower() in ("audio", "data", "labels", "metadata", "wav", "wavs", "clips")
    return source.parent.name if generic else source.stem


def browse(folder: Path) -> list[tuple[str, str]]:
    """(what to show, path) for the parent, the subfolders, and the tables and zips in a folder."""
    inside = sorted(
        (path for path in folder.iterdir() if not is_litter(path.name)), key=lambda path: path.name.casefold()
    )
    folders = [(f"{path.name}/", str(path)) for path in inside if os.path.isdir(path)]
    files = [(path.name, str(path)) for path in inside if path.suffix.lower() in (*ANNOTATION_SUFFIXES, ".zip")]
    return [(".. (up one folder)", str(folder.parent)), *folders[:1000], *files[:1000]]


def hub_repo(source: Source) -> str | None:
    """The Hub dataset that a source names, if it names one. A path that exists wins."""
    if isinstance(source, OnHub):
        return source.repo
    return repo_in(source) if isinstance(source, str) and not os.path.exists(as_path(source)) else None


def repo_in(text: str) -> str | None:
    """A dataset's id, from itself or from the address of its page."""
    repo = text.strip().removeprefix(_HUB_PAGE)
    return (
        repo
        if is_repo_id(repo) and Path(repo).suffix.lower() not in (*ANNOTATION_SUFFIXES, *AUDIO_SUFFIXES, ".zip")
        else None
    )


def read_source(source: Source, options: SourceOptions, staging: Path, progress: Progress) -> Listing:
    """Audio that has no lasting place of its own is put in `staging`, which is then the listing's root."""
    if isinstance(source, Demo):
        return write_demo(staging)
    if repo := hub_repo(source):
        from spectro.corpus.hub_datasets import read_hub_dataset

        return read_hub_dataset(repo, options, staging, progress)
    if isinstance(source, str | os.PathLike):
        if not os.fspath(source).strip():
            raise SourceError("Name a folder, a table, a zip or a Hub dataset.")
        return _read_path(as_path(source), options, staging, progress)
    if isinstance(source, list | tuple):
        _copy_files([Path(file) for file in source], staging)
        return read_bundle(staging, options)
    from spectro.corpus.dataset_rows import Split, read_splits

    splits = source if isinstance(source, dict) else {options.split or "train": source}
    if not all(isinstance(split, Split) for split in splits.values()):
        raise SourceError(f"A source is a path, a Hub dataset id or a datasets.Dataset, not a {type(source).__name__}.")
    return read_splits(splits, options, staging, progress, origin={"kind": "dataset"})


def _read_path(path: Path, options: SourceOptions, staging: Path, progress: Progress) -> Listing:
    suffix = path.suffix.lower()
    if not os.path.exists(path):
        raise SourceError(f"{path} does not exist. Name a folder, a table, a zip, or a Hub dataset as user/name.")
    if path.is_dir() and (options.annotations or options.audio_folder):
        return _without_parents(
            read_described(path, options, Finder(options.audio_folder or path, confined=False), kind="table")
        )
    if path.is_dir():
        if (recordings := walk(path)) or not walk(path, [".parquet"]):
            return Listing(path, [entry_at(location) for location in recordings], {"kind": "folder"})
        return _read_parquet_dataset(path, options, staging, progress)
    if suffix in AUDIO_SUFFIXES:
        return Listing(path.parent, [entry_at(path.name)], {"kind": "folder"})
    if suffix == ".zip":
        unzip(path, staging)
        return read_bundle(staging, options)
    if suffix == ".parquet" and _holds_audio(path):
        return _read_parquet_dataset(path, options, staging, progress)
    if suffix not in ANNOTATION_SUFFIXES:
        raise SourceError(
            f"{path.name} is not a recording, a zip, a table or an annotation file ({', '.join(ANNOTATION_SUFFIXES)})."
        )
    finder, notes = Finder(options.audio_folder or path.parent, confined=False), list[str]()
    entries = read_annotations(path, options, finder, notes)
    return _without_parents(Listing(finder.root, entries, {"kind": "table"}, notes=notes))


def _without_parents(listing: Listing) -> Listing:
    """A name in a table or on the Hub must not give away the folders above the recordings."""
    if outside := [entry for entry in listing.entries if os.path.isabs(entry.file)]:
        common = os.path.commonpath([os.path.dirname(entry.file) for entry in outside])
        for entry in outside:
            entry.file = Path(entry.file).relative_to(common).as_posix()
    return listing


def _holds_audio(path: Path) -> bool:
    import pyarrow.parquet

    try:
        return any(pyarrow.types.is_struct(kind) for kind in pyarrow.parquet.read_schema(path).types)
    except ValueError as error:
        raise SourceError(f"{path.name} is not a whole parquet file. Make or download it again.") from error


def _read_parquet_dataset(path: Path, options: SourceOptions, staging: Path, progress: Progress) -> Listing:
    import glob

    import datasets

    from spectro.corpus.dataset_rows import read_splits

    try:
        if path.is_dir():
            splits = datasets.load_dataset(str(path), options.subset, streaming=True)
        else:
            splits = datasets.load_dataset("parquet", data_files=glob.escape(str(path)), streaming=True)
        return read_splits(splits, options, staging, progress, origin={"kind": "parquet"})
    except (ValueError, FileNotFoundError) as error:
        raise SourceError(f"{path.name} cannot be loaded as a dataset: {error}") from error


def _copy_files(files: list[Path], into: Path) -> None:
    for number, file in enumerate(files, 1):
        if not file.is_file():
            raise SourceError(f"{file} is not a file.")
        target = into / str(number) / file.name if (into / file.name).exists() else into / file.name
        target.parent.mkdir(exist_ok=True)
        shutil.copyfile(file, target)
