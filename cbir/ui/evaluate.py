"""The Evaluate view: `cbir eval`, with its report in the page."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import streamlit as st

from cbir.collection import Collection
from cbir.errors import CbirError
from cbir.evaluation import report
from cbir.evaluation.article import repeat_article
from cbir.evaluation.comparison import compare
from cbir.evaluation.methods import NAMED, ON_A_MODEL, USUAL, parse_methods
from cbir.evaluation.parallel import runner_of
from cbir.evaluation.setting import LabelFile, Setting
from cbir.evaluation.user import HABITS, STARTS, Protocol
from cbir.index.report import Progress
from cbir.server import workspace
from cbir.ui import kit
from cbir.ui.runs import Runs

_POLL_SECONDS = 0.5
_DOWNLOADS = {"html": "Report (HTML)", "csv": "Raw results (CSV)", "json": "Raw results (JSON)"}
# `st.html` would strip the plots. The report has escaped every name already.
_report = st.components.v2.component(
    "cbir_report",
    html='<div id="report"></div>',
    css=report.STYLE,
    js="""export default ({ parentElement, data }) => {
        parentElement.querySelector("#report").innerHTML = data.html;
    };""",
)


@dataclass(frozen=True)
class Experiment:
    is_article: bool
    methods: list[str]
    protocol: Protocol
    labels: LabelFile | None


def show() -> None:
    kit.screen("evaluate")
    # It takes every core, and its files say where the pictures are.
    workspace.current().require_local("run an evaluation")
    photos = kit.collection()
    runs = _runs_of(photos.id)
    if asked := _ask(photos):
        try:
            runs.start(partial(_run, photos, asked))
        except CbirError as error:
            kit.show_error(error)
    if runs.progress:
        _follow(runs)
    elif runs.error:
        kit.show_error(runs.error)
    if results := runs.results:
        with st.container(horizontal=True):
            for kind, label in _DOWNLOADS.items():
                make, icon = partial(report.FILES[kind], results), ":material/download:"
                st.download_button(label, make, f"evaluation.{kind}", on_click="ignore", icon=icon)
        _report(key="report", data={"html": report.fragment(results.document())})


@st.cache_resource(show_spinner=False)
def _runs_of(collection_id: str) -> Runs:
    return Runs()


@st.fragment(run_every=_POLL_SECONDS)
def _follow(runs: Runs) -> None:
    if not (progress := runs.progress):
        st.rerun()
    stage, done, total = progress
    with st.container(horizontal=True, vertical_alignment="center"):
        st.progress(done / max(total, 1), f"{stage}: {done:,} of {total:,}" if total else stage)
        st.button("Stop", on_click=runs.stop)


def _ask(photos: Collection) -> Experiment | None:
    is_article = st.toggle("Repeat the source article's experiment")
    with st.form("evaluate"):
        methods, noise, skip, start, habit = ["classic"], 0, 0, Protocol.start, Protocol.habit
        if not is_article:
            offered = [x for x in NAMED if x not in ON_A_MODEL or len(photos.models) == 1]
            methods = st.multiselect(
                "Methods",
                offered,
                USUAL,
                accept_new_options=True,
                help="Choose some, or type one, such as `features=color` or `classic:selector=top`",
            )
        with st.container(horizontal=True):
            number = partial(st.number_input, width=170)
            queries = number("Queries", min_value=1, value=Protocol.queries, step=10)
            seed = number("Seed", min_value=0, value=Protocol.seed)
            if not is_article:
                noise = number("Wrong answers, %", min_value=0, max_value=100, value=0, step=5)
                skip = number("Skipped, %", min_value=0, max_value=100, value=0, step=5)
                start = st.selectbox("Start from", STARTS, width=170)
                habit = st.selectbox("The user gives", HABITS, width=170)
            file = st.file_uploader("Labels: a CSV of path and label (optional)", width=360)
        if not st.form_submit_button("Run", type="primary"):
            return None
    protocol = Protocol(
        int(queries), noise=noise / 100, skip=skip / 100, seed=int(seed), start=start, habit=habit
    )
    labels = LabelFile(Path(file.name), file.getvalue()) if file else None
    return Experiment(is_article, methods, protocol, labels)


def _run(photos: Collection, asked: Experiment, progress: Progress) -> report.Results:
    if not photos.is_indexed:
        raise CbirError("This folder is not fully indexed yet. Run it again once it is.")
    methods, setting = parse_methods(asked.methods), Setting.of(photos, asked.labels)
    experiment = repeat_article if asked.is_article else compare
    with runner_of(None, progress) as runner:
        return experiment(photos, setting, methods, asked.protocol, runner)
