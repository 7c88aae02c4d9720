"""Keep users' text as text."""

import re

_SURROGATES = "\ud800-\udfff"
# Control characters, line separators, direction overrides, and what XML forbids.
_CONTROLS = "\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffe\uffff"


def encodable(text: str) -> str:
    """Valid Unicode: the bytes of a file name that were no characters are shown as escapes."""
    return re.sub(f"[{_SURROGATES}]", _escape, text)


def one_line(text: str) -> str:
    """With no line break and nothing that a terminal would obey."""
    return re.sub(f"[{_CONTROLS}]", _escape, text)


def printable(text: object) -> str:
    """Safe to show anywhere that shows plain text."""
    return one_line(encodable(str(text)))


def file_name(text: object) -> str:
    """With nothing that any system takes for a path or refuses in a name."""
    return re.sub(r'[\\/:*?"<>|]', "_", printable(text))


def spreadsheet_cell(text: object) -> str:
    """A CSV cell that no spreadsheet runs as a formula."""
    cell = printable(text)
    # Where the separator is a semicolon, what follows one starts a cell too.
    return re.sub(r"(^|;)(?=[\s\"]*[=+\-@])", r"\1'", cell)


def _escape(match: re.Match[str]) -> str:
    code = ord(match[0])
    return f"\\x{code - 0xDC00:02x}" if 0xDC80 <= code <= 0xDCFF else ascii(match[0])[1:-1]
