// Shifted QR iterations, which make a band diagonal by rotating neighbours. The band's largest
// element is near 1, so squares do not overflow.
#pragma once

#include "matrices/reflections.h"

namespace lamina::detail::math {
namespace {  // see Note [Private copies]

// Two or three sweeps a value are usual.
inline constexpr Count most_sweeps_per_value = 40;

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
  const double half_gap = (a - c) / 2, radius = root(half_gap * half_gap + b * b);
  return c - b * b / (half_gap + (half_gap < 0 ? -radius : radius));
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
    return magnitude(e[i]) <=
           rounding_unit * (magnitude(d[i]) + magnitude(d[i + 1]) + rounding_unit);
  };
  return sweep_until_diagonal(band, is_negligible, [&](Count first, Count last) {
    double x = d[first] - wilkinson_shift(d[last - 1], e[last - 1], d[last]), bulge = e[first];
    for (Count i = first; i < last; ++i) {
      double length = 0;
      const Rotation by = rotation_onto_axis(x, bulge, length);
      if (i > first) e[i - 1] = length;
      const double mixed = by.s * (d[i + 1] - d[i]) + 2 * by.c * e[i];
      d[i] += by.s * mixed;
      d[i + 1] -= by.s * mixed;
      x = e[i] = by.c * mixed - e[i];
      if (i + 1 < last) {
        bulge = by.s * e[i + 1];
        e[i + 1] *= by.c;
      }
      vectors.add(i, by);
    }
  });
}

// A sweep with no shift, after Demmel and Kahan. It moves a zero on the diagonal to the end.
template <class Rotations>
LAMINA_ANYWHERE void sweep_out_zero(const Band band, Count first, Count last, Rotations& left,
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

// Golub and Kahan's sweep: a shifted step on BᵀB that never forms it.
template <class Rotations>
LAMINA_ANYWHERE void sweep_bidiagonal(const Band band, Count first, Count last, Rotations& left,
                                      Rotations& right) {
  double *const d = band.diagonal, *const e = band.beside;
  const double above = last - 1 > first ? e[last - 2] : 0, p = d[last - 1], q = e[last - 1];
  double x = d[first] * d[first] -
             wilkinson_shift(p * p + above * above, p * q, d[last] * d[last] + q * q);
  double bulge = d[first] * e[first];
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
  double norm = 0;
  for (Count i = 0; i + 1 < band.size; ++i)
    norm = LAMINA_LIBM(fmax)(
        norm, magnitude(band.beside[i]) +
                  LAMINA_LIBM(fmax)(magnitude(band.diagonal[i]), magnitude(band.diagonal[i + 1])));
  const double noise = rounding_unit * norm;
  const auto is_negligible = [&](Count i) { return magnitude(band.beside[i]) <= noise; };
  return sweep_until_diagonal(band, is_negligible, [&](Count first, Count last) {
    bool has_zero = false;
    for (Count i = first; i <= last; ++i) {
      if (magnitude(band.diagonal[i]) > noise) continue;
      band.diagonal[i] = 0;
      has_zero = true;
    }
    if (has_zero) sweep_out_zero(band, first, last, left, right);
    else sweep_bidiagonal(band, first, last, left, right);
  });
}

}  // namespace
}  // namespace lamina::detail::math
