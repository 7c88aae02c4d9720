"""Results as text: CSV, JSON, or paths separated by NUL."""

import csv
import io
import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from cbir.duplicates.groups import Group
from cbir.text import spreadsheet_cell

# Each has at least a "path".
Records = Sequence[Mapping[str, Any]]


def hit_record(path: str, score: float, box: Sequence[float] | None) -> dict[str, Any]:
    return {"path": path, "score": score} | ({"box": list(box)} if box else {})


def tag_record(path: str, label: str | None, confidence: float) -> dict[str, Any]:
    return {"path": path, "label": label, "confidence": confidence}


def extra_records(groups: Iterable[Group], name: Callable[[Path], str]) -> list[dict[str, Any]]:
    return [
        {"path": name(path), "bytes": size, "keep": name(best)}
        for group in groups
        for path, size, best in group.repeats()
    ]


def to_json(records: object) -> bytes:
    """ASCII. A name that is not valid UTF-8 comes back exactly through `os.fsencode`."""
    return json.dumps(records, default=str).encode() + b"\n"


def to_csv(records: Records) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    columns = [name for name in records[0] if name != "box"] if records else ["path", "score"]
    writer.writerow(columns)
    for cells in ([record[name] for name in columns] for record in records):
        writer.writerow(spreadsheet_cell(x) if isinstance(x, str) else x for x in cells)
    # Without the mark, Excel reads other scripts as the system's code page.
    return text.getvalue().encode("utf-8" if text.getvalue().isascii() else "utf-8-sig")


def to_nul(records: Records) -> bytes:
    return b"".join(os.fsencode(record["path"]) + b"\0" for record in records)


LISTS: dict[str, Callable[[Records], bytes]] = {"csv": to_csv, "json": to_json, "nul": to_nul}
