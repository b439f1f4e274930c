import psutil
import pytest

from knnlab import store
from knnlab.runs import jobs
from tests.dashboard import finished_jobs, until

LONG = {"data": "digits", "features": [f"blur:{sigma / 100}" for sigma in range(1, 900)]}


@pytest.mark.slow
def test_jobs_run_in_turn_and_a_failure_is_a_message():
    jobs.submit("sweep", {"data": "digits", "train_size": [50, 100]})
    jobs.submit("mistake", {"data": "digits", "train_size": 2, "k": 5})
    jobs.submit("last", {"data": "digits", "name": "last"})
    sweep, mistake, last = finished_jobs()
    assert [(job.state, job.run_ids) for job in (sweep, last)] == [("done", [1, 2]), ("done", [3])]
    assert "Run 2 of 2: train=100" in sweep.said
    assert mistake.state == "failed"
    assert mistake.error == "k is 5, but there are only 2 training samples. Lower it."
    assert [run.name for run in store.runs()] == ["train=50", "train=100", "last"]
    jobs.dismiss(mistake)
    assert [job.title for job in jobs.listed()] == ["sweep", "last"]


@pytest.mark.slow
def test_cancelling_keeps_finished_runs_and_lets_the_queue_go_on():
    jobs.submit("long", LONG)
    jobs.submit("never", {"data": "digits", "name": "never"})
    jobs.submit("next", {"data": "digits", "name": "next"})
    until(lambda: jobs.listed()[0].run_ids)
    assert [job.state for job in jobs.listed()] == ["running", "queued", "queued"]
    for job in jobs.listed()[1::-1]:
        jobs.cancel(job)
    assert [job.state for job in finished_jobs()] == ["cancelled", "cancelled", "done"]
    names = {run.name for run in store.runs()}
    assert {"blur:0.01", "next"} <= names
    assert "never" not in names


@pytest.mark.slow
def test_cancelled_tuning_keeps_its_trials():
    jobs.submit("tune", {"data": "digits"}, tune=True)
    until(lambda: any("lead" in line.lower() for line in jobs.listed()[0].said))
    jobs.cancel(jobs.listed()[0])
    assert [job.state for job in finished_jobs()] == ["cancelled"]
    assert len(store.sql("from trials")) > 0


def test_a_killed_job_is_shown_as_failed():
    jobs.submit("long", LONG)
    psutil.Process(jobs.listed()[0].pid).kill()
    [job] = finished_jobs()
    assert job.state == "interrupted"
    assert "interrupted" in job.error


@pytest.mark.slow
def test_first_launch_falls_back_to_digits_and_happens_once(tmp_path, monkeypatch):
    monkeypatch.setenv("KNNLAB_DATA", str(tmp_path / "data"))
    jobs.first_launch("sliding-window")
    jobs.first_launch("sliding-window")
    [job] = finished_jobs()
    assert job.state == "done"
    assert str(tmp_path / "data" / "mnist") in job.warning
    assert [run.dataset for run in store.runs()] == ["digits"] * 3

    jobs.dismiss(job)
    store.delete(store.runs())
    jobs.first_launch("sliding-window")
    assert jobs.listed() == []
