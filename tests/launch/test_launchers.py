"""The launchers, run as a user would, against the commands of stand_ins.py."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import pytest

ROOT = Path(__file__).parents[2]
CONFIG = "--config=configs/restyle_id.py:scale"
BUCKET = "--workdir=gs://bucket/run"
GKE = ["gke", "--cluster=c", "--workload=w", "--image=registry.example/jaxmorph:1"]
LAUNCHERS = {
    "local": ["local", "--processes=1", "--restart-delay=0"],
    "tpu_vm": ["tpu_vm", "--tpu=t", "--zone=z", "--python=python", "--restart-delay=0"],
    "gke_tpu": [*GKE, "--tpu-type=v5litepod-16"],
    "gke_gpu": [*GKE, "--gpu-type=h100-80gb-8", "--nodes=2"],
    "slurm": ["slurm", "--gpus-per-node=4", "--nodes=2"],
}
RECREATE = [
    "--accelerator-type=v4-32",
    "--runtime-version=tpu-ubuntu2204-base",
    "--setup=echo ok >>set-up",
]
# Arguments that any shell, manifest or batch script on the way would be tempted to rewrite.
AWKWARD = [
    '--config.data.root=/my  photos/it\'s "here"',
    "--config.model.widths=(64, 128)",
    "--config.a=$HOME $(HOME) $$ ${HOME} `echo x >ran`; echo x >ran & $(echo x >ran) | * ~ # !",
    "--config.b=back\\slash %41 {braces}: é\nEND\n#SBATCH --nodes=9",
    "",
    "~",
    "--",
]

if not shutil.which("flock"):
    pytest.skip("the stand-in hosts need flock", allow_module_level=True)


class World:
    """A folder to launch from, in which no real service can be reached.

    Its PATH holds only the stand-ins and a few basic tools, and its `jaxmorph` is a stand-in too.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.bin = folder / "bin"
        self.env = {"PATH": str(self.bin), "HOME": str(folder), "PYTHONUTF8": "1"}
        stand_in = Path(__file__).with_name("stand_ins.py").read_text()

        self.bin.mkdir()
        for service in ("gcloud", "xpk", "sbatch", "srun", "scontrol"):
            self._add_program(service, f"#!{sys.executable} -IS\n{stand_in}")
        self._add_program("python", f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -S "$@"\n')
        for tool in ("bash", "cat", "env", "flock"):
            (self.bin / tool).symlink_to(str(shutil.which(tool)))

        (folder / "jaxmorph").mkdir()
        (folder / "jaxmorph/__init__.py").touch()
        (folder / "jaxmorph/train.py").write_text(stand_in)
        (folder / "calls.jsonl").touch()
        self.plan()

    def _add_program(self, name: str, text: str) -> None:
        (self.bin / name).write_text(text)
        (self.bin / name).chmod(0o755)

    def plan(self, **answers: object) -> None:
        """Sets what each stand-in answers in turn, as `train0=[143, 0]` for process 0."""
        (self.folder / "plan.json").write_text(json.dumps(answers))

    def start(
        self, launcher: str, *options: str, trainer: list[str] | None = None
    ) -> subprocess.Popen[str]:
        script, *usual = LAUNCHERS[launcher]
        command = [sys.executable, "-S", str(ROOT / f"launch/{script}.py"), *usual, *options, "--"]
        command += [CONFIG, BUCKET] if trainer is None else trainer
        return subprocess.Popen(
            command,
            cwd=self.folder,
            env=self.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def finish(self, process: subprocess.Popen[str]) -> int:
        self.out, self.err = process.communicate(timeout=50)
        assert "Traceback" not in self.err, self.err
        return process.returncode

    def run(self, launcher: str, *options: str, trainer: list[str] | None = None) -> int:
        return self.finish(self.start(launcher, *options, trainer=trainer))

    def calls(self, prefix: str = "") -> list[dict[str, Any]]:
        lines = (self.folder / "calls.jsonl").read_text().split("\n")[:-1]
        return [call for call in map(json.loads, lines) if call["key"].startswith(prefix)]

    def history(self, prefix: str = "") -> list[str]:
        return [call["key"] for call in self.calls(prefix)]

    def wait_for(self, prefix: str, count: int = 1) -> None:
        for _ in range(3000):
            if len(self.calls(prefix)) >= count:
                return
            time.sleep(0.01)
        pytest.fail(f"no {prefix} call")


@pytest.fixture
def world(tmp_path: Path) -> World:
    return World(tmp_path)


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_arguments_arrive_intact_and_the_dry_run_prints_the_same_command(
    world: World, launcher: str
) -> None:
    trainer = [CONFIG, BUCKET, *AWKWARD]
    assert world.run(launcher, "--dry-run", trainer=trainer) == 0
    (check,) = world.calls()
    assert check["key"] == "check"
    assert check["arguments"][-len(trainer) :] == trainer

    # The printed commands, pasted into a shell, and then the launcher itself.
    subprocess.run(
        ["bash", "-c", world.out], cwd=world.folder, env=world.env, check=True, capture_output=True
    )
    assert world.run(launcher, trainer=trainer) == 0
    pasted, launched = (call["arguments"] for call in world.calls("train"))
    assert pasted[-len(trainer) :] == launched[-len(trainer) :] == trainer
    assert not (world.folder / "ran").exists()
    if launcher != "local":  # whose port differs
        assert pasted == launched
    if launcher == "gke_gpu":
        join = [
            "--coordinator=127.0.0.1:6002",
            "--coordinator_bind=0.0.0.0:6002",
            "--num_processes=2",
        ]
        assert launched == [*join, "--process_id=1", *trainer]
    elif launcher != "local":
        assert launched == ["--distributed", *trainer]


@pytest.mark.parametrize("launcher", ["local", "tpu_vm", "gke_tpu", "slurm"])
@pytest.mark.parametrize(("codes", "starts"), [([143, 0], 2), ([1], 3), ([2], 1), ([3], 1)])
def test_restarts_are_bounded_and_only_for_interruptions(
    world: World, launcher: str, codes: list[int], starts: int
) -> None:
    world.plan(train0=codes)
    code = world.run(launcher, "--max-restarts=2")
    assert len(world.calls("train")) == starts
    assert code == (codes[-1] if launcher in ("local", "tpu_vm") else 0)  # the others only submit


@pytest.mark.parametrize(
    ("launcher", "options", "trainer", "reason"),
    [
        *((name, [], ["--config=configs/restyle_id.py", BUCKET], "preset") for name in LAUNCHERS),
        ("local", [], [], "preset"),
        ("local", [], [CONFIG, CONFIG], "one config"),
        ("local", [CONFIG], [], "after --"),
        ("local", ["--processes=0"], None, "at least 1"),
        ("local", [], [CONFIG, "--process_id", "1"], "--process_id"),
        ("slurm", [], [CONFIG, "--dry_run"], "--dry-run"),
        ("tpu_vm", [], [CONFIG], "gs://"),
        ("tpu_vm", [], [CONFIG, BUCKET, "--workdir", "runs/a"], "gs://"),
        ("tpu_vm", RECREATE[:2], None, "--setup"),
        ("tpu_vm", RECREATE[1:], None, "--accelerator-type"),
        ("gke_gpu", [], [CONFIG, "--workdir=runs/a"], "gs://"),
        ("gke_tpu", ["--nodes=2"], None, "--nodes"),
        ("gke_tpu", ["--image=a; b"], None, "--image"),
        ("slurm", ["--time=soon"], None, "--time"),
    ],
)
def test_bad_input_is_one_line(
    world: World, launcher: str, options: list[str], trainer: list[str] | None, reason: str
) -> None:
    assert world.run(launcher, *options, trainer=trainer) == 2
    assert reason in world.err
    assert world.err.count("\n") == 1
    assert not world.calls()


@pytest.mark.parametrize(
    ("launcher", "options", "flags"),
    [
        ("local", ["--processes=3", "--devices-per-process=2"], ["--devices=6"]),
        ("slurm", [], ["--devices=8"]),
        ("gke_gpu", [], ["--devices=16", "--settings_only"]),
        ("gke_tpu", ["--slices=2"], ["--devices=32", "--settings_only"]),
        ("gke_tpu", ["--tpu-type=v5p-2x2x4"], ["--devices=16", "--settings_only"]),
        ("tpu_vm", RECREATE, ["--devices=16", "--settings_only"]),
    ],
)
def test_a_dry_run_fails_with_the_trainers_check_on_the_jobs_devices(
    world: World, launcher: str, options: list[str], flags: list[str]
) -> None:
    world.plan(check=[2])
    assert world.run(launcher, "--dry-run", *options) == 2
    assert not world.out
    assert [call["arguments"] for call in world.calls()] == [["--dry_run", *flags, CONFIG, BUCKET]]


def test_a_dry_run_says_what_it_cannot_check(world: World) -> None:
    assert world.run("tpu_vm", "--dry-run") == 0
    assert "Not checked: that the batch divides" in world.err

    assert world.run("tpu_vm", "--dry-run", trainer=["--config=mine/run.py:scale", BUCKET]) == 0
    assert "mine/run.py is not on this machine" in world.err

    (world.folder / "jaxmorph/train.py").write_text("import absent")
    assert world.run("gke_tpu", "--dry-run") == 0
    assert "cannot import jaxmorph here" in world.err
    assert world.out.startswith("xpk ")


def test_a_dry_run_with_the_real_trainer_refuses_a_missing_data_set(tmp_path: Path) -> None:
    launcher = [sys.executable, str(ROOT / "launch/slurm.py"), "--gpus-per-node=4", "--dry-run"]
    trainer = ["--config=configs/restyle_id.py:test", "--config.data.root=absent"]
    done = subprocess.run([*launcher, "--", *trainer], cwd=tmp_path, capture_output=True, text=True)

    assert done.returncode == 2
    assert not done.stdout
    assert done.stderr.startswith("error: data.root=absent: no such")


@pytest.mark.parametrize(
    ("launcher", "platform"),
    [("tpu_vm", "tpu"), ("gke_tpu", "tpu"), ("gke_gpu", "cuda"), ("slurm", "cuda")],
)
def test_a_job_asks_for_its_accelerator(world: World, launcher: str, platform: str) -> None:
    world.env |= {"JAX_PLATFORMS": "cpu", "LD_LIBRARY_PATH": "/own"}
    assert world.run(launcher) == 0
    variables = world.calls("train")[0]["env"]
    assert variables["JAX_PLATFORMS"] == platform
    libraries = "/usr/local/nvidia/lib64:/own" if launcher == "gke_gpu" else "/own"
    assert variables["LD_LIBRARY_PATH"] == libraries


@pytest.mark.parametrize("launcher", ["tpu_vm", "gke_gpu", "slurm"])
def test_a_host_that_cannot_import_jaxmorph_is_not_restarted(world: World, launcher: str) -> None:
    (world.folder / "jaxmorph/train.py").write_text("raise SystemExit(1)")
    assert world.run(launcher) == (2 if launcher == "tpu_vm" else 0)
    assert "cannot import jaxmorph on this host" in world.err
    assert world.err.count("\n") == 1


def test_a_killed_trainer_is_restarted_by_the_launcher_and_not_on_one_host_by_gcloud(
    world: World,
) -> None:
    world.plan(train0=["killed"])
    assert world.run("tpu_vm", "--max-restarts=1") == 128 + signal.SIGKILL
    assert len(world.calls("train")) == 2


def test_attached_storage_brings_a_note_on_the_work_directorys_bucket(world: World) -> None:
    assert world.run("gke_tpu", "--xpk-option=--storage=faces") == 0
    assert "gs://bucket must be one of them" in world.err


@pytest.mark.parametrize(
    ("launcher", "tool"), [("tpu_vm", "gcloud"), ("gke_tpu", "xpk"), ("slurm", "sbatch")]
)
def test_a_missing_tool_is_named(world: World, launcher: str, tool: str) -> None:
    (world.bin / tool).unlink()
    assert world.run(launcher) == 2
    assert world.err == f"error: {tool} is not on PATH\n"


@pytest.mark.parametrize(
    ("launcher", "options", "count"), [("local", ["--processes=2"], 2), ("tpu_vm", [], 1)]
)
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_the_launcher_saves_once_and_ends_the_run(
    world: World, launcher: str, options: list[str], count: int, number: int
) -> None:
    world.plan(train0=["wait"], train1=["wait"])
    process = world.start(launcher, *options)
    world.wait_for("train", count)
    os.killpg(process.pid, number)  # as a terminal does
    assert world.finish(process) == 128 + number
    assert sorted(world.history("SIG")) == [f"SIGTERM{index}" for index in range(count)]
    assert len(world.calls("train")) == count


def test_local_processes_share_a_loopback_coordinator_and_split_the_devices(world: World) -> None:
    assert world.run("local", "--processes=2", "--devices-per-process=2") == 0
    first, second = world.calls("train0") + world.calls("train1")
    assert first["arguments"][:2] == second["arguments"][:2]
    assert first["arguments"][0].startswith("--coordinator=127.0.0.1:")
    assert first["env"] == second["env"] == {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "2"}

    world.env["CUDA_VISIBLE_DEVICES"] = "4,5,6,7"
    assert world.run("local", "--processes=2", "--devices-per-process=2", "--platform=gpu") == 0
    assert world.calls("train0")[-1]["env"]["CUDA_VISIBLE_DEVICES"] == "4,5"
    assert world.calls("train1")[-1]["env"]["CUDA_VISIBLE_DEVICES"] == "6,7"
    assert world.run("local", "--processes=5", "--platform=gpu") == 2


def test_local_kills_a_process_that_hangs_after_its_peer_fails(world: World) -> None:
    world.plan(train0=["hang"], train1=["outlast"])
    assert world.run("local", "--processes=2", "--grace=1") == 3
    assert "Killing" in world.err
    with pytest.raises(ProcessLookupError):
        os.kill(world.calls("train0")[0]["pid"], 0)


def test_local_second_ctrl_c_does_not_wait(world: World) -> None:
    world.plan(train0=["hang"])
    process = world.start("local")
    for awaited in ("train", "SIGTERM"):
        world.wait_for(awaited)
        process.send_signal(signal.SIGINT)
    assert world.finish(process) == 130


def test_a_preempted_tpu_is_recreated_even_if_capacity_is_short_at_first(world: World) -> None:
    world.plan(describe=["READY", "PREEMPTED", ""], train0=[255, 0], create=[1, 0])
    assert world.run("tpu_vm", *RECREATE, "--create-option=--network=n") == 0
    start = ["ssh", "ssh", "ssh", "train0"]  # the setup, the check, and the trainer
    first_attempt = ["describe", *start]
    without_capacity = ["describe", "delete", "create"]
    last_attempt = ["describe", "create", *start]
    assert world.history() == first_attempt + without_capacity + last_attempt

    flags = ["--accelerator-type=v4-32", "--version=tpu-ubuntu2204-base", "--spot", "--network=n"]
    assert world.calls("create")[0]["arguments"][4:] == ["t", "--zone=z", *flags]
    assert (world.folder / "set-up").read_text() == "ok\nok\n"


@pytest.mark.parametrize(
    ("states", "options", "code"),
    [
        (["PREEMPTED"], [], 2),
        (["STOPPED"], RECREATE, 2),
        ([""], RECREATE, 2),
        (["REPAIRING", "", "READY"], RECREATE, 1),
    ],
)
def test_a_tpu_is_not_deleted_otherwise(
    world: World, states: list[str], options: list[str], code: int
) -> None:
    world.plan(describe=states, train0=[1])
    assert world.run("tpu_vm", "--max-restarts=2", *options) == code
    assert not {"delete", "create"} & set(world.history())
    if code == 2:
        assert world.err.count("\n") == 1


def test_a_tpu_start_first_stops_the_trainer_of_a_lost_connection(world: World) -> None:
    world.plan(train0=["wait", 0])
    lost = world.start("tpu_vm")
    world.wait_for("train")
    lost.kill()
    assert world.run("tpu_vm") == 0
    world.finish(lost)
    assert [key for key in world.history() if key[-1] == "0"] == ["train0", "SIGTERM0", "train0"]


def test_the_trainer_is_the_process_that_xpk_signals(world: World) -> None:
    assert world.run("gke_tpu") == 0
    assert world.calls("train")[0]["pid"] == int((world.folder / "subshell").read_text())


def test_slurm_runs_a_task_for_each_gpu_and_stays_cancelled(world: World) -> None:
    world.plan(srun=["scancel"], train0=[143])
    assert world.run("slurm", "--sbatch-option=--partition=gpu") == 0
    assert world.history() == ["sbatch", "srun", "train0"]
    wanted = {
        "--nodes=2",
        "--ntasks-per-node=4",
        "--gpus-per-node=4",
        "--requeue",
        "--partition=gpu",
    }
    assert wanted <= set(world.calls("sbatch")[0]["arguments"])


def test_requeues_by_slurm_itself_count_as_restarts(world: World) -> None:
    world.plan(restart_count=3)
    assert world.run("slurm", "--max-restarts=2") == 0
    assert world.history() == ["sbatch"]
