"""The sparse Hessian of sparse/surface.h, against ADOL-C and CasADi."""

import math
import tempfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from comparison.programs import BENCH, BenchmarkError, python_with, run
from comparison.race import TOLERANCE, Pair
from comparison.rows import Row

SIDES = {"10^4": 100, "10^5": 316, "10^6": 1000}
RACED = "10^5"


def figures(*command: str | Path, side: int) -> list[float]:
    """The last line's numbers. Both peers leave files in the folder that they run in."""
    with tempfile.TemporaryDirectory() as folder:
        output = run("env", "-C", folder, "OMP_NUM_THREADS=1", *command, str(side))
    return [float(word) for word in output.splitlines()[-1].split()]


def sparse_rows(build: Path, rounds: int) -> Iterator[Row]:
    @cache
    def ours(size: str) -> list[float]:
        worker = build / "bench" / "lamina-sparse-worker"
        runs = [figures(worker, side=SIDES[size]) for _ in range(rounds)]
        return [min(column) for column in zip(*runs, strict=True)]

    def adolc() -> list[str | Path]:
        program = build / "bench" / "with_adolc"
        source = BENCH / "sparse" / "with_adolc.cpp"
        run("c++", "-std=c++20", "-O3", "-fopenmp", source, "-o", program, "-ladolc", "-lColPack")
        return [program]

    def casadi() -> list[str | Path]:
        return [python_with("casadi", build / "bench"), BENCH / "sparse" / "with_casadi.py"]

    peers = {"ADOL-C": adolc, "CasADi": casadi}

    @cache
    def against(peer: str) -> Pair:
        count, checksum, seconds = figures(*peers[peer](), side=SIDES[RACED])
        our_count, our_checksum, our_seconds, _ = ours(RACED)
        if count != our_count or not math.isclose(checksum, our_checksum, rel_tol=TOLERANCE):
            raise BenchmarkError(f"{peer} gave {count, checksum}, not {our_count, our_checksum}")
        return Pair(our_seconds, seconds)

    def set_up(size: str) -> float:
        return ours(size)[3]

    for peer in peers:
        yield Row("sparse Hessian: 10^5 unknowns", partial(against, peer), ratio=3, peer=peer)
    for size in SIDES:
        yield Row(f"sparse Hessian: set-up at n={size}", partial(set_up, size))
    # Linear is 10 and quadratic 100.
    yield Row(
        "sparse Hessian: set-up growth", lambda: set_up(RACED) / set_up("10^4"), "x", limit=15
    )
