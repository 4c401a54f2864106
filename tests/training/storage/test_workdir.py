import pytest

from jaxmorph.errors import InputError
from jaxmorph.training.storage.workdir import WorkDirectory


def test_a_run_that_ended_before_its_record_leaves_a_usable_folder(tmp_path):
    of_the_run = (".lock", "data")
    of_the_file_system = (".DS_Store", "lost+found")
    for name in of_the_run + of_the_file_system:
        (tmp_path / name).touch()
    directory = WorkDirectory(tmp_path)
    directory.check_usable()

    (tmp_path / "status.csv").touch()  # another command's folder has a lock too
    with pytest.raises(InputError, match="holds other files"):
        directory.check_usable()


def test_a_host_that_does_not_see_the_leaders_record_is_refused(tmp_path):
    directory = WorkDirectory(tmp_path)
    with pytest.raises(InputError, match="all hosts must share it"):
        directory.check_shared()

    directory.write_record({"seed": 0})
    directory.check_shared()
