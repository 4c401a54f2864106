"""A folder of results loses nothing of the user's, and keeps nothing stale."""

from pathlib import Path

import numpy as np
import pytest

from jaxmorph.errors import InputError
from jaxmorph.io import files
from jaxmorph.io.claims import LEDGER, claim_folder
from jaxmorph.io.jobs import Job, JobRunner
from jaxmorph.io.photos import read_notes
from jaxmorph.io.tables.named import read_table


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def run_jobs(tmp_path, out):
    """Runs a job for each named stand-in photo, and returns those that had to be worked on."""

    def run_jobs(names, alpha=0.5, table=None, stop_at=None, **options):
        jobs = []
        for name in names:
            if not (tmp_path / name).exists():
                files.write_text(tmp_path / name, name)
            jobs.append(Job(name, Path(name).stem, [tmp_path / name], {"alpha": alpha}))
        lists = [tmp_path / table] if table else []
        runner = JobRunner(out, jobs, lists, **options)

        worked_on = []

        def work(job, contents):
            if job.label == stop_at:
                raise KeyboardInterrupt
            if contents == [b"bad"]:
                raise InputError("no face")
            worked_on.append(job.label)
            runner.finish(job, np.zeros((4, 4, 3), np.uint8), "A test picture")

        runner.run(work, "Testing")
        return sorted(worked_on)

    return run_jobs


def status_column(folder, column):
    return {row["path"]: row[column] for row in read_table(folder / "status.csv", ["path"])}


def pictures(folder):
    return sorted(path.name for path in folder.glob("*.png"))


@pytest.mark.parametrize("name", ["status.csv", "a.png", "a.npy"])
def test_the_users_files_are_refused_before_any_work(run_jobs, out, name):
    mine = "path,status\nmine,fine\n"
    files.write_text(out / name, mine)

    with pytest.raises(InputError, match=f"{name}: exists"):
        run_jobs(["b", "a"], companion=".npy")
    assert (out / name).read_text() == mine
    assert not (out / "b.png").exists()

    assert run_jobs(["b", "a"], companion=".npy", overwrite=True) == ["a", "b"]


def test_runs_that_follow_one_another_lose_nothing(run_jobs, out):
    run_jobs(["x/a", "x/b"], table="first.csv")
    run_jobs(["y/a", "c"], table="second.csv")
    outputs = status_column(out, "output")
    assert outputs.keys() == {"x/a", "x/b", "y/a", "c"}
    assert sorted(outputs.values()) == pictures(out)

    assert run_jobs(["x/a", "x/b"], table="first.csv") == []
    assert run_jobs(["y/a", "c"], table="second.csv") == []

    assert run_jobs(["c"], alpha=0.3, table="third.csv") == ["c"]
    assert set(outputs.values()) < set(pictures(out))


def test_two_runs_at_once_are_refused(run_jobs, out):
    with claim_folder(out), pytest.raises(InputError, match="another run"):
        run_jobs(["a"])


def test_a_row_that_leaves_the_list_or_now_fails_leaves_the_folder(run_jobs, out, tmp_path):
    run_jobs(["a", "b", "c"], table="pairs.csv")
    (tmp_path / "c").write_text("bad")

    assert run_jobs(["a", "c"], table="pairs.csv") == []
    assert status_column(out, "status") == {"a": "ok", "c": "failed"}
    assert status_column(out, "output") == {"a": "a.png", "c": ""}
    assert pictures(out) == ["a.png"]


def test_a_stopped_rerun_leaves_no_mixture(run_jobs, out, monkeypatch):
    def one_by_one(work, jobs, description):
        return [work(job) for job in jobs]

    monkeypatch.setattr("jaxmorph.io.jobs.in_threads", one_by_one)
    run_jobs(["a", "b", "c"])
    with pytest.raises(KeyboardInterrupt):
        run_jobs(["a", "b", "c"], alpha=0.3, stop_at="b")

    assert [read_notes(path)["recipe"]["alpha"] for path in out.glob("*.png")] == [0.3]
    assert set(status_column(out, "status").values()) == {"pending"}
    assert run_jobs(["a", "b", "c"], alpha=0.3) == ["b", "c"]


def test_a_released_folder_without_a_ledger_resumes(run_jobs, out):
    run_jobs(["a"])
    (out / LEDGER).unlink()
    assert run_jobs(["a", "b"]) == ["b"]
