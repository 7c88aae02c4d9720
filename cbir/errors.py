"""The errors that users see."""


class CbirError(Exception):
    """Something that the user can put right. The message names the cause and the remedy."""


class NotFoundError(CbirError):
    """A picture or search that is not in the collection."""
