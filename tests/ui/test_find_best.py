import pytest

import knnlab
from knnlab import store
from knnlab.runs.experiment import Experiment
from tests.dashboard import birds
from tests.ui.test_pages import visit


def words(run):
    page = visit("find_best", run=run)
    return " ".join(each.value for each in (*page.info, *page.success, *page.warning, *page.markdown))


def test_a_nested_search_is_shown_until_its_last_run_is_deleted():
    nested = knnlab.tune(birds(30), label="species", cv=2)
    plain, best, _ = store.runs()
    assert "than dataframe/plain" in words(best) and "made again in each fold" in words(nested)
    store.delete([nested.run_id])
    assert "optimistic" in words(best) and "dataframe/plain" not in words(best)
    store.delete([plain.run_id, best.run_id])
    assert "is deleted" in words(best)


def test_a_stopped_search_names_its_leader(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Experiment, "evaluate", interrupt)
    with pytest.raises(KeyboardInterrupt):
        knnlab.tune(birds(30), label="species")
    assert "nothing was tested" in words(1)
