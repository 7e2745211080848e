"""Times one workload on both libraries, in turns, after checking that their answers agree."""

import math
import os
import signal
import subprocess
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from comparison.programs import WORKER, BenchmarkError, Library

SECONDS_A_TURN = 0.1
TOLERANCE = 1e-9  # of a result's norm


class Pair(NamedTuple):
    """One figure from each library."""

    lamina: float
    peer: float


class Outcome(NamedTuple):
    seconds: Pair
    peak_bytes: Pair


class Worker:
    """A running worker.cpp. It is stopped between turns, or its idle threads would spin."""

    def __init__(self, library: Library, threads: int, workload: Sequence[str | int]) -> None:
        self.name = f"{library.name}'s `{' '.join(map(str, workload))}`"
        self.process = subprocess.Popen(
            [*library.interpreter, library.program(WORKER), str(threads), *map(str, workload)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={**os.environ, "OMP_NUM_THREADS": str(threads), "MKL_NUM_THREADS": str(threads)},
        )

    def close(self) -> None:
        self.process.kill()
        with suppress(BrokenPipeError):
            self.process.communicate()

    def reply(self) -> list[float]:
        assert self.process.stdout
        line = self.process.stdout.readline()
        if not line.endswith("\n"):
            raise BenchmarkError(f"{self.name} ended with status {self.process.wait()}")
        self.process.send_signal(signal.SIGSTOP)
        return [float(word) for word in line.split()]

    def take_turn(self) -> float:
        """The median seconds of a run."""
        assert self.process.stdin
        self.process.send_signal(signal.SIGCONT)
        with suppress(BrokenPipeError):  # `reply` reports a worker that has died
            print(SECONDS_A_TURN, file=self.process.stdin, flush=True)
        return self.reply()[0]


def agree(ours: Sequence[float], theirs: Sequence[float]) -> bool:
    """Compares fingerprints: for each result its size, its norm and two projections."""
    if len(ours) != len(theirs):
        return False
    for start in range(0, len(ours), 4):
        size, *numbers = ours[start : start + 4]
        their_size, *their_numbers = theirs[start : start + 4]
        bound = TOLERANCE * their_numbers[0]
        close = all(abs(a - b) <= bound for a, b in zip(numbers, their_numbers, strict=True))
        if size != their_size or not close or not 0 < bound < math.inf:
            return False
    return True


@dataclass(frozen=True)
class Race:
    find_libraries: Callable[[], tuple[Library, Library]]
    rounds: int

    @cached_property
    def libraries(self) -> tuple[Library, Library]:
        """Found on first use, so that rows can be listed before anything is installed."""
        return self.find_libraries()

    @property
    def lamina(self) -> Library:
        return self.libraries[0]

    @property
    def libtorch(self) -> Library:
        return self.libraries[1]

    def against(self, peer: Library) -> "Race":
        return Race(lambda: (self.lamina, peer), self.rounds)

    def run(self, workload: Sequence[str | int], threads: int = 1) -> Outcome:
        """Noise only ever adds time, so each library is given its best round."""
        with ExitStack() as cleanup:
            workers = []
            for library in self.libraries:
                workers.append(Worker(library, threads, workload))
                cleanup.callback(workers[-1].close)
            (our_peak, *ours), (their_peak, *theirs) = (worker.reply() for worker in workers)
            if not agree(ours, theirs):
                raise BenchmarkError(f"{workers[0].name} gave {ours}, and LibTorch's {theirs}")
            rounds = [[worker.take_turn() for worker in workers] for _ in range(self.rounds)]
        return Outcome(Pair(*map(min, zip(*rounds, strict=True))), Pair(our_peak, their_peak))

    def run_alone(self, workload: Sequence[str | int]) -> float:
        """Lamina's seconds, on one thread, for a workload that checks its own answer."""
        with closing(Worker(self.lamina, 1, workload)) as worker:
            worker.reply()
            return min(worker.take_turn() for _ in range(self.rounds))

    def run_on_two_threads(self, workload: Sequence[str | int]) -> Pair:
        """The same on two threads, in turns with one thread as the peer."""
        with closing(Worker(self.lamina, 2, workload)) as two:
            two.reply()
            with closing(Worker(self.lamina, 1, workload)) as one:
                one.reply()
                rounds = [(two.take_turn(), one.take_turn()) for _ in range(self.rounds)]
        return Pair(*map(min, zip(*rounds, strict=True)))
