"""GradBench's derivatives on one core, against JAX, the machine's limits and plain forms."""

import math
import os
import runpy
import shlex
import statistics
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from comparison.programs import BenchmarkError, python_with, run
from comparison.race import Pair
from comparison.rows import Row

SECONDS_A_TURN = 0.3


class Work(NamedTuple):
    """In the order of limits.cpp's figures."""

    operations: float = 0  # multiply-adds or simpler, that vectors can do
    bytes_moved: float = 0
    dependent_operations: float = 0
    dependent_roots: float = 0


EXP = 20  # operations
# What bounds each raced workload, in the form in which we compute it.
WORK = {
    "ba": Work(bytes_moved=204_472 * (31 * 12 + 3 * 4 + 24)),
    "det": Work(3 * 69_280),  # the products of an 8 x 8 expansion, and two for each in reverse
    "gmm": Work(50 * 1000 * (2 * 561 + EXP)),
    "ht": Work(100 * 88 * 3 * 29),
    "kmeans": Work(10_000 * 100 * (8 + 2)),
    "llsq": Work(2 * 16_392 * 128),
    "lse": Work(80_000 * (EXP + 4)),
    "lstm": Work(4095 * 56 * (5 * (EXP + 2) + 50)),
    "ode": Work(10_000 * 100 * 33),
    # Of the 59,134 steps of its flights, each waits for the one before last.
    "particle": Work(dependent_operations=7 * 59_134 / 2, dependent_roots=59_134 / 2),
    "saddle": Work(dependent_operations=2 * 155 * 154),
}


def gradbench_rows(build: Path, reference: Path, rounds: int) -> Iterator[Row]:
    folder = reference / "gradbench"
    replay = runpy.run_path(str(folder / "replay.py"))
    one_core = f"env OMP_NUM_THREADS=1 taskset -c {max(os.sched_getaffinity(0))} "

    @cache
    def seconds(module: str) -> list[float]:
        """Of our best form, JAX and our plain form, taken in turns."""
        tool = shlex.quote(str(build / "bench" / "lamina-gradbench"))
        peer = shlex.join(map(str, [python_with("jax", build / "bench"), folder / "peer_jax.py"]))
        cases = replay["load"](folder / "cases", module)
        case = next(c for c in cases if (c["function"], c["description"]) == replay["RACE"][module])
        commands = [f"{tool} --mode jit", peer, f"{tool} --mode plain"]
        turns = [
            [replay["seconds"](one_core + each, case, SECONDS_A_TURN) for each in commands]
            for _ in range(rounds)
        ]
        best = [min(column) for column in zip(*turns, strict=True)]
        if math.inf in best:
            raise BenchmarkError("a tool gave no right answer")
        return best

    def against_jax(module: str) -> Pair:
        return Pair(*seconds(module)[:2])

    def plain_against_best(module: str) -> Pair:
        return Pair(seconds(module)[2], seconds(module)[0])

    def mean(figures: Callable[[str], Pair], modules: list[str]) -> Pair:
        return Pair(*map(statistics.geometric_mean, zip(*map(figures, modules), strict=True)))

    @cache
    def unit_seconds() -> list[float]:
        return [float(word) for word in run(build / "bench" / "lamina-limits").split()]

    def floor(module: str) -> float:
        return sum(count * each for count, each in zip(WORK[module], unit_seconds(), strict=True))

    for module in WORK:
        yield Row(
            f"GradBench: {module}",
            partial(against_jax, module),
            ratio=0.9,
            peer="JAX",
            floor=partial(floor, module),
        )
    yield Row(
        "GradBench: geometric mean", partial(mean, against_jax, list(WORK)), ratio=1.5, peer="JAX"
    )
    formulas = [module for module in WORK if module != "det"]
    for module in formulas:
        yield Row(f"plain form: {module}", partial(plain_against_best, module), peer="our best")
    yield Row(
        "plain form: geometric mean",
        partial(mean, plain_against_best, formulas),
        ratio=0.5,
        peer="our best",
    )
