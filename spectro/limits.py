"""What spectro refuses. docs/sources.md lists the same figures."""

MAX_CLASSES = 500
MAX_CLASS_NAME = 200
MAX_CLIP_S = 600.0
MAX_CLIPS = 2_000_000
MAX_TABLE_BYTES = 1024**3
MAX_UPLOAD_BYTES = 20 * 1024**3
MAX_UNZIPPED_BYTES = 200 * 1024**3
