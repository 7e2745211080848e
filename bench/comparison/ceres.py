"""A bundle adjustment's residuals and Jacobians, against Ceres's Jets."""

import lzma
import tempfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from comparison.programs import BenchmarkError, run
from comparison.race import Pair
from comparison.rows import Row

PROBLEM = "data/bal/problem-16-22106-pre.txt.xz"


def ceres_rows(build: Path, reference: Path) -> Iterator[Row]:
    @cache
    def seconds() -> dict[str, float]:
        program = build / "bench" / "lamina-ceres-race"
        if not program.exists():
            raise BenchmarkError("CMake did not find Ceres 2, so lamina-ceres-race is not built")
        with tempfile.NamedTemporaryFile() as problem:
            problem.write(lzma.decompress((reference / PROBLEM).read_bytes()))
            problem.flush()
            lines = run(program, problem.name).splitlines()
        return {name: float(figure) for name, figure, _unit in map(str.split, lines)}

    def against_jets(runner: str) -> Pair:
        return Pair(seconds()[runner], seconds()["jets"])

    yield Row(
        "bundle adjustment: tensor code", partial(against_jets, "tensors"), ratio=5, peer="Ceres"
    )
    yield Row(
        "bundle adjustment: Ceres's functor",
        partial(against_jets, "functor"),
        ratio=5,
        peer="Ceres",
    )
