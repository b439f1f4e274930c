"""Each page's script, run by itself as a cold link would run it."""

import io
import subprocess
import sys
import tomllib

import numpy as np
import pytest
from PIL import Image
from streamlit.testing.v1 import AppTest

import knnlab
from knnlab import datasets, store, ui
from knnlab.core import limits, paths
from knnlab.runs import jobs
from knnlab.store import connection
from tests import dashboard
from tests.dashboard import finished_jobs

runs = dashboard.runs

KINDS = ["folds", "sliding", "tangent", "idm", "hostile", "imported", "table", "embedding", "colour", "float"]


def visit(name, **parameters):
    page = AppTest.from_file(paths.BUNDLE / "pages" / f"{name}.py", default_timeout=180)
    for key, value in parameters.items():
        values = value if isinstance(value, list) else [value]
        page.query_params[key] = [str(getattr(each, "run_id", each)) for each in values]
    return rerun(page)


def rerun(element):
    page = element.run()
    assert not page.exception, page.exception[0].stack_trace
    return page


def words(page):
    kinds = ("header", "subheader", "markdown", "caption", "info", "success", "warning", "error", "code")
    text = "\n".join(element.value for kind in kinds for element in getattr(page, kind))
    return text.replace(":red[]", "").replace("\\", "")


def field(page, kind, label):
    [found] = [element for element in getattr(page, kind) if element.label == label]
    return found


def test_the_menu_lists_every_script():
    assert set(ui.PAGES) == {file.stem for file in (paths.BUNDLE / "pages").glob("*.py")}


def test_the_server_is_private_by_default():
    config = tomllib.loads((paths.BUNDLE / ".streamlit" / "config.toml").read_text(encoding="utf-8"))
    assert set(config["server"]["allowedHosts"]) == {"127.0.0.1", "localhost"}
    assert config["server"]["maxUploadSize"] == limits.MAX_UPLOAD_MB
    assert not config["server"]["showEmailPrompt"]
    assert config["client"]["showErrorDetails"] == "none"


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_run_can_be_looked_into(runs, kind):
    run = getattr(runs, kind)
    one, sample = visit("run", run=run), visit("sample", run=run)
    assert not one.error and not sample.error
    assert f"{run.correct:,} of {run.n:,} correct" in words(one)
    assert ("The neighbours that voted" in words(sample)) == (kind != "imported")
    assert ("Each fold" in words(one)) == (kind == "folds")
    assert ("displacement field" in words(sample)) == (kind == "idm")
    for text in ("Not exact" in words(one), "Not exact" in words(sample), "Deformed to fit" in words(sample)):
        assert text == (kind in ("tangent", "idm"))


def test_the_k_slider_reads_stored_predictions(runs):
    page = rerun(visit("run", run=runs.sliding).slider[0].set_value(4))
    assert "583 of 597 correct" in words(page)
    assert page.query_params["k"] in ("4", ["4"])


def test_a_link_to_what_is_gone_says_so(runs):
    page = visit("sample", run=9999, sample=10**9, k="many", other="<b>")
    assert "The link names run 9999" in words(page)
    assert "The neighbours that voted" in words(page)


def test_the_sample_field_steps_through_a_hold_out(runs):
    ids = store.sql(f"from predictions where run_id = {runs.float.run_id} order by sample_id").sample_id
    page = visit("sample", run=runs.float, sample=ids[5])
    assert rerun(page.number_input[0].increment()).number_input[0].value == ids[6]
    assert rerun(page.number_input[0].decrement()).number_input[0].value == ids[5]


def test_compare_tests_each_run_against_the_reference(runs):
    chosen = [runs.sliding, runs.baseline, runs.imported, runs.table]
    page = visit("compare", runs=chosen, reference=runs.baseline, other=runs.imported, k=3)
    assert knnlab.compare(runs.baseline, runs.sliding, runs.imported, k=3)[1].verdict in words(page)
    assert "cannot be paired" in page.warning[0].value
    assert len(page.table[0].value) == 4

    rerun(field(page, "selectbox", "Interval").set_value("wald"))
    rerun(field(page, "number_input", "Level, %").set_value(99.0))
    assert page.table[0].value["accuracy (99% interval)"][0] == "96.82% (94.97 to 98.67)"


def test_compare_pairs_two_embeddings_on_request(runs):
    page = visit("compare", runs=[runs.embedding, runs.other_embedding])
    assert "--same-samples" in words(page)
    assert not page.success
    assert "points better than embedding" in words(rerun(page.checkbox[0].check()))


def test_runs_are_filtered_renamed_and_deleted():
    knnlab.run("digits", metric=["euclidean", "sliding"], train_size=50, test_size=10)
    assert list(visit("runs", filter="SLID digits").dataframe[0].value.run_id) == [2]
    assert visit("runs", filter="no such").dataframe[0].value.empty
    page = visit("runs", runs=2)
    assert field(page, "button", "Compare").disabled
    assert "cannot be undone" in words(rerun(field(page, "button", "Delete").click()))
    assert len(store.runs()) == 2


def test_new_run_previews_an_upload_and_runs_a_sweep():
    rows = "".join(f"{n},{n % 7},{'ab'[n > 20]}\n" for n in range(40))
    page = rerun(visit("new_run").segmented_control[0].set_value("Upload"))
    rerun(page.file_uploader[0].set_value(("my table.csv", f"size,age,label\n{rows}".encode(), "text/csv")))
    assert "Read my table.csv: 40 samples" in words(page)

    rerun(field(page, "multiselect", "Metric").set_value(["sliding"]))
    assert "--image-shape" in words(page)
    assert not page.button

    field(page, "multiselect", "Feature steps").set_value(["standardize"])
    rerun(field(page, "multiselect", "Metric").set_value(["euclidean", "cosine"]))
    assert page.code[0].value.endswith("--features standardize --metric euclidean --metric cosine")
    rerun(field(page, "button", "Start 2 runs").click())
    assert finished_jobs()[0].state == "done"
    assert [(run.dataset, run.name) for run in store.runs()] == [
        ("my table.csv", "euclidean"),
        ("my table.csv", "cosine"),
    ]


def test_a_study_runs_on_a_users_file(tmp_path):
    digits = datasets.load("digits").train
    np.savez(tmp_path / "mine.npz", X=digits.x[:100], y=digits.y[:100])
    page = visit("preprocessing", data="own")
    rerun(field(page, "text_input", "Path").set_value(str(tmp_path / "mine.npz")))
    rerun(field(page, "button", "Run").click())
    assert finished_jobs()[0].state == "done"
    text = words(rerun(page))
    for part in ("The best five", "Never test on the training set", "binomial", "after deskew"):
        assert part in text
    assert "published" not in text


def test_without_mnist_the_landing_page_says_so_and_uses_digits(tmp_path, monkeypatch):
    monkeypatch.setenv("KNNLAB_DATA", str(tmp_path / "data"))
    page = visit("sliding_window")
    finished_jobs()
    text = words(rerun(page))
    assert "mnist is not on disk" in text
    assert knnlab.compare("baseline", "sliding").verdict in text
    assert len(jobs.listed()) == 1


@pytest.mark.parametrize("kind", ["sliding", "idm", "colour"])
def test_try_it_classifies_an_uploaded_image(runs, kind):
    run, file = getattr(runs, kind), io.BytesIO()
    data = store.dataset(run)
    Image.fromarray(data.train.x[1]).save(file, "PNG")
    page = rerun(visit("try_it", run=run).segmented_control[0].set_value("Upload"))
    rerun(page.file_uploader[0].set_value(("one.png", file.getvalue(), "image/png")))
    assert f"The run says {data.classes[data.train.y[1]]}," in words(page)
    rerun(page.file_uploader[0].set_value(("broken.png", b"not an image", "image/png")))
    assert "broken.png" in page.error[0].value


def test_try_it_classifies_rows(runs):
    page = visit("try_it", run=runs.table)
    rerun(page.file_uploader[0].set_value(("new.csv", b"width,open,*depth*\n3,0,0\n-3,0,0\n", "text/csv")))
    assert "The run says wide" in words(page)
    assert "The run says narrow" in words(rerun(page.number_input[0].increment()))


def test_sql_shows_thumbnails_odd_columns_and_plain_errors(runs):
    rows = f"({runs.colour.run_id}, 0), ({runs.table.run_id}, 0), ({runs.colour.run_id}, 999), (NULL, -1)"
    page = visit(
        "sql", query=f"select *, 1 a, 2 a, union_value(b := 7) u from (values {rows}) t(run_id, sample_id)"
    )
    assert list(page.dataframe[0].value[" image"].notna()) == [True, False, False, False]
    assert list(page.dataframe[0].value.u) == ["7"] * 4
    page.text_area[0].set_value("select wrong from runs")
    assert "wrong" in rerun(field(page, "button", "Run").click()).error[0].value


def test_a_busy_store_gives_a_plain_message(runs, monkeypatch):
    monkeypatch.setattr(connection, "READ_PATIENCE", 0.01)
    hold = "import duckdb, sys; held = duckdb.connect(sys.argv[1]); print(flush=True); sys.stdin.read()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold, connection.path()], **pipes) as client:
        client.stdout.readline()
        for name in ui.PAGES.keys() - {"new_run"}:  # which needs no store
            assert "is held by" in visit(name).warning[0].value
    assert visit("runs").dataframe
