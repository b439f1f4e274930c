"""The manual's examples run, and its links and generated tables are current.

A page's python, sh and sql blocks run in order, in one empty folder. Blocks in other languages do not.
"""

import re
import runpy
import shlex
from pathlib import Path

import pytest

import knnlab
from tests import commands

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|sh|sql)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def read(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(read(page))], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in BLOCK.findall(read(page)):
        if language == "python":
            exec(code, names)
        elif language == "sql":
            assert len(knnlab.sql(code))
        else:
            for line in code.splitlines():
                program, *words = shlex.split(line, comments=True)
                assert program == "knnlab"
                commands.succeed(*words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_tables_are_current(page):
    assert runpy.run_path(str(ROOT / "docs" / "refresh.py"))["refreshed"](read(page)) == read(page), (
        "run make docs"
    )
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read(page)):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or f"# {anchor.replace('-', ' ')}\n" in read(target).lower()
