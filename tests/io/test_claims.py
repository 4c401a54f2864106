"""Nothing of the user's is lost, and nothing stale stays."""

import hashlib
from pathlib import Path

import numpy as np
import pytest

from jaxmorph.errors import InputError
from jaxmorph.io import files
from jaxmorph.io.cache import cached
from jaxmorph.io.claims import LEDGER, claim_file, claim_folder
from jaxmorph.io.jobs import Job, JobRunner
from jaxmorph.io.photos import read_notes
from jaxmorph.io.tables.named import read_table
from jaxmorph.io.threads import in_threads
from jaxmorph.weights.folder import Model, check_replaceable, load_model, save_model


def write(path, text, overwrite=False):
    with claim_file(path, overwrite).writing(path) as draft:
        draft.write_text(text)


def test_a_lone_file_is_replaced_only_if_it_is_empty_or_as_jaxmorph_wrote_it(tmp_path):
    (path := tmp_path / "scores.txt").touch()
    write(path, "first")
    write(path, "second")
    path.write_text("edited")
    with pytest.raises(InputError, match=r"scores\.txt: exists, and was changed"):
        write(path, "third")
    assert path.read_text() == "edited"
    write(path, "third", overwrite=True)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["third"]
    with pytest.raises(InputError, match="is an input"):
        claim_file(path, True, [path])


def test_a_folder_is_used_by_one_run_and_a_stored_format_needs_it_empty(tmp_path):
    for name in (".DS_Store", "Thumbs.db"):
        (tmp_path / name).write_text("litter")
    with (
        claim_folder(tmp_path, marker="format.json"),
        pytest.raises(InputError, match="another run"),
    ):
        claim_folder(tmp_path).__enter__()
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        claim_folder(tmp_path, marker="format.json").__enter__()
    with claim_folder(tmp_path, True, "format.json") as claim:
        assert claim.remove([tmp_path / "thesis.tex"]) == 0


def test_fingerprints_follow_contents_and_keep_the_stored_form(tmp_path):
    assert files.fingerprint(["a", (1, 0.5)]) == hashlib.sha256(b"['a', (1, 0.5)]").hexdigest()
    changed = np.zeros(5000)
    changed[2500] = 1
    assert files.fingerprint(changed) != files.fingerprint(np.zeros(5000))
    with pytest.raises(TypeError):
        files.fingerprint(object())
    a, b = tmp_path / "a", tmp_path / "b"
    a.write_text("1"), b.write_text("1")
    assert (
        (before := files.fingerprint_files([a]))
        == files.fingerprint_files([b])
        == files.fingerprint_files([a])
    )
    files.write_text(a, "2")
    assert files.fingerprint_files([a]) != before and files.fingerprint(a) != files.fingerprint(b)


@pytest.fixture
def batch(tmp_path):
    """Runs a batch over stand-in inputs into `out`, and returns the labels that had to be worked on."""

    def run(names, alpha=0.5, table=None, stop_at=None, **options):
        for name in names:
            if not (tmp_path / name).exists():
                files.write_text(tmp_path / name, name)
        jobs = [Job(name, Path(name).stem, [tmp_path / name], {"alpha": alpha}) for name in names]
        running, worked = (
            JobRunner(tmp_path / "out", jobs, [tmp_path / table] if table else [], **options),
            [],
        )

        def work(job, contents):
            if job.label == stop_at:
                raise KeyboardInterrupt
            if contents == [b"bad"]:
                raise InputError("no face")
            worked.append(job.label)
            running.finish(job, np.zeros((4, 4, 3), np.uint8), "A test picture")

        running.run(work, "Testing")
        return sorted(worked)

    return run


def status(tmp_path):
    return {
        row["path"]: (row["status"], row["output"])
        for row in read_table(tmp_path / "out/status.csv", ["path"])
    }


def pictures(tmp_path):
    return sorted(path.name for path in tmp_path.glob("out/*.png"))


@pytest.mark.parametrize("name", ["status.csv", "a.png", "a.npy"])
def test_a_batch_refuses_the_users_files_before_any_work(batch, tmp_path, name):
    files.write_text(mine := tmp_path / "out" / name, "path,status\nmine,fine\n")
    with pytest.raises(InputError, match=f"{name}: exists"):
        batch(["b", "a"], companion=".npy")
    assert mine.read_text() == "path,status\nmine,fine\n" and not (tmp_path / "out/b.png").exists()
    assert batch(["b", "a"], companion=".npy", overwrite=True) == ["a", "b"]


def test_batches_that_follow_one_another_lose_nothing(batch, tmp_path):
    batch(["x/a", "x/b"], table="first.csv")
    batch(["y/a", "c"], table="second.csv")
    assert status(tmp_path).keys() == {"x/a", "x/b", "y/a", "c"}
    assert sorted(output for _, output in status(tmp_path).values()) == pictures(tmp_path)
    assert batch(["x/a", "x/b"], table="first.csv") == batch(["y/a", "c"], table="second.csv") == []
    before = pictures(tmp_path)
    assert batch(["c"], alpha=0.3, table="third.csv") == ["c"] and set(before) < set(
        pictures(tmp_path)
    )
    with claim_folder(tmp_path / "out"), pytest.raises(InputError, match="another run"):
        batch(["d"])


def test_a_row_that_leaves_the_list_or_now_fails_leaves_the_folder(batch, tmp_path):
    batch(["a", "b", "c"], table="pairs.csv")
    (tmp_path / "c").write_text("bad")
    assert batch(["a", "c"], table="pairs.csv") == []
    assert status(tmp_path) == {"a": ("ok", "a.png"), "c": ("failed", "")} and pictures(
        tmp_path
    ) == ["a.png"]


def test_a_stopped_rerun_leaves_no_mixture(batch, tmp_path, monkeypatch):
    batch(["a", "b", "c"])
    monkeypatch.setattr("jaxmorph.io.jobs.in_threads", lambda work, jobs, _: list(map(work, jobs)))
    with pytest.raises(KeyboardInterrupt):
        batch(["a", "b", "c"], alpha=0.3, stop_at="b")
    assert [read_notes(path)["recipe"]["alpha"] for path in tmp_path.glob("out/*.png")] == [0.3]
    assert {state for state, _ in status(tmp_path).values()} == {"pending"}
    monkeypatch.setattr("jaxmorph.io.jobs.in_threads", in_threads)
    assert batch(["a", "b", "c"], alpha=0.3) == ["b", "c"]


def test_a_batch_folder_without_a_ledger_resumes(batch, tmp_path):
    batch(["a"])
    (tmp_path / "out" / LEDGER).unlink()
    assert batch(["a", "b"]) == ["b"]


def test_a_model_is_saved_again_beside_the_users_files(tmp_path):
    save_model(Model("stylegan2", {}, {"step": 1}), tmp_path)
    for name in (".DS_Store", "README.md"):
        (tmp_path / name).write_text("mine")
    save_model(Model("stylegan2", {}, {"step": 2}), tmp_path)
    assert (
        load_model(tmp_path).about == {"step": 2} and (tmp_path / "README.md").read_text() == "mine"
    )
    (tmp_path / "config.json").write_text('{"format_version": 1, "config": {}}')
    with pytest.raises(InputError, match="holds other files"):
        check_replaceable(tmp_path)


def test_an_empty_cache_file_is_rebuilt(tmp_path):
    (tmp_path / "latents.npy").touch()
    assert cached(tmp_path / "latents.npy", ["a"], lambda photos: [[7]], 1, np.int8)["a"] == [7]
