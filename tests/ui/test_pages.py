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
from knnlab.runs.settings import SETTINGS
from knnlab.store import connection
from tests import dashboard
from tests.dashboard import finished_jobs

runs = dashboard.runs

KINDS = ["folds", "sliding", "tangent", "idm", "hostile", "imported", "table", "embedding", "colour", "float"]
KINDS += ["mixed", "coarse", "function", "series"]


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
    assert ("The warping paths" in words(sample)) == (kind == "series")
    for text in ("Not exact" in words(one), "Not exact" in words(sample), "Deformed to fit" in words(sample)):
        assert text == (kind in ("tangent", "idm"))


def test_the_k_slider_reads_stored_predictions(runs):
    page = rerun(visit("run", run=runs.sliding).slider[0].set_value(4))
    assert "583 of 597 correct" in words(page)
    assert page.query_params["k"] in ("4", ["4"])


def test_a_link_to_what_is_gone_says_so(runs):
    page = visit("sample", run=9999, sample=10**9, k="many", other="<b>")
    assert "The link names run 9999" in words(page)
    assert not page.header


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
    assert "“Same samples”" in words(page)
    assert not page.success
    assert "points better than embedding" in words(rerun(page.checkbox[0].check()))


def test_runs_are_filtered(runs):
    def found(words, **more):
        return list(visit("runs", filter=words, **more).dataframe[0].value.run_id)

    assert found("SLID photos") == found(f"id={runs.colour.run_id}") == [runs.colour.run_id]
    assert found("k=20 stratified") == [runs.other_embedding.run_id, runs.embedding.run_id]
    assert found("no such") == []
    assert found("no such", runs=runs.table) == [runs.table.run_id]


def test_runs_are_renamed_and_deleted():
    knnlab.run("digits", metric=["euclidean", "cosine"], train_size=50, test_size=10)
    page = visit("runs", runs=2)
    assert field(page, "button", "Compare").disabled
    rerun(field(page, "button", "Rename").click())
    field(page, "text_input", "Name").set_value("renamed")
    field(page, "button", "Rename").click()  # here a dialog does not stay open by itself
    rerun(field(page, "button", "Save").click())
    assert [run.name for run in store.runs()] == ["euclidean", "renamed"]

    page = visit("runs", runs=2)
    assert "This deletes 2 · renamed" in words(rerun(field(page, "button", "Delete").click()))
    field(page, "button", "Delete").click()
    rerun(field(page, "button", "Yes, delete").click())
    assert [run.name for run in store.runs()] == ["euclidean"]


def test_new_run_previews_an_upload_and_runs_a_sweep():
    rows = "".join(f"{n},{n % 7},{'ab'[n > 20]}\n" for n in range(40))
    page = visit("new_run", source="Upload")
    rerun(page.file_uploader[0].set_value(("my table.csv", f"size,age,label\n{rows}".encode(), "text/csv")))
    assert "Read my table.csv: 40 samples" in words(page)

    rerun(field(page, "multiselect", "Metric").set_value(["sliding"]))
    assert "give their shape with “Image shape”" in words(page)
    assert [button.label for button in page.button] == ["Find the best"]

    field(page, "multiselect", "Feature steps").set_value(["standardize"])
    rerun(field(page, "multiselect", "Metric").set_value(["euclidean", "cosine"]))
    assert page.code[0].value.endswith("--features standardize --metric euclidean --metric cosine")
    rerun(field(page, "button", "Start 2 runs").click())
    assert finished_jobs()[0].state == "done"
    assert [(run.dataset, run.name) for run in store.runs()] == [
        ("my table.csv", "euclidean"),
        ("my table.csv", "cosine"),
    ]


@pytest.mark.slow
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


@pytest.mark.parametrize("kind", ["sliding", "idm", "colour"])
def test_try_it_classifies_an_uploaded_image(runs, kind):
    run, file = getattr(runs, kind), io.BytesIO()
    data = store.dataset(run)
    Image.fromarray(data.train.x[1]).save(file, "PNG")
    page = visit("try_it", run=run, input="Upload")
    rerun(page.file_uploader[0].set_value([("one.png", file.getvalue(), "image/png")]))
    assert f"The run says {data.classes[data.train.y[1]]}," in words(page)
    rerun(page.file_uploader[0].set_value([("broken.png", b"not an image", "image/png")]))
    assert "broken.png" in page.error[0].value


def test_try_it_classifies_rows_and_flags_one_that_is_far(runs):
    page = visit("try_it", run=runs.mixed, input="Upload")
    rows = b"id,island,beak,weight\nN1,Dream,35,4000\nN2,Atlantis,18000,\n"
    rerun(page.file_uploader[0].set_value([("new.csv", rows, "text/csv")]))
    shown = page.dataframe[0].value
    assert shown[["id", "label", "far"]].to_numpy().tolist() == [
        ["N1", "adelie", False],
        ["N2", "gentoo", True],
    ]
    assert "N1: The run says adelie" in words(page)
    page.query_params["row"] = "1"
    assert "Do not rely on that" in words(rerun(page))


def test_try_it_classifies_a_typed_row(runs):
    page = visit("try_it", run=runs.mixed)
    assert "The run says gentoo" in words(rerun(field(page, "text_input", "beak").set_value("51.5")))
    assert "The run says adelie" in words(rerun(field(page, "button", "Fill in an example").click()))
    assert "'beak'" in rerun(field(page, "text_input", "beak").set_value("long")).error[0].value


def test_a_row_is_shown_beside_its_neighbours_in_its_own_words(runs):
    table, page = dashboard.birds(), visit("sample", run=runs.mixed)
    sample, shown = page.number_input[0].value, page.dataframe[0].value
    query = f"from neighbors where run_id = {runs.mixed.run_id} and sample_id = {sample} and rank = 1"
    for title, row in (("this sample", sample), ("neighbour 1", store.sql(query).neighbor_id[0])):
        assert shown[title]["island"] == table.island[row]
        assert float(shown[title]["beak"]) == table.beak[row]
        assert (shown[title]["weight"] == "(gap)") == np.isnan(table.weight[row])
    assert shown.share.sum() == pytest.approx(1)
    assert shown.share["island"] == 0


def test_one_sample_says_how_many_more_were_tied(runs):
    page = visit("sample", run=runs.coarse)
    alike = (
        store.sql(f"from training where run_id = {runs.coarse.run_id}").sample_id % 4
        == page.number_input[0].value % 4
    )
    assert f"{alike.sum() - 3} more of the training samples are as near" in words(page)


def test_a_run_with_a_python_function_says_that_it_cannot_be_repeated(runs):
    for name in ("sample", "try_it"):
        assert "made with a Python function" in words(visit(name, run=runs.function))


def test_the_preview_lists_the_columns_and_lets_the_user_decide(tmp_path):
    dashboard.birds().to_csv(tmp_path / "birds.csv", index=False)
    page = visit("new_run", source="Path", path=f'"{tmp_path / "birds.csv"}"', label="kind")
    assert "species" in field(page, "selectbox", "Label column").options
    rerun(field(page, "selectbox", "Label column").set_value("species"))
    rerun(field(page, "multiselect", "Leave out").set_value(["island"]))
    decided = page.dataframe[0].value.set_index("column")
    assert list(decided.kind) == ["left out", "left out", "number", "number", "label"]
    assert decided.gaps["weight"] == 10
    assert page.code[0].value.endswith("--label species --drop island")


def test_a_path_with_no_such_home_gets_a_message():
    assert "~Downloads/x.csv" in words(visit("new_run", source="Path", path="~Downloads/x.csv"))


def test_a_link_cannot_make_the_page_touch_a_network_path(tmp_path):
    dashboard.birds().to_csv(tmp_path / "birds.csv", index=False)
    page = visit("new_run", source="Path", path=f"/{tmp_path}/birds.csv")  # on Linux, two slashes are one
    assert "90 samples" not in words(page)
    assert "90 samples" in words(rerun(field(page, "button", "Read it").click()))


def test_the_form_has_a_field_for_every_setting(tmp_path):
    dashboard.birds().to_csv(tmp_path / "birds.csv", index=False)
    page = visit("new_run", source="Path", path=tmp_path / "birds.csv")
    kinds = ("text_input", "selectbox", "multiselect", "checkbox")
    labels = {each.label.removesuffix(" (optional)") for kind in kinds for each in getattr(page, kind)}
    assert labels == {"Path", *(setting.label for setting in SETTINGS.values())}
    assert "“Test size” is many." in words(rerun(field(page, "text_input", "Test size").set_value("many")))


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
