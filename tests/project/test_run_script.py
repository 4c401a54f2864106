"""`./run` installs what its command needs, once. A stand-in for Python records what it asks."""

import os
import shutil
import subprocess

import pytest

from tests.support.commands import ROOT

# `-m venv DIR` copies the stand-in there. `-m pip install` logs the target, and fails on request.
STAND_IN = """#!/usr/bin/env bash
if [[ $2 == venv ]]; then
  mkdir -p "$3/bin"
  for tool in python pip jaxmorph pytest ruff mypy; do cp "$0" "$3/bin/$tool"; done
elif [[ $2 == pip ]]; then
  basename "${@: -1}" >> "$PIP_LOG"
  exit "$PIP_STATUS"
else
  echo "$(basename "$0") $*"
fi
"""


class Checkout:
    def __init__(self, folder):
        self.root = folder / "my checkout"
        self.root.mkdir()
        shutil.copy(ROOT / "run", self.root)
        shutil.copy(ROOT / "setup.cfg", self.root)

        self.python = folder / "python"
        self.python.write_text(STAND_IN)
        self.python.chmod(0o755)
        self.log = folder / "pip.log"
        self.log.touch()

    def run(self, *command, pip_status=0):
        settings = {"PYTHON": self.python, "PIP_LOG": self.log, "PIP_STATUS": str(pip_status)}
        return subprocess.run(
            [self.root / "run", *command], env=os.environ | settings, capture_output=True, text=True
        )

    def installs(self):
        return self.log.read_text().replace("my checkout", ".").splitlines()


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)


@pytest.mark.parametrize(
    ("command", "installed"),
    [
        ("jaxmorph --help", "."),
        ("python -m jaxmorph.train", "."),
        ("pytest -q", ".[test]"),
        ("python -m pytest", ".[test]"),
        ("ruff check", ".[lint]"),
        ("mypy jaxmorph", ".[lint]"),
    ],
)
def test_a_command_gets_what_it_needs_once(command, installed, checkout):
    assert checkout.run(*command.split()).stdout == f"{command}\n"
    checkout.run(*command.split())
    checkout.run("jaxmorph", "--help")
    assert checkout.installs() == [installed]


def test_an_extra_is_added_later_and_a_new_setup_is_installed_again(checkout):
    checkout.run("jaxmorph", "--help")
    checkout.run("pytest", "-q")
    (checkout.root / "setup.cfg").write_text("changed")
    checkout.run("jaxmorph", "--help")
    checkout.run("pytest", "-q")
    assert checkout.installs() == [".", ".[test]", ".", ".[test]"]


def test_a_failed_install_runs_nothing_and_is_tried_again(checkout):
    failed = checkout.run("pytest", "-q", pip_status=1)
    assert (failed.returncode, failed.stdout) == (1, "")
    assert checkout.run("pytest", "-q").returncode == 0
    assert checkout.installs() == [".[test]", ".[test]"]
