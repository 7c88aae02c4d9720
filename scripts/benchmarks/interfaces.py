"""Time every feature through every interface, with peak memory.

python scripts/benchmarks/interfaces.py DATA/corel5k WORK --images 1000 10000 100000
python scripts/benchmarks/interfaces.py DATA/corel5k WORK --images 1000000

The pictures are crops and recolourings of the JPEG files in FOLDER's class folders, kept in WORK
for later runs. Past 100,000 the rest are perturbed rows, written straight to the store.
"""

import argparse
import multiprocessing
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import psutil

import cbir
import large_collections
from page_timing import page_milliseconds
from timing import CBIR, command, median_seconds, peak_memory, seconds

MOST_FILES = 100_000
CROP = (0.25, 0.25, 0.75, 0.75)
RANKERS = ("vector", "emd", "citation")
TEXTS = ("a red bus", "horses in a field", "a sunset", "snowy mountains", "an old building")

# A feature, its seconds, and the peak memory in MB so far.
Row = tuple[str, float, float]


@dataclass(frozen=True)
class Bench:
    folder: Path
    index_dir: Path
    model: str | None
    scratch: Path

    def open(self) -> cbir.Collection:
        return cbir.Collection(self.folder, self.index_dir)

    def run(self, verb: str, *words: object) -> tuple[float, float]:
        return command(CBIR, verb, self.folder, "--index-dir", self.index_dir, *words)

    def queries(self, count: int = 9) -> list[cbir.Hit]:
        photos = self.open()
        return photos.hits(np.random.default_rng(0).choice(photos.count(), count, replace=False))

    def examples(self) -> Path:
        """Ten pictures of each class, to tag from."""
        if not (target := self.scratch / "examples").exists():
            for kind in (each for each in self.folder.iterdir() if each.is_dir()):
                (target / kind.name).mkdir(parents=True)
                for picture in sorted(kind.glob("*-0.jpg"))[:10]:
                    shutil.copy(picture, target / kind.name)
        return target


def answer(search: cbir.Search, query: cbir.Hit, asked: list[cbir.Hit]) -> list[cbir.Hit]:
    """One round: ten marks in, 60 results and ten questions out."""
    right = [hit for hit in asked if hit.path.parent == query.path.parent]
    search.mark(right, [hit for hit in asked if hit not in right])
    search.results(60)
    return search.suggest(10)


def indexing(bench: Bench) -> list[Row]:
    shutil.rmtree(bench.index_dir, ignore_errors=True)
    rows = [("index", *bench.run("index")), ("rescan", *bench.run("index"))]
    added = bench.folder / "added"
    large_collections.write_variants(
        sorted(bench.folder.glob("*/*-0.jpg"))[:10], added, range(99, 100)
    )
    try:
        rows.append(("add ten", *bench.run("index")))
    finally:
        shutil.rmtree(added)
    bench.run("index")
    if bench.model:
        rows.append((f"add {bench.model}", *bench.run("index", "--model", bench.model)))
    return rows


def library(bench: Bench) -> list[Row]:
    """In a fresh process, so that the memory is the library's own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_library_rows, bench, bench.queries()).result()


def _library_rows(bench: Bench, queries: list[cbir.Hit]) -> list[Row]:
    with peak_memory(psutil.Process()) as peak:
        return [(name, took, peak()) for name, took in _library_times(bench, queries)]


def _library_times(bench: Bench, queries: list[cbir.Hit]) -> Iterator[tuple[str, float]]:
    yield "open", seconds(lambda: bench.open().search(queries[0]))
    photos = bench.open()

    def first_page(**options: Any) -> float:
        return median_seconds(lambda query: photos.search(query, **options).results(60), queries)

    yield "first page", first_page()
    rounds, matches = [], []
    for query in queries:
        search = photos.search(query)
        for _ in range(5):
            took = seconds(answer, search, query, search.suggest(10))
        rounds.append(took)
        matches.append(seconds(search.matches))
    yield "round", statistics.median(rounds)
    yield "matches", statistics.median(matches)
    yield "filter", first_page(where=cbir.Filter(orientation="portrait"))
    if "siglip2" in photos.models:
        yield "text", median_seconds(lambda text: photos.search(text=text).results(60), TEXTS)
    yield "spot check", seconds(search.spot_check)
    if photos.count() > MOST_FILES:
        queries = queries[:3]
    for ranker in RANKERS:
        yield f"first page, {ranker}", first_page(ranker=ranker)
    yield "crop", first_page(crop=CROP)
    if photos.count() > MOST_FILES:
        return
    from cbir.tagging import Tagger, collection_map

    yield "export", seconds(search.export, bench.scratch / "library.zip", k=500)
    examples = bench.examples()
    yield "tag", seconds(lambda: Tagger(photos, examples).tags())
    yield "map", seconds(collection_map, photos)
    yield "rescan", seconds(photos.update)


def command_line(bench: Bench) -> list[Row]:
    query = bench.queries()[0]
    search = bench.open().search(query)
    for _ in range(5):
        answer(search, query, search.suggest(10))
    search.save("benchmark", replace=True)
    commands: dict[str, list[object]] = {
        "open": ["status"],
        "first page": ["search", query.path],
        "round": ["search", "--saved", "benchmark"],
        "matches": ["search", "--saved", "benchmark", "--matches"],
        "filter": ["search", query.path, "--orientation", "portrait"],
        "export": ["export", "--saved", "benchmark", "-k", 500, "--to", bench.scratch / "cli.zip"],
        **{f"first page, {name}": ["search", query.path, "--ranker", name] for name in RANKERS},
        "crop": ["search", query.path, "--crop", ",".join(map(str, CROP))],
        "tag": ["tag", "--examples", bench.examples(), "--json"],
        "evaluation, 4 searches": ["eval", "--queries", 4, "--methods", "default"],
    }
    if bench.model == "siglip2":
        commands["text"] = ["search", "--text", TEXTS[0]]
    return [(name, *bench.run(str(verb), *words)) for name, (verb, *words) in commands.items()]


@contextmanager
def _server(bench: Bench) -> Iterator[tuple[str, Callable[[], float]]]:
    words = [CBIR, "ui", bench.folder, "--index-dir", bench.index_dir, "--no-browser", "--port", 0]
    pipes: Any = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with psutil.Popen(list(map(str, words)), **pipes) as process, peak_memory(process) as peak:
        try:
            url = process.stdout.readline().strip()
            while _Visitor(url).call("/update").json()["phase"] == "running":
                time.sleep(0.2)
            yield url, peak
        finally:
            process.kill()


class _Visitor:
    """Makes the calls that the page makes."""

    def __init__(self, url: str) -> None:
        address, _, token = url.partition("?token=")
        headers = {"authorization": f"Bearer {token}"}
        self._client = httpx.Client(base_url=f"{address}api", headers=headers, timeout=600)
        self.search = ""

    def call(self, path: str, body: object = None) -> httpx.Response:
        return self._client.request("POST" if body else "GET", path, json=body).raise_for_status()

    def start(self, **body: object) -> None:
        self.search = "/searches/" + self.call("/searches", body).json()["id"]
        self.call(f"{self.search}/results?fold=true")

    def rounds(self, query: cbir.Hit) -> list[float]:
        self.start(pictures=[query.id])
        self._ask()
        return [seconds(self._answer, query) for _ in range(5)]

    def _ask(self) -> None:
        self._asked = self.call(f"{self.search}/suggest").json()["pictures"]

    def _answer(self, query: cbir.Hit) -> None:
        marks: dict[str, list[str]] = {"relevant": [], "irrelevant": []}
        for each in self._asked:
            is_right = Path(each["path"]).parent.name == query.path.parent.name
            marks["relevant" if is_right else "irrelevant"].append(each["id"])
        self.call(f"{self.search}/marks", marks)
        self.call(f"{self.search}/results?fold=true")
        self._ask()


def http(bench: Bench) -> list[Row]:
    queries = bench.queries()
    with _server(bench) as (url, peak):
        return [(name, took, peak()) for name, took in _http_times(bench, url, queries)]


def _http_times(bench: Bench, url: str, queries: list[cbir.Hit]) -> Iterator[tuple[str, float]]:
    visitor = _Visitor(url)

    def first_page(**options: object) -> float:
        return median_seconds(lambda query: visitor.start(pictures=[query.id], **options), queries)

    yield "first page", first_page()
    yield "round", statistics.median(visitor.rounds(query)[-1] for query in queries)
    yield "matches", seconds(visitor.call, f"{visitor.search}/matches")
    yield "export", seconds(visitor.call, f"{visitor.search}/download?format=zip&k=500")
    visitors = [_Visitor(url) for _ in range(8)]
    with ThreadPoolExecutor(len(visitors)) as threads:
        times = list(threads.map(_Visitor.rounds, visitors, queries))
    yield "round, 8 users at once, p95", float(np.percentile(times, 95))
    yield "filter", first_page(where={"orientation": "portrait"})
    if bench.model == "siglip2":
        yield "text", median_seconds(lambda text: visitor.start(text=text), TEXTS)
    for ranker in RANKERS:
        yield f"first page, {ranker}", first_page(ranker=ranker)
    yield "crop", first_page(crop=CROP)


def page(bench: Bench) -> list[Row]:
    """The search in Chromium, and the requests behind the Tag and Map views."""
    with _server(bench) as (url, peak):
        times = {name: statistics.median(ms) / 1000 for name, ms in page_milliseconds(url).items()}
        visitor, source = _Visitor(url), {"folder": str(bench.examples())}
        times["tag"] = seconds(visitor.call, "/tags/source", source)
        times["tag"] += seconds(visitor.call, "/tags/summary")
        times["map, by tag"] = seconds(visitor.call, "/map?tags=true")
        return [(name, took, peak()) for name, took in times.items()]


INTERFACES: dict[str, Callable[[Bench], list[Row]]] = {
    "index": indexing,
    "library": library,
    "cli": command_line,
    "http": http,
    "page": page,
}


def prepared(args: argparse.Namespace, count: int, scratch: Path) -> Bench:
    files = min(count, MOST_FILES)
    folder = large_collections.grow(args.folder, files, args.work / f"photos-{files}")
    bench = Bench(folder, args.work / f"index-{count}", args.model, scratch)
    if count > files:
        if not bench.index_dir.exists():
            prepared(args, files, scratch).open().update()
            shutil.copytree(args.work / f"index-{files}", bench.index_dir)
        large_collections.pad(bench.open(), count)
    elif "index" not in args.only:
        bench.open().update(args.model)
    return bench


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("work", type=lambda text: Path(text).absolute(), metavar="WORK")
    parser.add_argument("--images", type=int, nargs="+", default=[1000, 10_000, 100_000])
    parser.add_argument("--only", nargs="+", choices=INTERFACES, default=list(INTERFACES))
    parser.add_argument("--model", help="add this model first; siglip2 also times text")
    args = parser.parse_args()
    for count in args.images:
        with tempfile.TemporaryDirectory() as scratch:
            bench = prepared(args, count, Path(scratch))
            # A scan would remove the rows that have no file, and only the library needs none.
            for name in ["library"] if count > MOST_FILES else args.only:
                for feature, took, peak in INTERFACES[name](bench):
                    row = (
                        f"{count:>9,}  {name:8}{feature:30}{1000 * took:>10,.0f} ms{peak:>7,.0f} MB"
                    )
                    print(row, flush=True)


if __name__ == "__main__":
    main()
