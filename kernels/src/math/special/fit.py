"""Writes fits.h: Chebyshev series for the smooth parts of the special functions.

It needs mpmath. Run it in this folder, and then clang-format.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import mpmath as mp

Number = Any
Function = Callable[[Number], Number]

mp.mp.dps = 60
NODES = 64
NEGLIGIBLE = mp.mpf(2) ** -56  # of the largest coefficient
DIGAMMA_ROOT = mp.findroot(mp.digamma, 1.5)


def chebyshev(function: Function, low: float, high: float) -> list[Number]:
    """The coefficients of the interpolant at the Chebyshev nodes, as far as they count."""
    angles = [mp.pi * (node + mp.mpf(0.5)) / NODES for node in range(NODES)]
    middle, radius = (mp.mpf(high) + low) / 2, (mp.mpf(high) - low) / 2
    samples = [(angle, function(middle + radius * mp.cos(angle))) for angle in angles]
    terms = [2 * sum(y * mp.cos(k * angle) for angle, y in samples) / NODES for k in range(NODES)]
    terms[0] /= 2
    threshold = NEGLIGIBLE * max(map(abs, terms))
    while abs(terms[-1]) < threshold:
        terms.pop()
    assert len(terms) < NODES * 0.75, f"{function} does not converge"
    return terms


def erfcx(x: Number) -> Number:
    return mp.exp(x * x) * mp.erfc(x)


def erfcx_part(order: int) -> Function:
    def part(q: Number) -> Number:
        x = 1 / q - 4
        value = 2 * x * erfcx(x) - 2 / mp.sqrt(mp.pi) if order else erfcx(x)
        return value * (x + 0.75) ** (order + 1)

    return part


def erfinv_part(w: Number) -> Number:
    y = mp.sqrt(-mp.expm1(-w))
    return mp.erfinv(y) / y


def far_erfinv_part(s: Number) -> Number:
    return mp.findroot(lambda x: mp.log(mp.erfc(x)) + s**-4, s**-2) * s**2


def hankel_part(order: int, part: Function) -> Function:
    def of_inverse_square(s: Number) -> Number:
        x = 1 / mp.sqrt(s)
        phase = x - (2 * order + 1) * mp.pi / 4
        amplitude = mp.hankel1(order, x) * mp.expj(-phase) * mp.sqrt(x / 2)
        return part(mp.mpc(amplitude.real, amplitude.imag * x))

    return of_inverse_square


def of_square(function: Function) -> Function:
    return lambda s: function(mp.sqrt(s))


def bessel_fits(n: int) -> Iterator[tuple[str, str, float, float, Function]]:
    over, pole = (" / x", " less its pole") if n else ("", "")

    def j(x: Number) -> Number:
        return mp.besselj(1, x) / x if n else (mp.besselj(0, x) - 1) / x**2

    def y(x: Number) -> Number:
        return (mp.bessely(n, x) - 2 / mp.pi * (mp.log(x) * mp.besselj(n, x) - n / x)) / x**n

    def k(x: Number) -> Number:
        return (mp.besselk(n, x) + (-1) ** n * mp.log(x) * mp.besseli(n, x) - n / x) / x**n

    def far_k(s: Number) -> Number:
        return mp.besselk(n, 1 / s) * mp.exp(1 / s) / mp.sqrt(s)

    hankel = (
        f"of 1 / x², where J{n} + i Y{n} = sqrt(2 / x) (P + i Q / x) exp(i (x - {2 * n + 1}π/4))"
    )
    yield f"j{n}", "J1(x) / x, of x²" if n else "(J0(x) - 1) / x², of x²", 0, 25, of_square(j)
    yield f"y{n}", f"(Y{n}(x){pole} less its logarithmic term){over}, of x²", 0, 25, of_square(y)
    yield f"p{n}", f"P, {hankel}", 0, 0.04, hankel_part(n, mp.re)
    yield f"q{n}", "Q of the same", 0, 0.04, hankel_part(n, mp.im)
    yield f"k{n}", f"(K{n}(x){pole} less its logarithmic term){over}, of x²", 0, 1, of_square(k)
    yield f"far_k{n}", f"K{n}(x) exp(x) sqrt(x), of 1 / x", 0, 1, far_k


FITS: list[tuple[str, str, float, float, Function]] = [
    ("lgamma", "lgamma(2 + s) / (s (s + 1))", -1, 1, lambda s: mp.loggamma(2 + s) / (s * (s + 1))),
    ("digamma", "digamma(s) / (s - its root)", 1, 2, lambda s: mp.digamma(s) / (s - DIGAMMA_ROOT)),
    ("erfcx", "erfcx(x) (x + 3/4), of 1 / (x + 4)", 0, 0.25, erfcx_part(0)),
    ("erfcx_slope", "erfcx'(x) (x + 3/4)², of 1 / (x + 4)", 0, 0.25, erfcx_part(1)),
    ("erfinv", "erfinv(y) / y, of -log(1 - y²)", 0, 4, erfinv_part),
    ("far_erfinv", "erfinv(y) s², of s = (-log(1 - y))^(-1/4)", 0.1875, 0.6875, far_erfinv_part),
    *bessel_fits(0),
    *bessel_fits(1),
]


def definition(name: str, meaning: str, low: float, high: float, function: Function) -> str:
    terms = ", ".join(repr(float(term)) for term in reversed(chebyshev(function, low, high)))
    return (
        f"// {meaning}.\ntemplate <class T>\nLAMINA_ANYWHERE T {name}_fit(T s) {{\n"
        f"return chebyshev(s, {low}, {high}, {{{terms}}});\n}}\n\n"
    )


def main() -> None:
    root = float(DIGAMMA_ROOT)
    Path("fits.h").write_text(
        '// Written by fit.py.\n#pragma once\n\n#include "math/special/numbers.h"\n\n'
        "namespace lamina::detail::math {\nnamespace {  // see Note [Private copies]\n\n"
        f"inline constexpr double digamma_root = {root!r}, "
        f"digamma_root_rest = {float(DIGAMMA_ROOT - root)!r};\n\n"
        + "".join(definition(*fit) for fit in FITS)
        + "}  // namespace\n}  // namespace lamina::detail::math\n"
    )


if __name__ == "__main__":
    main()
