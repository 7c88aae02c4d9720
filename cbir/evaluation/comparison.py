"""Several methods, side by side, under one simulated user."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from cbir.collection import Collection
from cbir.errors import CbirError
from cbir.evaluation import metrics
from cbir.evaluation.document import Document, Plot, Table, cell
from cbir.evaluation.labels import Labels
from cbir.evaluation.methods import Method, starts_of
from cbir.evaluation.metrics import MeanInterval, mean_interval
from cbir.evaluation.parallel import Runner
from cbir.evaluation.setting import Setting
from cbir.evaluation.trials import draw_trials
from cbir.evaluation.user import Protocol, Start, Trace, Trial, simulate
from cbir.limits import MAX_MARKS

_FROM = {"picture": "", "box": " from a box", "words": " from words"}
_OF_BOXES = {
    "small_map": "mAP of small things, whole ranking",
    "on_target": "Right results whose box is centred on the thing",
}
_OF_MATCHES = {
    "f1": "F1 of the matches",
    "best_f1": "F1 of the best cut",
    "settled": "Searches that say that they are settled",
    "slips": "Wrong marks in a search",
    "slips_caught": "Wrong marks that are doubted",
    "false_alarms": "Right marks that are doubted",
}
_MARKS = {"answers": "questions", "crosses": "crosses at most", "ticks": "ticks at most"}


@dataclass(frozen=True)
class Comparison:
    """The raw `traces`, and all that is derived from them. The first method is the reference."""

    setting: Setting
    protocol: Protocol
    cutoffs: Sequence[int]
    methods: Mapping[str, Method]
    traces: Mapping[str, Sequence[Trace]]

    def summary(self) -> dict[str, Any]:
        methods = {
            name: {
                "about": method.about,
                "by_round": {
                    metric: [asdict(each) for each in self._by_round(name, metric)]
                    for metric in self._curves[name]
                },
                "final_map_difference": asdict(self._difference(name)),
                "made_worse": asdict(self._made_worse(name)),
                "final_map_by_class": self._by_class(name),
            }
            for name, method in self.methods.items()
        }
        how = {"protocol": asdict(self.protocol), "marks": self._marks}
        return self.setting.to_json() | how | {"methods": methods}

    def raw(self) -> list[dict[str, Any]]:
        """Each search's answers and ranks, from which any metric can be derived."""
        return [
            {
                "method": name,
                "query": str(trace.query),
                "class": trace.label,
                "rounds": [asdict(each) | {"ranks": each.ranks.tolist()} for each in trace.rounds],
            }
            for name, traces in self.traces.items()
            for trace in traces
        ]

    def rows(self) -> list[dict[str, Any]]:
        """One for each method, query and round."""
        names = dict.fromkeys(metric for each in self._curves.values() for metric in each)
        return [
            {"method": name, "query": str(trace.query), "class": trace.label, "marks": marks}
            | names
            | {
                metric: _number(values[row, column])
                for metric, values in self._curves[name].items()
            }
            for name, traces in self.traces.items()
            for row, trace in enumerate(traces)
            for column, marks in enumerate(self._marks)
        ]

    def document(self) -> Document:
        protocol = self.protocol
        user = (
            f"{protocol.queries:,} queries (seed {protocol.seed}){_FROM[protocol.start]}, "
            f"each with {protocol.rounds} x {protocol.per_round} {_MARKS[protocol.habit]}"
        )
        if protocol.noise or protocol.skip:
            user += (
                f"; {protocol.noise * 100:g}% of answers wrong, {protocol.skip * 100:g}% skipped"
            )
        names = {"map": "mAP"}
        for k in self.cutoffs:
            names |= {f"p@{k}": f"Precision at {k}", f"recall@{k}": f"Recall at {k}"}
        plots = {
            prefix + metric: Plot(
                f"{title}, {scope}",
                "marks",
                self._marks,
                {name: self._by_round(name, prefix + metric) for name in self.methods},
            )
            for metric, title in names.items()
            for prefix, scope in (("", "whole ranking"), ("unmarked_", "unmarked pictures"))
        }
        for metric, title in _OF_BOXES.items():
            if all(metric in each for each in self._curves.values()):
                series = {name: self._by_round(name, metric) for name in self.methods}
                plots[metric] = Plot(title, "marks", self._marks, series)
        brief = ["map", f"p@{self.cutoffs[0]}", f"unmarked_p@{self.cutoffs[0]}", "f1", *_OF_BOXES]
        brief += ["slips", "slips_caught", "false_alarms"] if protocol.noise else []
        titles = {metric: plot.title for metric, plot in plots.items()} | _OF_MATCHES
        curves = [
            Table(
                title, ["method", *(f"{x} marks" for x in self._marks)], rows, brief=metric in brief
            )
            for metric, title in titles.items()
            if (rows := self._rows_of(metric))
        ]
        return Document(
            f"Feedback on {self.setting.root.name}",
            [
                *self.setting.facts(),
                f"{user}. Means over queries, with 95% confidence intervals.",
                "The whole ranking lists the relevant marks first and the irrelevant marks last.",
                "Precision on the unmarked pictures also falls when marks use up a small class.",
            ],
            {name: method.about for name, method in self.methods.items()},
            list(plots.values()),
            [self._outcome(), self._classes(), *curves],
        )

    def _rows_of(self, metric: str) -> list[list[str]]:
        having = (name for name in self.methods if metric in self._curves[name])
        return [[name, *map(cell, self._by_round(name, metric))] for name in having]

    def _outcome(self) -> Table:
        first = next(iter(self.methods))
        rows = []
        for name in self.methods:
            worse = self._made_worse(name)
            rows.append(
                [
                    name,
                    cell(self._by_round(name, "map")[-1]),
                    "" if name == first else cell(self._difference(name), signed=True),
                    cell(self._by_round(name, "unmarked_map")[-1]),
                    f"{worse.mean:.0%} ({worse.low:.0%} to {worse.high:.0%})",
                ]
            )
        header = ["method", "mAP", f"against {first}", "unmarked mAP", "made worse"]
        return Table(f"After {self._marks[-1]} marks", header, rows)

    def _classes(self) -> Table:
        asked, sizes = self._labels.tolist(), self.setting.class_sizes
        found = [self._by_class(name) for name in self.methods]
        rows = [
            [label, str(sizes[label]), str(asked.count(label)), *(f"{x[label]:.3f}" for x in found)]
            for label in found[0]
        ]
        header = ["class", "pictures", "queries", *self.methods]
        return Table(f"mAP by class after {self._marks[-1]} marks", header, rows, brief=False)

    @cached_property
    def _curves(self) -> dict[str, dict[str, np.ndarray]]:
        return {name: metrics.curves(each, self.cutoffs) for name, each in self.traces.items()}

    @cached_property
    def _labels(self) -> np.ndarray:
        return np.array([trace.label for trace in next(iter(self.traces.values()))], object)

    @property
    def _marks(self) -> list[int]:
        return [self.protocol.per_round * each for each in range(self.protocol.rounds + 1)]

    def _by_round(self, name: str, metric: str) -> list[MeanInterval]:
        return [mean_interval(column) for column in self._curves[name][metric].T]

    def _final(self, name: str) -> np.ndarray:
        return self._curves[name]["map"][:, -1]

    def _difference(self, name: str) -> MeanInterval:
        return mean_interval(self._final(name) - self._final(next(iter(self.methods))))

    def _made_worse(self, name: str) -> MeanInterval:
        return metrics.share_interval(metrics.made_worse(self._curves[name]["map"]))

    def _by_class(self, name: str) -> dict[str, float]:
        final = self._final(name)
        return {x: float(final[self._labels == x].mean()) for x in sorted(set(self._labels))}


def compare(
    photos: Collection,
    setting: Setting,
    methods: Mapping[str, Method],
    protocol: Protocol,
    runner: Runner,
    *,
    model: str | None = None,
    cutoffs: Sequence[int] = metrics.CUTOFFS,
) -> Comparison:
    if min(cutoffs) < 1:
        raise CbirError("A cut-off is a number of results, from 1 up.")
    if protocol.start != "picture" and any(method.learn for method in methods.values()):
        raise CbirError("The baselines start from a whole picture. Leave them out, or the start.")
    setting, protocol = _fitted(setting, protocol)
    trials = draw_trials(setting.labels, protocol)
    job = partial(_simulate, starts_of(photos, methods, model, runner), setting.labels)
    # Query by query, so that a method that cannot run fails at once.
    found = runner.map("Searching", job, [(name, trial) for trial in trials for name in methods])
    traces = {name: found[place :: len(methods)] for place, name in enumerate(methods)}
    return Comparison(setting, replace(protocol, queries=len(trials)), cutoffs, methods, traces)


def _number(value: float) -> float | None:
    return None if np.isnan(value) else float(value)


def _simulate(starts: Mapping[str, Start], labels: Labels, task: tuple[str, Trial]) -> Trace:
    return simulate(starts[task[0]], labels, task[1])


def _fitted(setting: Setting, protocol: Protocol) -> tuple[Setting, Protocol]:
    """In a small collection, ask less, so that something unmarked is left to rank."""
    room = len(setting.labels) - 2
    if protocol.rounds * protocol.per_round > room:
        rounds = min(protocol.rounds, room)
        protocol = replace(protocol, rounds=rounds, per_round=room // rounds)
        note = "There are too few pictures for so many questions, so fewer are asked."
        setting = replace(setting, notes=[*setting.notes, note])
    if protocol.rounds * protocol.per_round > MAX_MARKS:
        raise CbirError(f"A search holds at most {MAX_MARKS:,} marks. Ask fewer questions.")
    return setting, protocol
