"""Builds the same sources against Lamina and against LibTorch."""

import hashlib
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

BENCH = Path(__file__).resolve().parent.parent
WORKER = BENCH / "comparison" / "worker.cpp"
ONE_GRAD = BENCH / "comparison" / "one_grad.cpp"

# The C and C++ runtimes, which every machine already has.
SYSTEM_LIBRARY = re.compile(r"lib(c|m|mvec|dl|rt|util|pthread|gcc_s|stdc\+\+)\.so|ld-linux")


class BenchmarkError(Exception):
    """A program could not be built or run, or the two libraries disagree."""


def run(*command: str | Path) -> str:
    """Returns the command's output. A compiler cache would spoil compile times, so it is off."""
    environment = {**os.environ, "CCACHE_DISABLE": "1"}
    try:
        done = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
    except OSError as error:
        raise BenchmarkError(f"cannot run {command[0]}: {error.strerror}") from error
    if done.returncode != 0:
        raise BenchmarkError(f"{shlex.join(map(str, command))} failed:\n{done.stderr[-4000:]}")
    return done.stdout


def seconds_to_run(*command: str | Path) -> float:
    start = time.perf_counter()
    run(*command)
    return time.perf_counter() - start


def shipped_bytes(program: Path) -> int:
    """The stripped size of a program and of the shared libraries that must go with it."""
    libraries = map(Path, re.findall(r"=> (/.*) \(0x", run("ldd", program)))
    shipped = {path.resolve() for path in libraries if not SYSTEM_LIBRARY.match(path.name)}
    total = 0
    with tempfile.TemporaryDirectory() as folder:
        stripped = Path(folder) / "stripped"
        for path in [program, *shipped]:
            run("strip", "-o", stripped, path)
            total += stripped.stat().st_size
    return total


@dataclass(frozen=True)
class Library:
    """How to build a program against one of the two libraries."""

    name: str
    compile: list[str]
    link: list[str]
    binary: Path  # the library itself: a program is stale once this changes
    folder: Path  # where programs are kept between runs
    prebuilt_worker: Path | None = None
    interpreter: tuple[Path, ...] = ()  # what runs the worker, if it is a script

    def build(self, source: Path) -> float:
        """Compiles and links the source, and returns the seconds that took."""
        program = self._program_path(source)
        self.folder.mkdir(parents=True, exist_ok=True)
        for stale in self.folder.glob(f"{source.stem}-*"):
            stale.unlink()
        unfinished = program.with_suffix(".unfinished")
        seconds = seconds_to_run(*self.compile, source, "-o", unfinished, *self.link)
        unfinished.rename(program)
        return seconds

    def program(self, source: Path) -> Path:
        """The source's program, which is built only if it is missing or stale."""
        if source == WORKER and self.prebuilt_worker:
            return self.prebuilt_worker
        program = self._program_path(source)
        if not program.exists():
            print(f"building {source.name} against {self.name}", file=sys.stderr)
            self.build(source)
        return program

    def _program_path(self, source: Path) -> Path:
        headers = [
            path
            for folder in ("comparison", "library", "objectives")
            for path in sorted((BENCH / folder).glob("*.h"))
        ]
        texts = [path.read_bytes() for path in [source, *headers]]
        recipe = repr((self.compile, self.link, self.binary.stat().st_mtime_ns, texts))
        return self.folder / f"{source.stem}-{hashlib.sha256(recipe.encode()).hexdigest()[:16]}"


def python_with(package: str, folder: Path) -> Path:
    """A Python that has the package and NumPy: this one, or else one that it installs there."""
    with suppress(BenchmarkError):
        run(sys.executable, "-c", f"import {package}, numpy")
        return Path(sys.executable)
    python = folder / package / "bin" / "python"
    if not python.exists():
        run(sys.executable, "-m", "venv", folder / package)
    run(python, "-m", "pip", "install", "--quiet", package, "numpy")
    return python


def jax(lamina: Library) -> Library:
    script, python = BENCH / "comparison" / "jax_worker.py", python_with("jax", lamina.folder)
    return replace(lamina, name="JAX", prebuilt_worker=script, interpreter=(python,))


def torch_func(libtorch: Library) -> Library:
    """The same PyTorch through Python, for the transforms that LibTorch lacks."""
    python = libtorch.binary.parent.parent / "bin" / "python"
    if not python.is_file():
        raise BenchmarkError(f"{python} is missing, and torch.func needs it")
    script = BENCH / "comparison" / "torch_func_worker.py"
    return replace(libtorch, name="torch.func", prebuilt_worker=script, interpreter=(python,))


def find_libraries(build: Path, torch: Path) -> tuple[Library, Library]:
    """Lamina and LibTorch, both with the compiler and the flags of Lamina's build."""
    toolchain = build / "bench" / "toolchain-Release.txt"
    if not toolchain.is_file():
        raise BenchmarkError(f"{build} is not a Release build with LAMINA_BUILD_BENCH=ON")
    settings = dict(line.split("=", 1) for line in toolchain.read_text().splitlines())
    includes = [f"-I{folder}" for folder in settings["includes"].split(";") if folder]
    archive, *dependencies = filter(None, settings["libraries"].split(";"))
    worker = Path(settings["worker"])
    if not worker.is_file() or not Path(archive).is_file():
        raise BenchmarkError(f"{worker} is not built: run `cmake --build {build}`")
    torch_binary = torch / "lib" / "libtorch_cpu.so"
    if not torch_binary.is_file():
        raise BenchmarkError(
            f"{torch_binary} is missing: install it with "
            f"`micromamba create -p {torch} -c conda-forge pytorch-cpu`"
        )

    compiler = [settings["compiler"], "-std=c++20", *shlex.split(settings["flags"]), f"-I{BENCH}"]
    programs = build / "bench" / "programs"
    lamina = Library(
        name="Lamina",
        compile=[*compiler, *includes],
        link=[archive, *dependencies],
        binary=Path(archive),
        folder=programs / "lamina",
        prebuilt_worker=worker,
    )
    libtorch = Library(
        name="LibTorch",
        compile=[
            *compiler,
            "-DBENCH_WITH_LIBTORCH",
            f"-isystem{torch}/include",
            f"-isystem{torch}/include/torch/csrc/api/include",
        ],
        link=[f"-L{torch}/lib", f"-Wl,-rpath,{torch}/lib", "-ltorch_cpu", "-lc10"],
        binary=torch_binary,
        folder=programs / "libtorch",
    )
    return lamina, libtorch
