"""Every error that a user can cause. A message names the file or value, the cause and the way out."""


class SpectroError(Exception):
    """The base of all of spectro's errors."""


class AudioError(SpectroError):
    """A recording cannot be read."""

    def __init__(self, file: object, cause: str) -> None:
        super().__init__(file, cause)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.args[0]}: {self.cause}."


class SourceError(SpectroError):
    """A folder, table, zip or dataset cannot be turned into clips."""


class ProjectError(SpectroError):
    """A project cannot be made, opened or changed as asked."""


class AnswerError(ProjectError):
    """An answer can never be stored, however often it is sent."""


class CacheError(ProjectError):
    """Cached embeddings turned out damaged. Whoever catches this makes them again."""

    MENDING = "The cache was damaged, and is being made again."

    def __str__(self) -> str:
        return "The cached embeddings are damaged. Delete the project's cache folder, and they are made again."


class EncoderError(SpectroError):
    """A pretrained encoder cannot be loaded."""


class ModelError(SpectroError):
    """A model cannot be trained, saved or loaded."""


class HubError(SpectroError):
    """The Hugging Face Hub refused, or cannot be reached."""
