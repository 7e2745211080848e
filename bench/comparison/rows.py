"""What is compared, at which sizes, and against which targets."""

import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Literal

from comparison.programs import (
    ONE_GRAD,
    BenchmarkError,
    jax,
    run,
    seconds_to_run,
    shipped_bytes,
    torch_func,
)
from comparison.race import Outcome, Pair, Race
from comparison.readiness import Readiness, measure_readiness, raced_workloads

Unit = Literal["s", "B", "x"]

CHAIN_STEPS = 1000  # of three operators
MATRIX = (4000, 2500)
VECTOR = (10_000_000,)
LOOP_STEPS = 5000  # LibTorch's time is quadratic in it, and ten times this takes seconds
INDEXED_LENGTHS = (10_000, 1_000_000)
TRACE_NODES = (10_000, 100_000, 1_000_000)

# The sizes at which GradBench tools are raced.
DERIVATIVES = {
    "lse n=80000": ("lse", 80000),
    "llsq n=16392 m=128": ("llsq", 16392, 128),
    "gmm d=32 k=50 n=1000": ("gmm", 32, 50, 1000),
    "kmeans k=100 n=10000 d=8": ("kmeans", 100, 10000, 8),
}


@dataclass(frozen=True)
class Row:
    """One line of the table. Every figure is a cost: less is better."""

    name: str
    measure: Callable[[], Pair | float]  # one figure if the peer has no such work
    unit: Unit = "s"
    ratio: float | None = None  # a target: the peer's figure is at least this many times Lamina's
    limit: float | None = None  # a target: Lamina's figure is under this
    peer: str = "LibTorch"
    floor: Callable[[], float] | None = None  # the least figure that this machine could give


def timed(
    race: Race, name: str, workload: Sequence[str | int], ratio: float, threads: int = 1
) -> Row:
    label = f"{name}, {threads} thread{'s' if threads > 1 else ''}"
    return Row(label, lambda: race.run(workload, threads).seconds, ratio=ratio)


def scalar_rows(race: Race) -> Iterator[Row]:
    def per_operator(workload: str) -> Pair:
        return Pair(*(s / (3 * CHAIN_STEPS) for s in race.run((workload, CHAIN_STEPS)).seconds))

    yield Row("scalar chain: plain, an operator", lambda: per_operator("chain"), ratio=10)
    yield Row("scalar chain: grad, an operator", lambda: per_operator("chain_gradient"), ratio=15)


def kernel_rows(race: Race) -> Iterator[Row]:
    work: dict[str, Sequence[str | int]] = {}
    for name in ("add", "broadcast_mul", "exp", "sin", "tanh"):
        work[f"elementwise: {name}"] = (name, *MATRIX)
    for group, names in {
        "reduce": ("sum", "amax"),
        "index": ("gather", "scatter", "scatter_add"),
    }.items():
        for name in names:
            work[f"{group}: {name} 1-d"] = (name, 0, *VECTOR)
            for axis in (0, 1):
                work[f"{group}: {name} axis {axis}"] = (name, axis, *MATRIX)
    for name, workload in work.items():
        for threads in (1, 2):
            yield timed(race, name, workload, 0.9, threads)


def composite_rows(race: Race) -> Iterator[Row]:
    """Operators that take care at the ends of the range, or over what their derivatives mask."""
    work: dict[str, Sequence[str | int]] = {}
    for name in ("var", "prod", "logsumexp"):
        work[f"composite: {name} 1-d"] = (name, 0, *VECTOR)
        for axis in (0, 1):
            work[f"composite: {name} axis {axis}"] = (name, axis, *MATRIX)
    work["composite: det at n=512"] = ("det", 512, 512)
    work["composite: det, 100000 of 3 x 3"] = ("det", 100_000, 3, 3)
    work["composite: relu network's gradient"] = ("relu_network", 1024, 64, 4)

    def seconds(workload: Sequence[str | int]) -> Pair:
        return race.run(workload).seconds

    for name, workload in work.items():
        yield Row(name, partial(seconds, workload))


def product_rows(race: Race) -> Iterator[Row]:
    for threads in (1, 2):
        yield timed(race, "matmul: 1024 x 1024", ("matmul", 1024, 1024), 0.7, threads)
    for threads in (1, 2):
        yield timed(race, "matmul: 100000 of 3 x 3", ("matmul", 100_000, 3, 3), 3, threads)
    yield Row("matmul: complex 512 x 512", lambda: race.run(("complex_matmul", 512, 512)).seconds)


def fft_rows(race: Race) -> Iterator[Row]:
    for threads in (1, 2):
        yield timed(race, "fft: 2^20", ("fft", 2**20), 0.5, threads)
    yield Row("fft: the prime 1000003", lambda: race.run(("fft", 1_000_003)).seconds)
    yield Row("fft: 1000 of 1000", lambda: race.run(("fft", 1000, 1000)).seconds)
    yield Row("rfft: 2^20", lambda: race.run(("rfft", 2**20)).seconds)


def derivative_rows(race: Race) -> Iterator[Row]:
    @cache
    def seconds(name: str) -> Pair:
        return race.run(DERIVATIVES[name]).seconds

    def geometric_mean() -> Pair:
        columns = zip(*map(seconds, DERIVATIVES), strict=True)
        return Pair(*map(statistics.geometric_mean, columns))

    for name in DERIVATIVES:
        yield Row(f"derivative: {name}", partial(seconds, name))
    yield Row("derivative: geometric mean", geometric_mean, ratio=1.5)


def factorisation_rows(race: Race) -> Iterator[Row]:
    for name in ("solve", "cholesky", "eigh"):
        for threads in (1, 2):
            yield timed(race, f"linalg: {name} at n=512", (name, 512), 0.5, threads)


def python_rows(race: Race) -> Iterator[Row]:
    def gradients(threads: int) -> Pair:
        against = race.against(torch_func(race.libtorch))
        return against.run(("per_sample_gradients", 64, 28), threads).seconds

    def hessians(threads: int) -> Pair:
        against = race.against(jax(race.lamina))
        return against.run(("element_hessians", 100_000), threads).seconds

    for threads, words in (1, "1 thread"), (2, "2 threads"):
        yield Row(
            f"per-sample gradients, {words}",
            partial(gradients, threads),
            ratio=2,
            peer="torch.func",
        )
        yield Row(
            f"10^5 element Hessians, {words}", partial(hessians, threads), ratio=3, peer="JAX"
        )


def program_rows(race: Race) -> Iterator[Row]:
    def compile_time() -> Pair:
        # One build each: LibTorch's is too slow to repeat, and so neither gets a best of several.
        return Pair(*(library.build(ONE_GRAD) for library in race.libraries))

    def size() -> Pair:
        return Pair(*(shipped_bytes(library.program(ONE_GRAD)) for library in race.libraries))

    def start_up_time() -> Pair:
        programs = [library.program(ONE_GRAD) for library in race.libraries]
        ours, theirs = map(run, programs)
        if ours != theirs:
            raise BenchmarkError(f"Lamina printed {ours.split()}, and LibTorch {theirs.split()}")
        rounds = [[seconds_to_run(program) for program in programs] for _ in range(race.rounds)]
        return Pair(*map(min, zip(*rounds, strict=True)))

    yield Row("one grad: compile and link", compile_time, ratio=5)
    yield Row("one grad: stripped, with libraries", size, "B", limit=5e6)
    yield Row("one grad: start to exit", start_up_time, limit=0.010)


def loop_rows(race: Race) -> Iterator[Row]:
    @cache
    def outcome(steps: int) -> Outcome:
        return race.run(("recurrence", steps))

    def growth_rows(name: str, unit: Unit, figure: Callable[[int], Pair]) -> Iterator[Row]:
        short, long = LOOP_STEPS, 10 * LOOP_STEPS

        def growth() -> Pair:
            if not all(before > 0 for before in figure(short)):
                raise BenchmarkError(f"the {name} at n={short} is too small to measure")
            return Pair(*(b / a for a, b in zip(figure(short), figure(long), strict=True)))

        yield Row(f"loop of writes: {name} at n={short}", lambda: figure(short), unit)
        yield Row(f"loop of writes: {name} at n={long}", lambda: figure(long), unit)
        # Linear is 10 and quadratic 100. Caches, and vectors that double, account for the margin.
        yield Row(f"loop of writes: {name} growth", growth, "x", limit=15)

    yield from growth_rows("time", "s", lambda steps: outcome(steps).seconds)
    yield from growth_rows("memory", "B", lambda steps: outcome(steps).peak_bytes)


def indexing_rows(race: Race) -> Iterator[Row]:
    @cache
    def per_step(workload: str, compiles: int, length: int) -> float:
        return race.run_alone((workload, length, compiles)) / length

    def growth(workload: str, compiles: int) -> float:
        short, long = (per_step(workload, compiles, length) for length in INDEXED_LENGTHS)
        return long / short

    for workload in ("reads_in_cond", "writes_in_cond", "reads_in_loop", "writes_in_while_loop"):
        for compiles, mode in enumerate(("eager", "jit")):
            name = f"indexing: {workload.replace('_', ' ')}, {mode}, a step"
            for length in INDEXED_LENGTHS:
                yield Row(f"{name} at n={length}", partial(per_step, workload, compiles, length))
            # Linear is 1 and quadratic 100. A long vector also pays for cache misses.
            yield Row(f"{name}'s growth", partial(growth, workload, compiles), "x", limit=3)


def trace_rows(race: Race) -> Iterator[Row]:
    @cache
    def per_node(mode: str, nodes: int) -> float:
        return race.run_alone((f"trace_{mode}", nodes)) / nodes

    def growth(mode: str) -> float:
        return per_node(mode, TRACE_NODES[-1]) / per_node(mode, TRACE_NODES[0])

    for mode in ("fake", "symbolic", "real"):
        for nodes in TRACE_NODES:
            name = f"trace: {mode}, a node at n={nodes}"
            yield Row(name, partial(per_node, mode, nodes), limit=1e-6)
        # Linear is 1 and quadratic 100. A large graph also pays for fresh pages and cache misses.
        yield Row(f"trace: {mode}, a node's growth", partial(growth, mode), "x", limit=2)


def jit_rows(race: Race) -> Iterator[Row]:
    def warm_call(workload: str) -> float:
        return race.run_alone((workload, CHAIN_STEPS)) / CHAIN_STEPS

    for subject, workload, limit in (
        ("of a tiny function", "jit_warm_calls", 200e-9),
        ("with captures, checked", "jit_warm_calls_checked", 10e-6),
        ("with captures, frozen", "jit_warm_calls_frozen", 200e-9),
    ):
        yield Row(f"jit: a warm call {subject}", partial(warm_call, workload), limit=limit)
    long_gradient = partial(race.run_alone, ("jit_long_gradient", 1_000_000))
    yield Row("jit: gradient of 10^6 operators, ready", long_gradient, limit=10)


def thread_rows(race: Race) -> Iterator[Row]:
    # The small ones run the same code either way, so the margin is for noise.
    for name, size, calls, ratio in (
        ("loss", 1_000_000, 1, 1.7),
        ("forces", 2000, 1, 1.7),
        ("loss", 1000, 100, 0.95),
        ("forces", 40, 100, 0.95),
    ):
        measure = partial(race.run_on_two_threads, (f"jit_batched_{name}", size, calls))
        yield Row(f"2 threads: batched {name}, n={size}", measure, ratio=ratio, peer="1 thread")


def readiness_rows(build: Path, reference: Path) -> Iterator[Row]:
    @cache
    def readiness(module: str) -> Readiness:
        return measure_readiness(build / "bench" / "lamina-gradbench", reference, module)

    def rows_of(module: str) -> Iterator[Row]:
        yield Row(f"jit: {module} ready, cold", lambda: readiness(module).cold, limit=3)
        yield Row(f"jit: {module} ready, cached", lambda: readiness(module).cached, limit=0.05)

    for module in raced_workloads(reference):
        yield from rows_of(module)


def all_rows(race: Race) -> list[Row]:
    groups = (
        scalar_rows,
        kernel_rows,
        composite_rows,
        product_rows,
        factorisation_rows,
        fft_rows,
        derivative_rows,
        python_rows,
        program_rows,
        loop_rows,
        indexing_rows,
        trace_rows,
        jit_rows,
        thread_rows,
    )
    return [row for group in groups for row in group(race)]
