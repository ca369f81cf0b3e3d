"""Unpacking a zip."""

import shutil
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from spectro.audio.decode import AUDIO_SUFFIXES
from spectro.corpus.annotations import ANNOTATION_SUFFIXES
from spectro.corpus.folders import is_litter
from spectro.errors import SourceError
from spectro.limits import MAX_CLIPS, MAX_UNZIPPED_BYTES


def unzip(path: Path, into: Path) -> None:
    """Extract the recordings and tables. A damaged recording is left as an empty file, and so is listed later."""
    try:
        # macOS writes UTF-8 names without saying so.
        archive = zipfile.ZipFile(path, metadata_encoding="utf-8")
    except UnicodeDecodeError:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, OSError) as error:
        raise SourceError(f"{path.name} is not a whole zip file ({error}). Make or download it again.") from error
    with archive:
        members = [member for member in archive.infolist() if _is_wanted(member)]
        size, room = sum(member.file_size for member in members), min(MAX_UNZIPPED_BYTES, shutil.disk_usage(into).free)
        if size > room or len(members) > MAX_CLIPS:
            raise SourceError(
                f"{path.name} unpacks to {size / 1e9:,.1f} GB in {len(members):,} files, and at most "
                f"{room / 1e9:,.1f} GB in {MAX_CLIPS:,} files can be taken. Unpack it yourself and open the folder."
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


def _is_wanted(member: zipfile.ZipInfo) -> bool:
    """`..` counts as litter, so no member lands outside the folder."""
    name = PurePosixPath(member.filename.replace("\\", "/"))
    known = name.suffix.lower() in AUDIO_SUFFIXES or name.suffix.lower() in ANNOTATION_SUFFIXES
    return known and not member.is_dir() and not any(map(is_litter, name.parts))
