"""The reference folder's races. Each has a driver that checks answers and prints a table."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from comparison.programs import BENCH, BenchmarkError, python_with


class Baseline(NamedTuple):
    name: str
    needs: str  # what scripts/bench.sh must set up for it
    command: Callable[[Path], list[str | Path]]  # given the reference folder

    def run(self, reference: Path) -> None:
        """With no cache of compiled code, since the drivers time first calls."""
        command = self.command(reference)
        with tempfile.TemporaryDirectory() as cache:
            environment = {**os.environ, "LAMINA_CACHE_DIR": cache, "CCACHE_DISABLE": "1"}
            try:
                status = subprocess.call(command, env=environment)
            except OSError as error:
                raise BenchmarkError(f"cannot run {command[0]}: {error.strerror}") from error
        if status != 0:
            raise BenchmarkError(f"its driver ended with status {status}")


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
        Baseline("Adept: jit(grad) of scalar code", "adept", lambda _: [adept_race, "--jit"]),
        Baseline(
            "Real: memory, constants, Jacobians and threads",
            "costs",
            lambda _: [programs / "lamina-scalar-costs"],
        ),
    ]
