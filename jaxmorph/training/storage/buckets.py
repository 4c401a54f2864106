"""What a work directory in Cloud Storage needs: errors told apart, and a lock."""

import contextlib
import threading
import time
import uuid
from collections.abc import Iterator

from etils import epath

from jaxmorph.errors import InputError, PassingError, TrainingError

HEARTBEAT_SECONDS = 10.0
# In heartbeats: how long a lease must stand still to count as abandoned, and how long a run waits
# after taking one, in case another took it at the same moment.
ABANDONED_AFTER = 2.5
CONTESTED_FOR = 0.2
# How gcsfs and TensorStore begin to say that a request will never be granted.
REFUSALS = ("Forbidden", "Bad Request", "PERMISSION_DENIED")


def is_remote(path: object) -> bool:
    return "://" in str(path)


def explained(error: Exception, path: epath.Path) -> Exception:
    """The error to report for a failed request to `path`.

    A missing or forbidden bucket is bad input. Any other failure to reach one is worth a restart.
    """
    if not is_remote(path) or isinstance(error, InputError | PassingError | TrainingError):
        return error

    cause = " ".join(str(error).split()) or type(error).__name__
    if isinstance(error, FileNotFoundError):
        return InputError(f"{path}: no such bucket or object ({cause})")
    if cause.startswith(REFUSALS) or "Anonymous caller" in cause:
        return InputError(
            f"{path}: {cause}; the job's account needs roles/storage.objectUser on the bucket"
        )
    return PassingError(f"{path}: {cause}")


@contextlib.contextmanager
def errors_explained(path: epath.Path) -> Iterator[None]:
    # The errors of gcsfs, aiohttp, google-auth and TensorStore have no narrower base in common.
    try:
        yield
    except Exception as error:
        if not is_remote(path):
            raise
        raise explained(error, path) from None


class Lease:
    """A lock for a bucket, which has none of its own.

    A live run keeps rewriting a file with its name and a new number. A file that stands still is
    abandoned, and an empty one is free.
    """

    def __init__(self, path: epath.Path) -> None:
        self.path = path
        self.owner = uuid.uuid4().hex
        self._released = threading.Event()
        self._heart = threading.Thread(target=self._beat, daemon=True)

    def take(self) -> bool:
        """Takes the lease and starts the heartbeat. False if a live run holds it."""
        seen = self.path.read_text() if self.path.exists() else ""
        if seen:
            time.sleep(ABANDONED_AFTER * HEARTBEAT_SECONDS)
            if self.path.read_text() not in (seen, ""):
                return False

        # Of two runs that start together, the last to write stays.
        self._renew()
        time.sleep(CONTESTED_FOR * HEARTBEAT_SECONDS)
        if not self.is_held():
            return False
        self._heart.start()
        return True

    def is_held(self) -> bool:
        """False once another run has taken this one for dead."""
        return self.path.read_text().startswith(self.owner)

    def release(self) -> None:
        self._released.set()
        self._heart.join()
        with contextlib.suppress(Exception):  # the lease lapses anyway
            if self.is_held():
                self.path.write_text("")

    def _renew(self) -> None:
        self.path.write_text(f"{self.owner} {uuid.uuid4().hex}")

    def _beat(self) -> None:
        while not self._released.wait(HEARTBEAT_SECONDS):
            with contextlib.suppress(Exception):  # one failed request must not end the heartbeat
                if self.is_held():
                    self._renew()
