"""Limits on a search, all above real use. Those on files are in `cbir.images.formats`."""

MAX_MARKS = 5_000
MAX_EXAMPLES = 200
MAX_TEXT_LENGTH = 2_000
MAX_NAME_LENGTH = 200
MAX_UPLOAD_BYTES = 200_000_000
MAX_SEARCH_FILE_BYTES = 500_000_000
