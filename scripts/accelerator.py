"""Checks and times jaxmorph on the accelerator that is here, and writes one JSON file.

    python scripts/accelerator.py [PART ...] [--out accelerator.json] [--minutes 9.5]

It needs a checkout and the `test` extra, but no data, weights or dlib. Compiling takes most of the
time, so the parts run side by side, each in its own process. `bench` is then timed by itself. A
part that fails, or is still running when the time is up, is recorded as such and stops no other.
On a CPU, the parts take an accelerator's forms and precision.
"""

import argparse
import dataclasses
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from jaxmorph.errors import exit_code_of
from jaxmorph.io.claims import claim_file

ROOT = Path(__file__).parents[1]
FORMAT_VERSION = 1
WORKS = "train_step,doomgan_step,synthesis,inversion,diffae_call,doomgan_morph"
SIDE_BY_SIDE = 6  # more processes than this can exhaust an 80 GB card
TEST_WORKERS = 3
CHECKING_SHARE = 0.7  # of the time; the rest is kept for `bench`
KEPT_OUTPUT = 2000  # characters of a failed command
ENDLESS = 1_000_000  # steps
STEPS_AFTER_RESUMING = 5
WARMING_REPEATS = 1  # of a `bench` that only fills the compilation cache
ENVIRONMENT = {
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    "JAXMORPH_FORMS": "accelerator",
    "JAXMORPH_TEST_ON_ACCELERATOR": "1",  # otherwise the tests keep to the CPU
}
DESCRIBE_DEVICES = """
import json, jax, jaxmorph.backend
first = jax.devices()[0]
print(json.dumps(dict(
    jax=jax.__version__, platform=first.platform, kind=first.device_kind, count=jax.device_count()
)))
"""

Result = dict[str, Any]  # `passed`, and what the part measured


class CommandFailed(Exception):
    pass


@dataclasses.dataclass(frozen=True)
class CommandRunner:
    """Runs Python commands in the checkout, until a deadline."""

    scratch: Path
    deadline: float
    preset: str  # of the main job
    test_workers: int = 0

    def run(
        self,
        *arguments: object,
        codes: Sequence[int] = (0,),
        stop_when: Callable[[], bool] = lambda: False,
    ) -> str:
        """The command's standard output. It is sent SIGTERM once `stop_when()` holds."""
        command = [sys.executable, *map(str, arguments)]
        with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
            process = subprocess.Popen(
                command,
                cwd=ROOT,
                env=os.environ | ENVIRONMENT,
                stdout=output,
                stderr=errors,
                start_new_session=True,
            )
            self._wait_for(process, stop_when)
            output.seek(0)
            errors.seek(0)
            if process.returncode not in codes:
                printed = output.read() + errors.read()
                raise CommandFailed(f"exit code {process.returncode}: {printed[-KEPT_OUTPUT:]}")
            return output.read()

    def _wait_for(self, process: subprocess.Popen, stop_when: Callable[[], bool]) -> None:
        was_told = False
        while process.poll() is None:
            if time.monotonic() > self.deadline:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
                raise CommandFailed("out of time")
            if not was_told and stop_when():
                process.terminate()
                was_told = True
            time.sleep(0.05)


def run_tests(runner: CommandRunner, name: str, *selection: str) -> Result:
    """Each selected test's outcome, with the figures that it recorded."""
    report = runner.scratch / f"{name}.xml"
    options = [f"--numprocesses={runner.test_workers}", "-m", ""]  # with any marker
    reporting = [f"--junitxml={report}", "--override-ini=junit_family=legacy"]
    runner.run("-m", "pytest", *options, *reporting, *selection, codes=(0, 1))

    tests = {}
    for case in ElementTree.parse(report).iter("testcase"):
        figures = {each.attrib["name"]: each.attrib["value"] for each in case.iter("property")}
        problems = [each for each in case if each.tag in ("failure", "error", "skipped")]
        outcome = problems[0].attrib.get("message", problems[0].tag) if problems else "passed"
        tests[case.attrib["name"]] = {"outcome": outcome[:KEPT_OUTPUT], **figures}
    outcomes = {test["outcome"] for test in tests.values()}
    return {"passed": outcomes == {"passed"}, "tests": tests}


def parity(runner: CommandRunner) -> Result:
    """The original code's outputs, in float32."""
    folders = ["tests/models", "tests/losses", "tests/training/tasks"]
    return run_tests(runner, "parity", "-k", "accelerator_forms", *folders)


def bfloat16(runner: CommandRunner) -> Result:
    """Outputs within 2% of float32's, and gradients within a cosine of 0.99."""
    return run_tests(runner, "bfloat16", "tests/nn/test_bfloat16.py")


def training_command(preset: str, workdir: Path, *flags: str) -> list[str]:
    config = f"--config=configs/restyle_id.py:{preset}"
    return ["-m", "jaxmorph.train", config, f"--workdir={workdir}", "--config.log_every=1", *flags]


def losses_in(workdir: Path) -> dict[int, float]:
    """The training loss by step."""
    log = workdir / "metrics.jsonl"
    lines = log.read_text().splitlines(keepends=True) if log.exists() else []
    records = [json.loads(line) for line in lines if line.endswith("\n")]
    return {record["step"]: record["loss"] for record in records if "loss" in record}


def main_job(runner: CommandRunner) -> Result:
    """ReStyle-ID on synthetic people, to its end. The loss must fall."""
    workdir = runner.scratch / "main_job"
    runner.run(*training_command(runner.preset, workdir))
    losses = list(losses_in(workdir).values())
    quarter = max(1, len(losses) // 4)
    first = sum(losses[:quarter]) / quarter
    last = sum(losses[-quarter:]) / quarter
    return {"passed": last < first, "steps": len(losses), "first_loss": first, "last_loss": last}


def resume(runner: CommandRunner) -> Result:
    """A small run is stopped by SIGTERM, and must then go on from the next step."""
    workdir = runner.scratch / "resume"
    command = training_command("test", workdir, f"--config.checkpoint_every={ENDLESS}")
    runner.run(
        *command,
        f"--config.total_steps={ENDLESS}",
        codes=[128 + signal.SIGTERM],
        stop_when=lambda: bool(losses_in(workdir)),
    )
    before = losses_in(workdir)

    last_step = max(before) + STEPS_AFTER_RESUMING
    runner.run(*command, f"--config.total_steps={last_step}")
    after = losses_in(workdir)
    took_every_step = list(after) == list(range(1, last_step + 1))
    kept_earlier_losses = before.items() < after.items()  # as sets: a proper subset
    passed = took_every_step and kept_earlier_losses
    return {"passed": passed, "stopped_at": max(before), "ended_at": max(after)}


def bench(runner: CommandRunner, work: str, repeats: int = 5) -> Result:
    printed = runner.run("-m", "jaxmorph", "bench", work, f"--repeats={repeats}", "--json")
    return {"passed": True, **json.loads(printed)["results"][0]}


def devices(runner: CommandRunner) -> Result:
    return {"passed": True, **json.loads(runner.run("-c", DESCRIBE_DEVICES))}


CHECKS = {"parity": parity, "bfloat16": bfloat16, "main_job": main_job, "resume": resume}


def attempt(part: Callable[..., Result], *arguments: Any) -> Result:
    """The part's result with its wall time. An error in it becomes a failed result."""
    started = time.monotonic()
    try:
        result = part(*arguments)
    except Exception as error:  # whatever went wrong, the other parts are worth the rented time
        result = {"passed": False, "error": f"{type(error).__name__}: {error}"}
    return result | {"wall_seconds": round(time.monotonic() - started, 1)}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(CHECKS)} and bench; default: all")
    parser.add_argument("--out", type=Path, default=Path("accelerator.json"))
    parser.add_argument("--overwrite", action="store_true")
    parser.add_argument("--minutes", type=float, default=9.5)
    parser.add_argument("--works", default=WORKS, help="what `bench` times")
    parser.add_argument("--preset", default="starter", help="of the main job")
    arguments = parser.parse_args()

    known = [*CHECKS, "bench"]
    for part in arguments.parts:
        if part not in known:
            parser.error(f"part {part}: choose from {', '.join(known)}")
    arguments.parts = arguments.parts or known
    arguments.works = arguments.works.split(",") if "bench" in arguments.parts else []
    return arguments


def run_parts(arguments: argparse.Namespace, scratch: Path) -> dict[str, Result]:
    claim = claim_file(arguments.out, arguments.overwrite)
    results: dict[str, Result] = {}

    def record(name: str, result: Result) -> None:
        """The file is whole after every part, in case the machine is taken away."""
        results[name] = result
        with claim.writing(arguments.out) as draft:
            draft.write_text(json.dumps({"format_version": FORMAT_VERSION, **results}, indent=1))
        print(f"{name}: {'passed' if result['passed'] else 'FAILED'}", file=sys.stderr)

    started = time.monotonic()
    seconds = 60 * arguments.minutes
    timing = CommandRunner(scratch, started + seconds, arguments.preset)
    record("devices", attempt(devices, timing))

    can_share = results["devices"].get("platform") == "gpu"  # a TPU serves one process
    deadline = started + CHECKING_SHARE * seconds
    checking = CommandRunner(scratch, deadline, arguments.preset, TEST_WORKERS if can_share else 0)
    with ThreadPoolExecutor(SIDE_BY_SIDE if can_share else 1) as pool:
        checks = [name for name in CHECKS if name in arguments.parts]
        running = {pool.submit(attempt, CHECKS[name], checking): name for name in checks}
        if can_share:
            for work in arguments.works:
                pool.submit(attempt, bench, checking, work, WARMING_REPEATS)
        for finished in as_completed(running):
            record(running[finished], finished.result())

    for work in arguments.works:
        record(f"bench {work}", attempt(bench, timing, work))
    return results


def main() -> int:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as scratch:
        results = run_parts(arguments, Path(scratch))
    return 0 if all(result["passed"] for result in results.values()) else 1


if __name__ == "__main__":
    sys.exit(exit_code_of(main))
