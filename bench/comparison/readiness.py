"""How long a GradBench derivative takes to be ready under jit, with the cache empty and full."""

import json
import lzma
import os
import runpy
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from comparison.programs import BenchmarkError


class Readiness(NamedTuple):
    """Seconds to trace, compile and load, and to run once."""

    cold: float
    cached: float


def raced_workloads(reference: Path) -> dict[str, tuple[str, str]]:
    """Each eval's function and description, at the size at which tools are raced."""
    workloads: dict[str, tuple[str, str]] = runpy.run_path(str(reference / "gradbench/replay.py"))[
        "RACE"
    ]
    return workloads


def measure_readiness(tool: Path, reference: Path, module: str) -> Readiness:
    workload = raced_workloads(reference)[module]
    with lzma.open(reference / "gradbench" / "cases" / f"{module}.jsonl.xz", "rt") as lines:
        cases = map(json.loads, lines)
        case = next(c for c in cases if (c["function"], c["description"]) == workload)
    message = {
        "id": 0,
        "kind": "evaluate",
        "module": module,
        "function": case["function"],
        "input": case["input"],
    }

    def seconds(cache: str) -> float:
        done = subprocess.run(
            [tool, "--mode", "jit"],
            input=json.dumps(message) + "\n",
            capture_output=True,
            text=True,
            env={**os.environ, "LAMINA_CACHE_DIR": cache, "OMP_NUM_THREADS": "1"},
            check=False,
        )
        timings = json.loads(done.stdout or "{}").get("timings")
        if done.stderr or not timings:
            raise BenchmarkError(f"{module} did not compile and run: {done.stderr or done.stdout}")
        return float(sum(t["nanoseconds"] for t in timings if t["name"] == "prepare")) / 1e9

    with tempfile.TemporaryDirectory() as cache:
        return Readiness(seconds(cache), min(seconds(cache) for _ in range(3)))
