#!/usr/bin/env python3
"""Compares Lamina with PyTorch and JAX on one GPU, and prints one table.

The answers must agree. A time is the median of 7 rounds, each of 10 runs and one wait for the
device. TF32 is off in all three. In the jit rows PyTorch is still eager. "of copy" is Lamina's
bandwidth, counting each input and result once, as a share of that of a device-to-device copy. "of
torch" is PyTorch's time over Lamina's.

The exit status is 1 if answers disagree, or with --check if a target is missed.
"""

import argparse
import math
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from gpu.peers import Jax, PyTorch

ROUNDS, RUNS_PER_ROUND = 7, 10
ELEMENT_BYTES = {"float32": 4, "float64": 8}
TOLERANCE = {"float32": 1e-3, "float64": 1e-9}

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Row:
    work: str
    dtype: str
    shapes: tuple[Shape, ...]
    against: Literal["copy", "torch"] = "torch"
    target: float | None = None

    def words(self) -> list[str]:
        return [self.work, self.dtype, *("x".join(map(str, shape)) for shape in self.shapes)]


class Timing(NamedTuple):
    squares: float
    seconds: float
    elements: int = 0  # read and written


def all_rows(shrink: int) -> Iterator[Row]:
    matrix, square = (8192 // shrink, 16384 // shrink), (4096 // shrink,) * 2
    for dtype in ELEMENT_BYTES:
        yield Row("add", dtype, (matrix, matrix), "copy", 0.85)
        yield Row("mul", dtype, (matrix, matrix[1:]), "copy", 0.85)
        yield Row("jit_chain", dtype, (matrix, matrix), "copy", 0.85)
        for work in ("exp", "amax", "sum", "sum_columns", "sum_rows"):
            yield Row(work, dtype, (matrix,), "copy", 0.85)
        yield Row("matmul", dtype, (square, square), target=0.95)
        yield Row("matmul", dtype, ((1_000_000 // shrink**2, 3, 3),) * 2)
    samples = 512 // shrink
    layers = ((64, 32), (64,), (64, 64), (64,), (8, 64), (8,))
    for work in ("per_sample", "jit_per_sample"):
        yield Row(work, "float32", ((samples, 32), (samples, 8), *layers), target=3)


def time_peer(peer: PyTorch | Jax, row: Row) -> Timing:
    inputs = [peer.input(shape, number, row.dtype) for number, shape in enumerate(row.shapes)]
    work = peer.works[row.work]
    results = work(*inputs)
    squares = sum(map(peer.squares, results))
    seconds = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        for _ in range(RUNS_PER_ROUND):
            results = work(*inputs)
        peer.wait(results)
        seconds.append((time.perf_counter() - start) / RUNS_PER_ROUND)
    elements = sum(math.prod(each.shape) for each in (*inputs, *results))
    return Timing(squares, statistics.median(seconds), elements)


def time_lamina(worker: Path, rows: list[Row]) -> list[Timing]:
    lines = "".join(" ".join(row.words()) + "\n" for row in rows)
    done = subprocess.run([worker], input=lines, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{worker} ended with status {done.returncode}")
    return [Timing(float(a), float(b)) for a, b in map(str.split, done.stdout.splitlines())]


def print_line(name: str, *cells: str) -> None:
    print((f"{name:36}" + "".join(f"{cell:>15}" for cell in cells)).rstrip(), flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("worker", type=Path, help="the program lamina-gpu-worker")
    parser.add_argument("--check", action="store_true", help="fail if a target is missed")
    parser.add_argument(
        "--rehearse",
        action="store_true",
        help="only check the answers, at small sizes and with the peers on the CPU",
    )
    args = parser.parse_args()

    rows = list(all_rows(128 if args.rehearse else 1))
    timings = time_lamina(args.worker.resolve(), rows)
    device = "cpu" if args.rehearse else "cuda"
    torch, jax = PyTorch(device), Jax(device)
    copy = time_peer(torch, Row("copy", "float64", rows[0].shapes[:1]))
    ceiling = copy.elements * ELEMENT_BYTES["float64"] / copy.seconds
    if not args.rehearse:
        print(f"{torch.card()}: a copy moves {ceiling / 1e12:.2f} TB/s")
        print_line("", "Lamina", "PyTorch", "JAX", "ratio", "target")

    wrong = missed = 0
    for row, ours in zip(rows, timings, strict=True):
        name = " ".join(row.words()[:3])
        theirs = [time_peer(peer, row) for peer in (torch, jax)]
        answers = [each.squares for each in (ours, *theirs)]
        if not all(math.isclose(a, ours.squares, rel_tol=TOLERANCE[row.dtype]) for a in answers):
            print(f"{name:36}the answers disagree: {answers}")
            wrong += 1
        elif not args.rehearse:
            copying = theirs[0].elements * ELEMENT_BYTES[row.dtype] / ceiling
            ratio = (copying if row.against == "copy" else theirs[0].seconds) / ours.seconds
            is_met = row.target is None or ratio >= row.target
            missed += not is_met
            times = (f"{each.seconds * 1e6:.0f} us" for each in (ours, *theirs))
            verdict = f"{row.target} {'met' if is_met else 'MISSED'}" if row.target else ""
            print_line(name, *times, f"{ratio:.2f} of {row.against}", verdict)
    print(f"{len(rows) - wrong} of {len(rows)} answers agree")
    return 1 if wrong or (args.check and missed) else 0


if __name__ == "__main__":
    sys.exit(main())
