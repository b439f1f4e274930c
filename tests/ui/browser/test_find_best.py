"""From a file to the best pipeline, and on to its evidence."""

from urllib.parse import urlencode

from tests.dashboard import HOSTILE, birds
from tests.ui.browser.driving import press, shows, visit


def test_one_button_finds_the_best_and_leads_on(fresh, tmp_path):
    birds().rename(columns={"beak": HOSTILE[1]}).to_csv(file := tmp_path / "birds.csv", index=False)
    visit(fresh, "new_run?" + urlencode({"source": "Path", "path": file}))
    press(fresh, "Find the best")
    page = shows(fresh, "What each choice was worth")
    assert "birds.csv/plain" in page and "the winner" in page and HOSTILE[1] in page
    fresh.get_by_role("link", name="Open the result").click()
    shows(fresh, "Start another")
    fresh.get_by_role("link", name="Compare with the plain run").click()
    assert "birds.csv/best" in shows(fresh, "McNemar")
