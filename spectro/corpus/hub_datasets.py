"""Datasets on the Hub: what they hold, and fetching them."""

import re
import shutil
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

import datasets
import huggingface_hub
import yaml

from spectro import limits
from spectro.audio.decode import AUDIO_SUFFIXES
from spectro.corpus.annotations import ANNOTATION_SUFFIXES
from spectro.corpus.bundles import read_bundle
from spectro.corpus.dataset_rows import audio_columns, choose_splits, read_splits
from spectro.corpus.folders import is_litter
from spectro.corpus.listing import Listing, Progress, SourceOptions
from spectro.errors import SourceError
from spectro.hub_access import Token, hub_errors

_SPLIT_FOLDERS = ("train", "validation", "test")


@dataclass(frozen=True)
class HubDataset:
    """One subset of a dataset, known without downloading its audio."""

    origin: dict[str, str]
    files: dict[str, dict[str, int]]
    """Split, then file, to size in bytes. Loose files outside any split folder are under the split ""."""
    subset: str | None = None
    subsets: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    audio_columns: tuple[str, ...] = ()

    @property
    def splits(self) -> list[str]:
        return [name for name in self.files if name]

    def wanted(self, split: str | None, limit: int | None = None) -> dict[str, int]:
        """The files to download, with their sizes. With a limit, parquet files are read only in part."""
        names = ["", *choose_splits(self.splits, split, self.origin["repo"])]
        sizes = {file: size for name in names for file, size in self.files.get(name, {}).items()}
        if not self.subsets and limit:
            for file in sorted(file for file in sizes if _suffix(file) in AUDIO_SUFFIXES)[limit:]:
                del sizes[file]
        return sizes

    def describe_download(self, split: str | None, limit: int | None) -> str:
        sizes = self.wanted(split, limit)
        amount = limits.size(sum(sizes.values()))
        partly = " With the row limit, only the first part of it is read." if limit and self.subsets else ""
        files, licence = f"{len(sizes):,} file{'s' * (len(sizes) != 1)}", self.origin["license"] or "not stated"
        return f"The download is {amount}, in {files}.{partly} Licence: {licence}."


def inspect_dataset(repo: str, subset: str | None = None, *, token: Token = None) -> HubDataset:
    with _dataset_errors(repo):
        api = huggingface_hub.HfApi(token=token)
        info = api.dataset_info(repo)
        licence = (info.card_data and info.card_data.get("license")) or ""
        licence = licence if isinstance(licence, str) else ", ".join(licence)
        origin = {"kind": "hub", "repo": repo, "revision": info.sha or "main", "license": licence}
        tree = api.list_repo_tree(repo, repo_type="dataset", revision=info.sha, recursive=True)
        sizes = {item.path: item.size for item in tree if isinstance(item, huggingface_hub.RepoFile)}
        if not any(_suffix(file) in (".parquet", ".arrow") and "metadata" not in file for file in sizes):
            return HubDataset(origin, _loose_files(sizes))
        _require_own_files(api, repo, origin["revision"], sizes)
        subsets = datasets.get_dataset_config_names(repo, revision=info.sha, token=token)
        subset = subset or ("default" if "default" in subsets else subsets[0])
        if subset not in subsets:
            raise SourceError(f"{repo} has no subset {subset!r}. It has: {', '.join(subsets)}.")
        builder = datasets.load_dataset_builder(repo, subset, revision=info.sha, token=token)
        if builder.name not in ("parquet", "arrow"):  # Other builders follow the paths and addresses in a table.
            return HubDataset(origin, _loose_files(sizes))
        files = {
            str(split): {url: sizes.get(url.split("@", 1)[-1].split("/", 1)[-1], 0) for url in urls}
            for split, urls in builder.config.data_files.items()
        }
        features = builder.info.features or next(iter(builder.as_streaming_dataset().values())).features or {}
        return HubDataset(origin, files, subset, tuple(subsets), tuple(features), tuple(audio_columns(features)))


def read_hub_dataset(repo: str, options: SourceOptions, into: Path, progress: Progress) -> Listing:
    dataset = inspect_dataset(repo, options.subset, token=options.token)
    revision, size = dataset.origin["revision"], sum(dataset.wanted(options.split, options.limit).values())
    if size > limits.current.audio_bytes and not (dataset.subsets and options.limit):
        raise SourceError(
            f"{repo} holds {limits.size(size)}, and at most {limits.size(limits.current.audio_bytes)} can be taken. "
            "Choose a split, or set a row limit."
        )
    with _dataset_errors(repo):
        if dataset.subsets:
            splits = datasets.load_dataset(repo, dataset.subset, revision=revision, streaming=True, token=options.token)
            return read_splits(splits, options, into, progress, origin=dataset.origin)
        files = list(dataset.wanted(options.split, options.limit))

        def download(file: str) -> None:
            huggingface_hub.hf_hub_download(
                repo, file, repo_type="dataset", revision=revision, local_dir=into, token=options.token
            )

        with ThreadPoolExecutor(8) as pool:
            for done, _ in enumerate(pool.map(download, files), 1):
                progress(done, len(files))
    shutil.rmtree(into / ".cache", ignore_errors=True)
    listing = replace(read_bundle(into, options), origin=dataset.origin)
    if options.limit or options.split:
        listing.entries = [entry for entry in listing.entries if entry.location]
    for entry in listing.entries if dataset.splits else ():
        entry.fields.setdefault("split", _split_of(entry.file))
    return listing


def _require_own_files(api: huggingface_hub.HfApi, repo: str, revision: str, files: Collection[str]) -> None:
    """`datasets` would read whatever a card lists as data: another host's files, or this machine's."""

    def texts(value: object) -> Iterator[str]:
        if isinstance(value, dict | list):
            for part in value.values() if isinstance(value, dict) else value:
                yield from texts(part)
        else:
            yield str(value)

    for name in {datasets.config.REPOCARD_FILENAME, datasets.config.REPOYAML_FILENAME} & set(files):
        path = Path(api.hf_hub_download(repo, name, repo_type="dataset", revision=revision))
        card = (
            huggingface_hub.DatasetCard.load(path).data if path.suffix == ".md" else yaml.safe_load(path.read_bytes())
        )
        for config in (card or {}).get("configs") or ():
            for pattern in texts([config.get("data_files"), config.get("data_dir")]):
                if re.search(r"^\s*[/~]|:|\\|\.\.", pattern):
                    raise SourceError(f"{repo} lists data outside its own repo ({pattern[:80]}), which is not read.")


def _loose_files(sizes: dict[str, int]) -> dict[str, dict[str, int]]:
    files: dict[str, dict[str, int]] = {}
    for file, size in sizes.items():
        if _suffix(file) in (*AUDIO_SUFFIXES, *ANNOTATION_SUFFIXES, ".zip") and not any(
            map(is_litter, file.split("/"))
        ):
            files.setdefault(_split_of(file), {})[file] = size
    if len(files.keys() - {""}) < 2:  # Alone, `train` may be the vehicle.
        return {"": {file: size for part in files.values() for file, size in part.items()}}
    return files


def _split_of(file: str) -> str:
    return next((part for part in file.split("/")[:-1][:2] if part in _SPLIT_FOLDERS), "")


def _suffix(file: str) -> str:
    return PurePosixPath(file).suffix.lower()


@contextmanager
def _dataset_errors(repo: str) -> Iterator[None]:
    try:
        with hub_errors(repo):
            yield
    except (
        datasets.exceptions.DatasetsError,
        FileNotFoundError,
        ValueError,
        RuntimeError,
        AttributeError,
        yaml.YAMLError,
    ) as error:
        raise SourceError(f"{repo} cannot be loaded: {error}") from error
