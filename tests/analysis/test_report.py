import re
import subprocess
import sys

import pytest
from markdown_it import MarkdownIt

from knnlab import KnnlabError, compare
from knnlab.analysis import phrases, report
from knnlab.analysis.report import escape
from tests import dashboard
from tests.dashboard import HOSTILE_NAME

runs = dashboard.runs


def markdown_texts(source):
    """The text of each cell and paragraph, which must hold no markup."""
    blocks = [
        token.children for token in MarkdownIt().enable("table").parse(source) if token.type == "inline"
    ]
    assert {child.type for children in blocks for child in children} == {"text"}
    return ["".join(child.content for child in children) for children in blocks]


@pytest.mark.parametrize("suffix", report.FORMATS)
def test_a_report_gives_the_tests_and_a_full_caption(runs, suffix):
    chosen = [runs.baseline, runs.sliding, runs.imported, runs.idm]
    text = report.render(chosen, suffix, k=3).replace("\\", "").replace("&#39;", "'")
    for test in compare(*chosen, k=3):
        assert phrases.points(test.difference, test.ci_low, test.ci_high) in text
        assert phrases.p_value(test.holm_p).removeprefix("< ") in text
    for words in ("n = 597", "k = 3", f"reference is run {runs.baseline.run_id}, baseline", "McNemar"):
        assert words in text
    assert "Holm's correction for 3 comparisons" in text
    assert phrases.INEXACT in text


@pytest.mark.parametrize("suffix", report.FORMATS)
@pytest.mark.parametrize("kind", ["imported", "embedding", "float"])
def test_one_run_makes_a_report(runs, kind, suffix):
    run = getattr(runs, kind)
    text = report.render([run.run_id], suffix).replace("\\", "")
    assert phrases.accuracy(run) in text
    assert "McNemar" not in text


def test_different_samples_are_paired_only_on_request(runs):
    chosen = [runs.embedding, runs.other_embedding]
    with pytest.raises(KnnlabError, match="--same-samples"):
        report.render(chosen, ".md", strict=True)
    assert "better" in markdown_texts(report.render(chosen, ".md", same_samples=True))


def test_html_is_one_file_with_its_charts(runs, tmp_path):
    file, ids = tmp_path / "report.html", [str(runs.hostile.run_id), str(runs.hostile_other.run_id)]
    subprocess.run([sys.executable, "-m", "knnlab", "report", *ids, "--output", file], check=True)
    text = file.read_text(encoding="utf-8")
    assert text.count("<svg") == text.count("<figure>") == 6
    assert "Accuracy against blur sigma" in text
    assert not {"script", "img", "link", "b", "a", "image"} & set(re.findall(r"<(\w+)", text))


def test_markdown_keeps_names_as_text(runs):
    texts = markdown_texts(report.render([runs.hostile, runs.hostile_other], ".md"))
    assert f"{runs.hostile.run_id} · {HOSTILE_NAME}" in texts
    assert any(f"reference is run {runs.hostile.run_id}, {HOSTILE_NAME}" in text for text in texts)


@pytest.mark.parametrize("text", ["1. one", "- two", "+ three", "# four", "> five", "&amp;", "~~six~~", "7)"])
def test_markdown_starts_no_block(text):
    assert MarkdownIt().render(escape.markdown(text)).startswith("<p>")
    assert markdown_texts(escape.markdown(text)) == [text]


def test_latex_keeps_names_as_text(runs):
    assert escape.latex(r"50%& a_b \input{x} $--") == r"50\%\& a\_b \textbackslash{}input\{x\} \$-{}-"
    text = report.render([runs.hostile, runs.hostile_other], ".tex")
    bare = re.sub(r"\\.", "", text)
    rows = [line for line in bare.splitlines() if " & " in line]
    assert [row.count("&") for row in rows[:4]] == [8, 8, 8, 3]
    assert not set("%$#_<>") & set("".join(rows))
    assert bare.count("{") == bare.count("}")
