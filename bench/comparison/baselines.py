"""The races that need the reference folder. Each driver checks answers and prints a table."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from comparison.programs import BENCH, BenchmarkError, python_with


class Target(NamedTuple):
    """A bound on a figure in the last line that a driver prints."""

    label: str  # the words before the figure
    relation: Literal[">=", "<="]
    bound: float

    def is_met(self, summary: str) -> bool:
        found = re.search(rf"{re.escape(self.label)} (\d+\.\d+)", summary)
        if not found:
            raise BenchmarkError(f"its last line has no figure after {self.label!r}")
        figure = float(found[1])
        return figure >= self.bound if self.relation == ">=" else figure <= self.bound


class Baseline(NamedTuple):
    name: str
    needs: str  # what scripts/bench.sh must set up for it, with spaces between
    command: Callable[[Path], list[str | Path]]  # given the reference folder
    targets: tuple[Target, ...] = ()

    def run(self, reference: Path) -> str:
        """Returns the driver's last line. It has no cached code, since it times first calls."""
        command, line = self.command(reference), ""
        with tempfile.TemporaryDirectory() as cache:
            environment = {
                **os.environ,
                "LAMINA_CACHE_DIR": cache,
                "CCACHE_DISABLE": "1",
                "PYTHONUNBUFFERED": "1",
            }
            try:
                driver = subprocess.Popen(
                    command, env=environment, stdout=subprocess.PIPE, text=True
                )
            except OSError as error:
                raise BenchmarkError(f"cannot run {command[0]}: {error.strerror}") from error
            with driver:
                for line in driver.stdout or ():
                    print(line, end="", flush=True)
        if driver.returncode != 0:
            raise BenchmarkError(f"its driver ended with status {driver.returncode}")
        return line


JIT_TARGETS = (
    Target("mean", ">=", 5),
    Target("worst", ">=", 1.5),
    Target("slowest first call, s", "<=", 5),
)


def all_baselines(build: Path, rounds: int) -> list[Baseline]:
    programs = build / "bench"

    def race(reference: Path, program: str, workloads: Path) -> list[str | Path]:
        return [
            sys.executable,
            reference / "plain" / "race.py",
            f"--program={programs / program}",
            f"--workloads={workloads}",
            f"--python={python_with('jax', programs)}",
            f"--rounds={rounds}",
        ]

    def jit_race(name: str, codes: str, *targets: Target) -> Baseline:
        command: list[str | Path] = [programs / "lamina-jit-race", *codes.split()]
        return Baseline(name, "adept enzyme", lambda _: command, targets)

    adept_race = programs / "lamina-adept-race"
    return [
        Baseline(
            "plain: tensor programs against JAX",
            "plain",
            lambda reference: race(reference, "lamina-plain-race", reference / "plain"),
        ),
        Baseline(
            "plain: programs of other kinds against JAX",
            "plain",
            lambda reference: race(reference, "lamina-more-plain-race", BENCH / "plain"),
        ),
        Baseline("Adept: grad and jvp of scalar code", "adept", lambda _: [adept_race]),
        Baseline(
            "Adept: jit(grad) of scalar code", "adept", lambda _: [adept_race, "--jit"], JIT_TARGETS
        ),
        jit_race(
            "Adept: jit(grad) of the same codes, beside Enzyme", "libor tetrahedra brusselator"
        ),
        jit_race(
            "Adept: jit(grad) of codes of other kinds",
            "molecules heated_plate wave food_chain",
            *JIT_TARGETS,
        ),
        jit_race(
            "Adept: jit(grad) with lifted branches", "shallow_water", Target("worst", ">=", 3)
        ),
        Baseline(
            "Real: memory, constants, Jacobians and threads",
            "costs",
            lambda _: [programs / "lamina-scalar-costs"],
        ),
        Baseline(
            "Real: growth of jit's first call",
            "costs",
            lambda _: [programs / "lamina-jit-growth"],
            (Target("time", "<=", 12), Target("memory", "<=", 12)),
        ),
        Baseline(
            "Real: compiled, against the same models on tensors",
            "costs",
            lambda _: [programs / "lamina-against-tensors"],
            (Target("worst", "<=", 2),),
        ),
    ]
