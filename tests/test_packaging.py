"""A wheel, unpacked as an installer would, works from another folder without the checkout."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from tests import commands

ROOT = Path(__file__).parent.parent

EVERY_PAGE = """
from streamlit.testing.v1 import AppTest
from knnlab import ui
from knnlab.core import paths

assert paths.BUNDLE.name == "_bundle" and (paths.BUNDLE / ".streamlit" / "config.toml").exists()
for name in ui.PAGES:
    page = AppTest.from_file(paths.BUNDLE / "pages" / f"{name}.py", default_timeout=180).run()
    assert not page.exception and not page.error, name
    print(name)
"""


@pytest.fixture
def installed(tmp_path, monkeypatch):
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as files:
        files.extractall(tmp_path / "site")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    monkeypatch.chdir(tmp_path)


def test_the_wheel_does_not_need_pytest(installed):
    needs = next(Path("site").glob("*.dist-info/METADATA")).read_text(encoding="utf-8").splitlines()
    needs = [line for line in needs if line.startswith("Requires-Dist") and "extra" not in line]
    assert any("duckdb" in line for line in needs)
    assert not any("pytest" in line for line in needs)


@pytest.mark.slow
def test_the_wheel_runs_a_study_a_report_and_every_page(installed):
    assert "Verdict" in commands.succeed("study", "sliding-window", "--data", "digits", cwd=".")
    commands.succeed("report", "baseline", "sliding", "--output", "report.html", cwd=".")
    assert "<svg" in Path("report.html").read_text(encoding="utf-8")
    served = subprocess.check_output([sys.executable, "-c", EVERY_PAGE], text=True).split()
    assert sorted(served) == sorted(page.stem for page in (ROOT / "pages").glob("*.py"))
