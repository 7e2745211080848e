"""worker.cpp's arguments, inputs and replies, for the peers that are run from Python."""

import math
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

Work = Callable[[], Sequence[Any]]


def generator() -> Iterator[float]:
    """The numbers of inputs.h's Generator, uniform on [-1, 1)."""
    state = 1
    while True:
        state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
        yield (state >> 11) * 2.0**-52 - 1


def reals(random: Iterator[float], *shape: int) -> Any:
    return np.fromiter(random, np.float64, math.prod(shape)).reshape(shape)


def fingerprint(results: Sequence[Any]) -> Iterator[float]:
    random = generator()
    for result in results:
        values = np.asarray(result).ravel()
        projections = values @ reals(random, len(values), 2)
        yield from (len(values), float(np.linalg.norm(values)), *projections.tolist())


def median_seconds(work: Work, budget: float) -> float:
    runs: list[float] = []
    while not runs or sum(runs) < budget:
        start = time.perf_counter()
        work()
        runs.append(time.perf_counter() - start)
    return statistics.median_low(runs)


def serve(*workloads: Callable[..., Work]) -> None:
    _threads, name, *sizes = sys.argv[1:]
    work = {each.__name__: each for each in workloads}[name](*map(int, sizes))
    print(math.nan, *fingerprint(work()), flush=True)  # the memory is not measured
    for line in sys.stdin:
        print(median_seconds(work, float(line)), flush=True)
