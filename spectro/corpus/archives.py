"""Unpacking a zip."""

import shutil
import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from spectro import limits
from spectro.audio.decode import AUDIO_SUFFIXES
from spectro.corpus.annotations import ANNOTATION_SUFFIXES
from spectro.corpus.folders import is_litter
from spectro.errors import SourceError
from spectro.files import PACKED_PROJECT


def unzip(
    path: Path, into: Path, *, taken: int = 0, wanted: Collection[str] | None = (*AUDIO_SUFFIXES, *ANNOTATION_SUFFIXES)
) -> int:
    """Extract the files with the `wanted` suffixes, or with None all. Returns their size; `taken` is that of others.

    A damaged recording is left as an empty file, and so is listed later.
    """
    room = limits.current.audio_bytes - taken
    try:
        # macOS writes UTF-8 names without saying so.
        archive = zipfile.ZipFile(path, metadata_encoding="utf-8")
    except UnicodeDecodeError:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, OSError) as error:
        raise SourceError(f"{path.name} is not a whole zip file ({error}). Make or download it again.") from error
    with archive:
        if wanted and PACKED_PROJECT in archive.namelist():
            raise SourceError(
                f"{path.name} is a whole project. Open it as a downloaded project, or with `spectro restore`."
            )
        members = [member for member in archive.infolist() if _is_wanted(member, wanted)]
        size, room = sum(member.file_size for member in members), min(room, shutil.disk_usage(into).free)
        most_files = 2 * limits.current.clips  # Each recording may have an annotation file.
        if size > room or len(members) > most_files:
            raise SourceError(
                f"{path.name} unpacks to {limits.size(size)} in {len(members):,} files, and at most "
                f"{limits.size(room)} in {most_files:,} files can be taken. Open a part of it, or its unpacked folder."
            )
        for member in members:
            target = into / member.filename.replace("\\", "/").replace(":", "_").lstrip("/")
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                with archive.open(member) as packed, target.open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)
            except (zipfile.BadZipFile, zlib.error, EOFError):
                target.write_bytes(b"")
            except (RuntimeError, NotImplementedError) as error:
                raise SourceError(
                    f"{path.name} has a password or an unusual compression. Unpack it yourself and open the folder."
                ) from error
    return size


def _is_wanted(member: zipfile.ZipInfo, wanted: Collection[str] | None) -> bool:
    """`..` counts as litter, so no member lands outside the folder."""
    name = PurePosixPath(member.filename.replace("\\", "/"))
    known = wanted is None or name.suffix.lower() in wanted
    return known and not member.is_dir() and not any(map(is_litter, name.parts))
