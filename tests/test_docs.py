"""The docs name everything, and their examples run."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import cbir
from cbir.cli import COMMANDS, main
from cbir.places import sample_dir
from cbir.search.options import OPTIONS
from cbir.search.space import choices

ROOT = Path(__file__).parents[1]
GUIDE = (ROOT / "docs/guide.md").read_text()


def test_the_guide_names_every_command_and_choice():
    assert [name for name in COMMANDS if f"`cbir {name}" not in GUIDE] == []
    for option in ("features", "ranker", "learner", "selector"):
        for name in choices()[option]:
            assert f"`{name}`" in GUIDE
            assert name in OPTIONS[option].help


def test_the_guides_examples_run(home, tmp_path, monkeypatch, capsys):
    shutil.copytree(sample_dir(), tmp_path / "image_db")
    monkeypatch.chdir(tmp_path)
    [commands], [program] = (re.findall(f"```{x}\n(.*?)```", GUIDE, re.S) for x in ("sh", "python"))
    for line in commands.splitlines():
        assert main(shlex.split(line)[1:]) == 0, capsys.readouterr().err
    exec(program, {})
    assert len(cbir.Collection("image_db").searches.saved()) == 2


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *ROOT.glob("docs/*.md")], ids=lambda p: p.name
)
def test_links_and_scripts_exist(page):
    text = page.read_text()
    links = [page.parent / x for x in re.findall(r"\]\((?!http|#)([^)# ]+)[)#]", text)]
    scripts = [ROOT / x for x in re.findall(r"scripts/[\w/]+\.py", text)]
    assert [path for path in links + scripts if not path.exists()] == []
