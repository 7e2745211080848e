// The determinant of a matrix from 2×2 to 4×4, with no branch. It is one text for plain numbers and
// for tensors, which jit fuses.
//
// An `Arithmetic` has a `Number`, and three functions: size(x), which is within a factor of 1.5 of
// the modulus; choose(condition, a, b); and is_certain(condition), which may always say no.
#pragma once

#include <array>

namespace lamina::detail::math {

template <class Number>
using SmallSquare = std::array<std::array<Number, 4>, 4>;

template <class Number, class Minus>
Number expansion_by_minors(const SmallSquare<Number>& m, int n, const Minus& minus) {
  // Of a row and the next, in two columns.
  const auto minor = [&](int row, int i, int j) {
    return minus(m[row][i] * m[row + 1][j], m[row][j] * m[row + 1][i]);
  };
  if (n == 2) return minor(0, 0, 1);
  if (n == 3)
    return minus(m[0][0] * minor(1, 1, 2), m[0][1] * minor(1, 0, 2)) + m[0][2] * minor(1, 0, 1);
  return minus(minor(0, 0, 1) * minor(2, 2, 3), minor(0, 0, 2) * minor(2, 1, 3)) +
         minus(minor(0, 1, 2) * minor(2, 0, 3), minor(0, 1, 3) * minor(2, 0, 2)) +
         minor(0, 0, 3) * minor(2, 1, 2) + minor(0, 2, 3) * minor(2, 0, 1);
}

// Enough for single-precision elements in double precision, whose products are exact and in range.
template <class Number>
Number expanded_determinant(const SmallSquare<Number>& m, int n) {
  return expansion_by_minors(m, n, [](const Number& a, const Number& b) { return a - b; });
}

// For double precision. The expansion stands unless it cancels or leaves the range, since no
// scaling of rows or columns disturbs it.
template <class Arithmetic>
class SmallDeterminant : Arithmetic {
  using Arithmetic::choose, Arithmetic::is_certain, Arithmetic::size;
  using Number = typename Arithmetic::Number;
  using Real = decltype(size(Number()));

 public:
  static Number of(const SmallSquare<Number>& m, int n) {
    SmallSquare<Real> sizes{};
    for (int i = 0; i < n; ++i)
      for (int j = 0; j < n; ++j) sizes[i][j] = size(m[i][j]);
    // The least term stands for what a product may have lost by underflow.
    const Real terms = expansion_by_minors(
        sizes, n, [](const Real& a, const Real& b) { return a + b + 0x1p-1020; });
    const Number expanded = expanded_determinant(m, n);
    const auto stands = size(expanded) * 32.0 > terms;
    return is_certain(stands) ? expanded : choose(stands, expanded, eliminated(m, n));
  }

 private:
  template <class Condition, class Value>
  static void swap_if(const Condition& condition, Value& a, Value& b) {
    const Value first = a;
    a = choose(condition, b, first);
    b = choose(condition, first, b);
  }

  // Adding a number to 2^53 times itself rounds it up to a power of two, or drops it if it is one.
  static Real power_of_two_near(const Real& x) {
    const Real bounded =
        choose(x < 0x1p-960, Real(0x1p-960), choose(x > 0x1p1023, Real(0x1p1023), x));
    const Real small = bounded * 0x1p-60, large = bounded * 0x1p-7,
               rounded = (large + small) - large;
    return choose(rounded < small, small, rounded) * 0x1p60;
  }

  // Pivoted elimination that multiplies a row by the pivot's mantissa instead of dividing by it. So
  // small integers give an exact result, and a repeated row an exact zero.
  static Number eliminated(SmallSquare<Number> m, int n) {
    std::array<Real, 3> powers{};
    Real sign = 1.0;
    Number excess = 1.0;  // the mantissas that have been multiplied in too often
    for (int k = 0; k + 1 < n; ++k) {
      for (int i = k + 1; i < n; ++i) {
        const auto swaps = size(m[i][k]) > size(m[k][k]);
        for (int j = k; j < n; ++j) swap_if(swaps, m[k][j], m[i][j]);
        sign = choose(swaps, -sign, sign);
      }
      powers[k] = power_of_two_near(size(m[k][k]));
      const Real scale = 1.0 / powers[k];
      const Number mantissa = m[k][k] * scale;
      for (int i = k + 1; i < n; ++i) {
        // A multiplier that would underflow borrows from the pivot's row.
        const auto is_tiny = size(m[i][k] * scale) < 0x1p-1000 && m[i][k] != 0.0;
        const Number multiplier = m[i][k] * choose(is_tiny, Real(0x1p1000), Real(1.0)) * scale;
        const Real rest = choose(is_tiny, Real(0x1p-1000), Real(1.0));
        for (int j = k + 1; j < n; ++j)
          m[i][j] = mantissa * m[i][j] - multiplier * (m[k][j] * rest);
        if (i > k + 1) excess = excess * mantissa;
      }
    }
    Number total = m[n - 1][n - 1] * sign;
    if (n > 2) total = total / choose(excess == 0.0, Number(1.0), excess);
    // Each factor in turn is the one that takes the total furthest back towards 1.
    for (int k = 0; k + 1 < n; ++k) {
      for (int j = k + 1; j + 1 < n; ++j)
        swap_if((size(total) >= 1.0) == (powers[j] < powers[k]), powers[k], powers[j]);
      total = total * powers[k];
    }
    return total + 0.0;  // not -0
  }
};

}  // namespace lamina::detail::math
