// Shifted QR iterations, which make a band diagonal by rotating neighbours. The band's largest
// element is near 2^400, so squares do not overflow. An element is negligible only beside the
// values that it couples, so that small ones keep their digits.
#pragma once

#include "matrices/reflections.h"

namespace lamina::detail::math {
namespace {  // see Note [Private copies]

// Two or three sweeps a value are usual.
inline constexpr Count most_sweeps_per_value = 40;

// Below this, an element has begun to underflow.
inline constexpr double least_coupling = 0x1p-1000;

// Takes (x, y) to (c x + s y, c y - s x).
struct Rotation {
  double c, s;
};

// Applies each rotation at once, to a run and the next. With no runs it does nothing.
template <class T>
class DirectRotations {
 public:
  LAMINA_ANYWHERE explicit DirectRotations(const Runs<T>& runs) : runs_(runs) {}

  LAMINA_ANYWHERE void add(Count run, Rotation by) const {
    T* __restrict x = runs_[run], * __restrict y = runs_[run + 1];
    for (Count i = 0; i < runs_.length; ++i) {
      const T first = x[i];
      x[i] = by.c * first + by.s * y[i];
      y[i] = by.c * y[i] - by.s * first;
    }
  }
  LAMINA_ANYWHERE void finish() const {}

 private:
  Runs<T> runs_;
};

// The rotation that takes (x, y) to (length, 0).
LAMINA_ANYWHERE inline Rotation rotation_onto_axis(double x, double y, double& length) {
  double scale = 1;
  if (x * x + y * y < 0x1p-900) {
    length = 0;
    if (x == 0 && y == 0) return {1, 0};
    x *= 0x1p600;
    y *= 0x1p600;
    scale = 0x1p-600;
  }
  const double norm = root(x * x + y * y);
  length = norm * scale;
  return {x / norm, y / norm};
}

// The eigenvalue of [[a, b], [b, c]] that is nearer to c. b is not zero.
LAMINA_ANYWHERE inline double wilkinson_shift(double a, double b, double c) {
  const double lean = (a - c) / (2 * b), radius = root(lean * lean + 1);
  return c - b / (lean + (lean < 0 ? -radius : radius));
}

// Calls sweep(first, last) on the lowest block that is not yet diagonal, until there is none.
// Returns whether it got there.
template <class IsNegligible, class Sweep>
LAMINA_ANYWHERE bool sweep_until_diagonal(const Band band, const IsNegligible& is_negligible,
                                          const Sweep& sweep) {
  Count sweeps_left = most_sweeps_per_value * band.size;
  for (Count last = band.size - 1; last > 0;) {
    Count first = last;
    while (first > 0 && !is_negligible(first - 1)) --first;
    if (first > 0) band.beside[first - 1] = 0;
    if (first == last) --last;
    else if (sweeps_left-- == 0) return false;
    else sweep(first, last);
  }
  return true;
}

template <class Rotations>
LAMINA_ANYWHERE bool diagonalize_tridiagonal(const Band band, Rotations& vectors) {
  double *const d = band.diagonal, *const e = band.beside;
  const auto is_negligible = [&](Count i) {
    const double coupling = magnitude(e[i]), a = magnitude(d[i]), b = magnitude(d[i + 1]);
    return coupling <= least_coupling || (coupling <= rounding_unit * (a + b) &&
                                          coupling <= 2 * rounding_unit * root(a) * root(b));
  };
  // The rotations come from the pivots of T - shift I. Chasing a bulge would give the same ones,
  // but from elements that cancel if the band is graded.
  return sweep_until_diagonal(band, is_negligible, [&](Count first, Count last) {
    const double shift = wilkinson_shift(d[last - 1], e[last - 1], d[last]);
    double pivot = d[first] - shift, corner = pivot;
    Rotation before{1, 0};
    for (Count i = first; i < last; ++i) {
      double length = 0;
      const Rotation by = rotation_onto_axis(pivot, e[i], length);
      if (i > first) e[i - 1] = before.s * length;
      pivot = by.c * (d[i + 1] - shift) - by.s * (before.c * e[i]);
      d[i] = corner + (d[i + 1] - by.c * pivot);
      corner = by.c * pivot;
      before = by;
      vectors.add(i, by);
    }
    e[last - 1] = before.s * pivot;
    d[last] = corner + shift;
  });
}

// A sweep with no shift, after Demmel and Kahan. It subtracts nothing, so every value keeps its
// digits, and it moves a zero on the diagonal to the end.
template <class Rotations>
LAMINA_ANYWHERE void sweep_without_shift(const Band band, Count first, Count last, Rotations& left,
                                         Rotations& right) {
  double *const d = band.diagonal, *const e = band.beside;
  Rotation of_columns{1, 0}, of_rows{1, 0};
  for (Count i = first; i < last; ++i) {
    double length = 0;
    of_columns = rotation_onto_axis(d[i] * of_columns.c, e[i], length);
    if (i > first) e[i - 1] = of_rows.s * length;
    of_rows = rotation_onto_axis(of_rows.c * length, d[i + 1] * of_columns.s, d[i]);
    right.add(i, of_columns);
    left.add(i, of_rows);
  }
  const double end = d[last] * of_columns.c;
  d[last] = end * of_rows.c;
  e[last - 1] = end * of_rows.s;
}

// Golub and Kahan's sweep: a shifted step on BᵀB that never forms it. `scale` takes the block
// near 1.
template <class Rotations>
LAMINA_ANYWHERE void sweep_with_shift(const Band band, Count first, Count last, double scale,
                                      Rotations& left, Rotations& right) {
  double *const d = band.diagonal, *const e = band.beside;
  const double above = last - 1 > first ? e[last - 2] * scale : 0, p = d[last - 1] * scale,
               q = e[last - 1] * scale, top = d[first] * scale, bottom = d[last] * scale;
  double x = top * top - wilkinson_shift(p * p + above * above, p * q, bottom * bottom + q * q);
  double bulge = top * (e[first] * scale);
  for (Count i = first; i < last; ++i) {
    double length = 0;
    Rotation by = rotation_onto_axis(x, bulge, length);
    right.add(i, by);
    if (i > first) e[i - 1] = length;
    x = by.c * d[i] + by.s * e[i];
    const double beside = by.c * e[i] - by.s * d[i], below = by.c * d[i + 1];
    by = rotation_onto_axis(x, by.s * d[i + 1], d[i]);
    left.add(i, by);
    x = by.c * beside + by.s * below;
    d[i + 1] = by.c * below - by.s * beside;
    if (i + 1 < last) {
      bulge = by.s * e[i + 1];
      e[i + 1] *= by.c;
    }
  }
  e[last - 1] = x;
}

template <class Rotations>
LAMINA_ANYWHERE bool diagonalize_bidiagonal(const Band band, Rotations& left, Rotations& right) {
  double *const d = band.diagonal, *const e = band.beside;
  constexpr double tolerance = 2 * rounding_unit;
  const auto is_negligible = [&](Count i) { return magnitude(e[i]) <= least_coupling; };
  return sweep_until_diagonal(band, is_negligible, [&](Count first, Count last) {
    // Demmel and Kahan's recurrence estimates the least singular value of each leading block.
    double estimate = magnitude(d[first]), least = estimate, largest = estimate;
    for (Count i = first; i < last; ++i) {
      const double coupling = magnitude(e[i]), next = magnitude(d[i + 1]);
      if (coupling <= tolerance * estimate || (i + 1 == last && coupling <= tolerance * next)) {
        e[i] = 0;
        return;
      }
      estimate = next * (estimate / (estimate + coupling));
      least = estimate < least ? estimate : least;
      largest = coupling + next > largest ? coupling + next : largest;
    }
    // A shift costs every value an error that is relative to the largest.
    if (least * 16 * static_cast<double>(band.size) < largest)
      sweep_without_shift(band, first, last, left, right);
    else sweep_with_shift(band, first, last, 1 / largest, left, right);
  });
}

}  // namespace
}  // namespace lamina::detail::math
