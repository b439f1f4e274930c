"""The manual's examples run, and its links and generated tables are current.

A page's python, sh and sql blocks run in order, in one empty folder. Blocks in other languages do not.
A text block right after one is what it prints, with ... for anything.
"""

import doctest
import io
import re
import runpy
import shlex
from contextlib import redirect_stdout
from pathlib import Path
from unittest import mock

import pytest

import knnlab
from knnlab.model.metrics import METRICS
from tests import commands

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|sh|sql)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.MULTILINE | re.DOTALL)


def read(page):
    return page.read_text(encoding="utf-8")


def printed(language, code, names):
    if language == "sql":
        table = knnlab.sql(code)
        assert len(table)
        return table.to_string(index=False)
    if language == "python":
        with redirect_stdout(io.StringIO()) as out:
            exec(code, names)
        return out.getvalue()
    lines = [shlex.split(line, comments=True) for line in code.splitlines()]
    assert {program for program, *_ in lines} == {"knnlab"}
    return "".join(commands.succeed(*words) for _, *words in lines)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(read(page))], ids=lambda page: page.name
)
def test_examples_print_what_the_manual_shows(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, loosely = {}, doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    with mock.patch.dict(METRICS):  # one example adds a row
        for language, code, shown in BLOCK.findall(read(page)):
            text = printed(language, code, names)
            assert not shown or doctest.OutputChecker().check_output(shown, text, loosely), text


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_tables_are_current(page):
    assert runpy.run_path(str(ROOT / "docs" / "refresh.py"))["refreshed"](read(page)) == read(page), (
        "run make docs"
    )
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read(page)):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or f"# {anchor.replace('-', ' ')}\n" in read(target).lower()
