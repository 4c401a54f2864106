"""Work directories at gs:// addresses, with a bucket in memory in place of gcsfs."""

import hashlib
import io
import threading
import types

import aiohttp
import fsspec
import pytest
import requests
from etils.epath import backend, gpath
from gcsfs.retry import HttpError

from jaxmorph.errors import InputError, PassingError, exit_code_for
from jaxmorph.training.storage import buckets
from jaxmorph.training.storage.workdir import WorkDirectory

RUN = "gs://bucket/run"


class Bucket(fsspec.AbstractFileSystem):
    """As in Cloud Storage, an object appears when it is closed, and folders are only prefixes."""

    protocol = "gs"
    cachable = False

    def __init__(self):
        super().__init__()
        self.objects = {}
        self.uploads = []  # the names written so far
        self.failures = []  # errors for the next writes
        self.changed = threading.Condition()

    def ls(self, path, detail=True, **_):
        prefix = self._strip_protocol(path) + "/"
        kinds = {}
        for name in list(self.objects):
            if name.startswith(prefix):
                child, slash, _ = name.removeprefix(prefix).partition("/")
                kinds[prefix + child] = "directory" if slash else "file"

        if not detail:
            return list(kinds)
        return [{"name": name, "type": kind, "size": 0} for name, kind in kinds.items()]

    def _open(self, path, mode="rb", **_):
        if mode == "rb":
            return io.BytesIO(self.objects[path])
        if not path.startswith("bucket/"):
            raise FileNotFoundError(path)
        if self.failures:
            raise self.failures.pop()
        return Upload(self, path)

    def await_upload(self):
        with self.changed:
            assert self.changed.wait(60)


class Upload(io.BytesIO):
    def __init__(self, bucket, path):
        super().__init__()
        self.bucket = bucket
        self.path = path

    def close(self):
        if not self.closed:
            with self.bucket.changed:
                self.bucket.objects[self.path] = self.getvalue()
                self.bucket.uploads.append(self.path)
                self.bucket.changed.notify_all()
        super().close()


@pytest.fixture(autouse=True)
def bucket(monkeypatch, tmp_path):
    bucket = Bucket()
    monkeypatch.setattr(backend.fsspec_backend, "fs", lambda path: bucket)
    # With TensorFlow installed, epath would go through that.
    monkeypatch.setattr(gpath, "_is_tf_installed", lambda: False)
    monkeypatch.setattr(fsspec.config, "conf", {})
    monkeypatch.setattr(buckets, "HEARTBEAT_SECONDS", 0.01)
    monkeypatch.setenv("JAXMORPH_CACHE", str(tmp_path / "first host"))
    return bucket


def test_publishes_what_changed_but_not_data(bucket):
    directory = WorkDirectory(RUN)
    with directory.claimed():
        for name in ("metrics.jsonl", "samples/1.png", "data/photo.png"):
            (directory.local / name).parent.mkdir(exist_ok=True)
            (directory.local / name).write_text("one")
        directory.write_record({"seed": 0})
        (directory.local / "metrics.jsonl").write_text("one, two")
        directory.publish()
    uploads = sorted(
        name.removeprefix("bucket/run/") for name in bucket.uploads if not name.endswith(".lock")
    )
    assert uploads == ["config.json", "metrics.jsonl", "metrics.jsonl", "samples/1.png"]
    assert bucket.objects["bucket/run/metrics.jsonl"] == b"one, two"


def test_resumes_from_the_bucket_whatever_the_host_has(bucket, monkeypatch, tmp_path):
    first = WorkDirectory(RUN)
    with first.claimed():
        (first.local / "metrics.jsonl").write_text("one")
        first.write_record({"seed": 0})
        (first.local / "stale.png").touch()
    monkeypatch.setenv("JAXMORPH_CACHE", str(tmp_path / "second host"))
    second = WorkDirectory(RUN)
    with second.claimed():
        assert second.local != first.local
        assert (second.local / "metrics.jsonl").read_text() == "one"
        (second.local / "metrics.jsonl").write_text("one, two")
        second.publish()
    with first.claimed():
        assert {path.name for path in first.local.iterdir()} == {"config.json", "metrics.jsonl"}
        assert (first.local / "metrics.jsonl").read_text() == "one, two"


def test_the_staging_folder_is_where_earlier_releases_left_their_data():
    assert WorkDirectory(RUN).local.name == hashlib.sha256(RUN.encode()).hexdigest()[:16]


def test_only_a_committed_checkpoint_makes_an_earlier_run(bucket):
    directory = WorkDirectory(RUN)
    directory.write_record({"seed": 0})
    bucket.objects["bucket/run/checkpoints/2/_CHECKPOINT_METADATA"] = b"{}"
    assert directory.earlier_record() is None
    bucket.objects["bucket/run/checkpoints/2/commit_success.txt"] = b""
    with pytest.raises(InputError, match="seed was 0, is now 1"):
        directory.check_same_run({"seed": 1})


def test_a_live_lease_is_refused_even_after_a_failed_heartbeat(bucket, monkeypatch):
    with WorkDirectory(RUN).claimed():
        bucket.failures.append(RuntimeError("503"))
        # Waits for a heartbeat and not for a time, which a busy machine could miss.
        monkeypatch.setattr(
            buckets, "time", types.SimpleNamespace(sleep=lambda _: bucket.await_upload())
        )
        with pytest.raises(InputError, match="another run"), WorkDirectory(RUN).claimed():
            pass


def test_a_run_that_was_taken_for_dead_writes_no_more(bucket, monkeypatch):
    directory = WorkDirectory(RUN)
    monkeypatch.setattr(buckets.Lease, "_beat", lambda self: None)  # frozen
    with directory.claimed():
        bucket.objects["bucket/run/.lock"] = b"successor"
        with pytest.raises(InputError, match="another run"):
            directory.write_record({"seed": 0})
    assert bucket.objects == {"bucket/run/.lock": b"successor"}


@pytest.mark.parametrize(
    "failure",
    [
        HttpError({"code": 503, "message": "Backend Error"}),
        HttpError({"code": 429, "message": "Too many requests"}),
        requests.exceptions.ProxyError(),  # gcsfs's 502
        aiohttp.ClientOSError(104, "Connection reset by peer"),
        TimeoutError(),
    ],
)
def test_a_passing_error_is_one_that_launchers_restart(bucket, failure):
    directory = WorkDirectory(RUN)
    bucket.failures.append(failure)
    with pytest.raises(PassingError, match=RUN) as at_start, directory.claimed():
        pass
    bucket.failures.append(failure)
    with pytest.raises(PassingError, match=RUN) as later:
        directory.write_record({"seed": 0})
    assert exit_code_for(at_start.value) == exit_code_for(later.value) == 1


def test_an_abandoned_lease_is_taken_over_and_released(bucket):
    bucket.objects["bucket/run/.lock"] = b"killed"
    with WorkDirectory(RUN).claimed():
        assert bucket.objects["bucket/run/.lock"] not in (b"killed", b"")
    assert bucket.objects["bucket/run/.lock"] == b""


@pytest.mark.parametrize(
    ("location", "failures", "message"),
    [
        ("gs://missing/run", [], "no such bucket"),
        (
            RUN,
            [OSError("Forbidden: run\nread only")],
            "Forbidden: run read only; .* needs roles/storage.objectUser",
        ),
        (
            RUN,
            [HttpError({"code": 401, "message": "Anonymous caller does not have access"})],
            "Anonymous",
        ),
        ("gs://bucket/photos", [], "holds other files"),
        ("gs://", [], "gs://BUCKET/RUN"),
    ],
)
def test_an_unusable_address_is_one_line(bucket, location, failures, message):
    bucket.objects["bucket/photos/a.png"] = b""
    bucket.failures += failures
    with pytest.raises(InputError, match=message), WorkDirectory(location).claimed():
        pass
