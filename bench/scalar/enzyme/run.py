"""Usage: run.py REFERENCE_CODES NAME. Runs gradient.cpp with the Clang that is inside enzyme-ad."""

import ctypes
import re
import subprocess
import sys
from functools import partial
from pathlib import Path

import jax
from enzyme_ad.jax import cpp_call  # type: ignore[import-not-found]

HERE = Path(__file__).resolve().parent


def ask_gcc(*options: str) -> str:
    return subprocess.check_output(["g++", *options], text=True).strip()


def front_end_options(reference_codes: str, name: str) -> tuple[str, ...]:
    """It has neither a driver nor headers, so GCC says what `native` is, and lends its own."""
    processor = re.findall(r"-march=\s+(\S+)", ask_gcc("-march=native", "-Q", "--help=target"))[0]
    return (
        "-std=c++20",
        "-O3",
        "-fgnuc-version=4.2.1",
        "-ffp-contract=fast",
        "-target-cpu",
        processor,
        f"-idirafter{ask_gcc('-print-file-name=include')}",
        "-U__SSE3__",  # or <random> includes GCC's intrinsics
        f"-I{reference_codes}",
        f"-I{HERE.parent.parent}",
        f'-DCODE_NAME="{name}"',
    )


def main(reference_codes: str, name: str) -> None:
    ctypes.CDLL("libstdc++.so.6", ctypes.RTLD_GLOBAL)  # where the compiled code finds `new`
    jax.config.update("jax_enable_x64", True)
    call = partial(
        cpp_call,
        out_shapes=[jax.core.ShapedArray((), jax.numpy.float64)],
        source=(HERE / "gradient.cpp").read_text(),
        fn="run",
        argv=front_end_options(reference_codes, name),
    )
    jax.block_until_ready(jax.jit(call)(jax.numpy.zeros(())))


if __name__ == "__main__":
    main(*sys.argv[1:])
