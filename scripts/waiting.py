"""Times what users wait for, with a warm compilation cache, for docs/speed.md.

    python scripts/waiting.py LONDON_FOLDER single|batch|api [--counts 100 1000] [--methods landmark splice]
    python scripts/waiting.py LONDON_FOLDER scores|pairing

`scores` and `pairing` use made-up numbers.
"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import jaxmorph


def command(*arguments: object) -> tuple[float, float]:
    """The seconds and the peak gigabytes of one run."""
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "jaxmorph", *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {arguments}")
    return time.perf_counter() - started, usage.ru_maxrss / 1e6


def single(a: Path, b: Path, scratch: Path) -> None:
    out = "--out", scratch / "out.png"
    runs: list[tuple] = [("--help",), ("compare", a, b), ("detect", a, b)]
    runs += [
        ("demorph", "--method", method, a, b, *out)
        for method in ("landmark", "styledemorpher", "dmfp")
    ]
    morphers = "landmark", "splice", "stylegan", "diffae", "wafusion", "doomgan", "ocular-landmark"
    runs += [("morph", "--method", method, a, b, *out) for method in morphers]
    for arguments in runs:
        command(*arguments)
        print(
            *(word for word in arguments[:3] if isinstance(word, str)),
            f"{command(*arguments)[0]:.2f} s",
            flush=True,
        )


def many(
    photos: list[Path], count: int, methods: list[str], scratch: Path, by_command: bool
) -> None:
    """No row repeats a photo of the rows just before it."""
    order = (
        (index, (index + step) % len(photos))
        for step in itertools.count(41)
        for index in range(len(photos))
    )
    a, b = zip(*((photos[i], photos[j]) for i, j in itertools.islice(order, count)), strict=True)
    (table := scratch / f"{count}.csv").write_text(
        "".join(f"{x},{y}\n" for x, y in zip(a, b, strict=True))
    )
    for method in methods:
        verb, options = (
            (method, {})
            if method in ("demorph", "detect", "compare")
            else ("morph", {"method": method})
        )
        if by_command:
            seconds, _ = command(
                verb,
                "--pairs",
                table,
                "--out",
                scratch / f"{method}-{count}",
                *(f"--method={name}" for name in options.values()),
            )
        else:
            getattr(jaxmorph, verb)(a[0], b[0], **options)
            started = time.perf_counter()
            getattr(jaxmorph, verb)(a, b, **options)
            seconds = time.perf_counter() - started
        print(f"{method} x {count}: {seconds:.1f} s", flush=True)


def scores(scratch: Path) -> None:
    def write(name: str, count: int, line: str, width: int) -> Path:
        with (scratch / name).open("w") as file:
            for first in range(0, count, 10_000):
                block = np.random.default_rng(first).random((10_000, width)).round(6).tolist()
                file.writelines(
                    line.format(i // 2, i % 1000, i // 1000, *row)
                    for i, row in enumerate(block, first)
                )
        return scratch / name

    attacks = write(
        "system.txt",
        1_000_000,
        "m{0}\ts{1}" + "".join(f"\t{{{3 + i}}}" for i in range(10)) + "\n",
        10,
    )
    (rules := scratch / "rules.json").write_text('{"system": [0.5, true]}')
    halves = [write(f"{name}.csv", 5_000_000, "{3}\n", 1) for name in ("morphs", "genuine")]
    strangers = write("strangers.csv", 9_990_000, "s{1};a;t{2};b;{3}\n", 1)
    few = write("few.csv", 10_000, "m{0};s{1};a;{3}\n", 1)
    for arguments in (
        ("map", scratch, "--thresholds", rules),
        ("mmpmr", attacks, "--threshold", 0.5),
        ("mmpmr", few, strangers, "--fmr", 0.001),
        ("mad", *halves),
    ):
        print(
            "ten million scores:",
            *(word for word in arguments if isinstance(word, str)),
            "{:.1f} s, {:.2f} GB".format(*command("metrics", *arguments)),
        )


def pairing() -> None:
    import resource

    from jaxmorph.data.checks.neighbours import most_alike

    embeddings, started = (
        np.random.default_rng(0).standard_normal((100_000, 128), np.float32),
        time.perf_counter(),
    )
    most_alike(embeddings, np.arange(100_000) % 2, 200, cosine=True)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(
        f"100,000 embeddings of two genders: {time.perf_counter() - started:.0f} s, {peak:.2f} GB"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("what", choices=["single", "batch", "api", "scores", "pairing"])
    parser.add_argument("--counts", type=int, nargs="+", default=[100, 1000])
    parser.add_argument(
        "--methods", nargs="+", default=["landmark", "demorph"], help="morphers, or other verbs"
    )
    given = parser.parse_args()
    found = sorted(given.folder.resolve().glob("neutral_front/*.jpg"))
    with tempfile.TemporaryDirectory() as temporary:
        if given.what == "single":
            single(found[0], found[1], Path(temporary))
        elif given.what == "scores":
            scores(Path(temporary))
        elif given.what == "pairing":
            pairing()
        else:
            for number in given.counts:
                many(
                    found, number, given.methods, Path(temporary), by_command=given.what == "batch"
                )
