"""Usage: with_casadi.py SIDE. The problem of surface.h in CasADi.

Prints the entry count, the checksum, and the seconds for an evaluation by the fastest of three
forms: scalar expressions, matrix expressions, and matrix expressions compiled for this machine.
Compiling the scalar form is not tried: at 10^5 unknowns it is one C function of millions of lines.
"""

import importlib
import sys
import time
from typing import Any

# The linters run without these two.
casadi = importlib.import_module("casadi")
np = importlib.import_module("numpy")

COMPILED = {"jit": True, "compiler": "shell", "jit_options": {"flags": ["-O3", "-march=native"]}}


def area(corner: Any, across: Any, along: Any) -> Any:
    return casadi.sqrt(1 + (across - corner) ** 2 + (along - corner) ** 2)


def measure(side: int, symbols: Any, options: dict[str, Any]) -> tuple[float, int, float]:
    x = symbols.sym("x", side * side)
    u = casadi.reshape(x, side, side)
    across, along = u[:-1, 1:], u[1:, :-1]
    total = casadi.sum1(
        casadi.vec(area(u[:-1, :-1], across, along) + area(u[1:, 1:], along, across))
    )
    lower = casadi.tril(casadi.hessian(total, x)[0])
    function = casadi.Function("hessian", [x], [lower], options)

    # Through buffers, a call converts and allocates nothing.
    heights, values = np.sin(0.37 * np.arange(side * side)), np.zeros(lower.nnz())
    buffers, evaluate = function.buffer()
    buffers.set_arg(0, heights.data)
    buffers.set_res(0, values.data)
    times = []
    for _ in range(10):
        start = time.process_time()
        evaluate()
        times.append(time.process_time() - start)
    rows, columns = lower.sparsity().get_triplet()
    return min(times), len(values), float(values @ ((2 + np.cos(rows)) * (2 + np.cos(columns))))


if __name__ == "__main__":
    forms: list[tuple[Any, dict[str, Any]]] = [
        (casadi.SX, {}),  # with cse it runs out of memory at 10^5 unknowns
        (casadi.MX, {"cse": True}),
        (casadi.MX, {"cse": True, **COMPILED}),
    ]
    results = [measure(int(sys.argv[1]), *form) for form in forms]
    seconds, count, checksum = min(results)
    print(count, checksum, seconds)
