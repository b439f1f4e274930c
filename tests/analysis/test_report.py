import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from markdown_it import MarkdownIt
from statsmodels.stats.proportion import proportion_confint

import knnlab
from knnlab import KnnlabError, compare
from knnlab.analysis import phrases, report
from knnlab.analysis.report import escape
from tests import commands, dashboard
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


@pytest.mark.parametrize("suffix", [pytest.param(".html", marks=pytest.mark.slow), ".md", ".tex"])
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


@pytest.mark.slow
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


def test_a_report_follows_its_arguments_and_names_what_it_cannot_pair(runs):
    first, chosen = runs.baseline, [runs.baseline, runs.sliding, runs.embedding]
    texts = markdown_texts(report.render(chosen, ".md", interval="clopper-pearson", level=0.99))
    assert phrases.percent(first.accuracy, *proportion_confint(first.correct, first.n, 0.01, "beta")) in texts
    [caption] = [text for text in texts if text.startswith("Accuracy on")]
    for words in (
        "99% Clopper-Pearson",
        "Holm p < 0.01",
        f"Run {runs.embedding.run_id}, {runs.embedding.name}, is not",
    ):
        assert words in caption
    assert {"not tested", "recall", "precision"} <= set(texts)
    assert f"{first.f1:.2%} (" in report.render(chosen, ".md", score="f1")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no TeX engine is installed")
def test_latex_compiles_whatever_the_names(tmp_path):
    assert escape.latex("σ ≥ é") == r"\ensuremath{\sigma} \ensuremath{\geq} \'{e}"
    data = np.arange(40.0)[:, None], np.array(["crème ß", "猫 ą 😀"]).repeat(20)
    made = [knnlab.run(data, name=name) for name in ("σ ≥ 2, µ ≤ ½", f'[Ω] "Жук" {HOSTILE_NAME}')]
    (tmp_path / "report.tex").write_text(report.render(made, ".tex"), encoding="ascii")
    alphabet = " ".join(escape.latex(chr(code)) for code in (*range(0x600), *range(0x1E00, 0x2300)))
    body = rf"\input{{report}} {alphabet}"
    paper = (
        rf"\documentclass{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}{body}\end{{document}}"
    )
    (tmp_path / "paper.tex").write_text(paper, encoding="ascii")
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, check=False, input=b""
    )
    assert done.returncode == 0, done.stdout[-1000:]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on address space")
def test_html_under_a_limit_on_address_space_comes_without_its_charts(runs, tmp_path):
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (4 * 2**30, 4 * 2**30))

    commands.succeed("report", runs.baseline.run_id, "--output", tmp_path / "report.html", preexec_fn=limit)
    text = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert phrases.accuracy(runs.baseline) in text
    assert "<svg" in text or "The charts are left out" in text
