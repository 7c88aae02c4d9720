"""Why a picture was not decoded. Messages leave out the path, which the caller knows."""

from cbir.errors import CbirError


class UnreadableImageError(CbirError):
    """The file is not a picture that can be read."""


class HeavyImageError(CbirError):
    """Decoding needs more memory than the caller allowed. The file itself may be fine."""
