// Arithmetic on runs of real or complex doubles. The algorithms in this folder are built on it, and
// are one text for each instruction set and for a GPU's thread.
#pragma once

#include "math/elements.h"

namespace lamina::detail::math {
namespace {  // see Note [Private copies]

using Count = std::int64_t;

inline constexpr double rounding_unit = 0x1p-53;

// Independent partial sums, which a compiler turns into vectors.
#ifdef LAMINA_DEVICE_CODE
template <class T>
inline constexpr int partial_sums = 1;
#else
template <class T>
inline constexpr int partial_sums = sizeof(T) == sizeof(double) ? 8 : 1;
#endif

LAMINA_ANYWHERE inline double real_part(double x) { return x; }
LAMINA_ANYWHERE inline double real_part(const ComplexOf<double>& z) { return z.real(); }
LAMINA_ANYWHERE inline double conjugate(double x) { return x; }
template <class T>
LAMINA_ANYWHERE T conjugate(const T& z) {
  return {z.real(), -z.imag()};
}
// Within a factor of 1.5 of the modulus, and cheaper.
LAMINA_ANYWHERE inline double magnitude(double x) { return LAMINA_LIBM(fabs)(x); }
LAMINA_ANYWHERE inline double magnitude(const ComplexOf<double>& z) {
  return magnitude(z.real()) + magnitude(z.imag());
}
LAMINA_ANYWHERE inline double root(double x) { return LAMINA_LIBM(sqrt)(x); }
LAMINA_ANYWHERE inline double not_a_number() { return LAMINA_LIBM(nan)(""); }

template <class T>
LAMINA_ANYWHERE void fill_run(T* x, Count count, T value) {
  for (Count i = 0; i < count; ++i) x[i] = value;
}

template <class T>
LAMINA_ANYWHERE void swap_runs(T* __restrict x, T* __restrict y, Count count) {
  for (Count i = 0; i < count; ++i) {
    const T first = x[i];
    x[i] = y[i];
    y[i] = first;
  }
}

template <class T, class Factor>
LAMINA_ANYWHERE void scale_run(T* x, Count count, Factor factor) {
  for (Count i = 0; i < count; ++i) x[i] *= factor;
}

// By the reciprocal, unless that would overflow.
template <class T>
LAMINA_ANYWHERE void divide_run(T* x, Count count, T divisor) {
  if (count > 1 && magnitude(divisor) > 0x1p-1000) return scale_run(x, count, T(1) / divisor);
  for (Count i = 0; i < count; ++i) x[i] /= divisor;
}

// y -= factor x
template <class T>
LAMINA_ANYWHERE void subtract_scaled(T* __restrict y, T factor, const T* __restrict x,
                                     Count count) {
  for (Count i = 0; i < count; ++i) y[i] -= factor * x[i];
}

// The sum of term(i) for i below `count`.
template <class T, class Term>
[[gnu::always_inline]] LAMINA_ANYWHERE inline T sum_of(Count count, const Term& term) {
  constexpr int lanes = partial_sums<T>;
  T total = 0;
  Count i = 0;
  if (lanes > 1 && count >= lanes) {
    T sums[lanes] = {};
    for (; i + lanes <= count; i += lanes) {
      LAMINA_AS_VECTOR
      for (int lane = 0; lane < lanes; ++lane) sums[lane] += term(i + lane);
    }
    for (int width = lanes / 2; width > 0; width /= 2)
      for (int lane = 0; lane < width; ++lane) sums[lane] += sums[lane + width];
    total = sums[0];
  }
  for (; i < count; ++i) total += term(i);
  return total;
}

// xᴴ y. The sums of a long run's blocks are compensated, so the error does not grow with the count.
template <class T>
LAMINA_ANYWHERE T inner_product(const T* x, const T* y, Count count) {
  constexpr Count block = 32 * partial_sums<T>;
  const auto part = [&](Count first, Count length) {
    return sum_of<T>(length, [&](Count i) { return conjugate(x[first + i]) * y[first + i]; });
  };
  if (count <= block) return part(0, count);
  T total = 0, lost = 0;
  for (Count first = 0; first < count; first += block) {
    const T term = part(first, count - first < block ? count - first : block) + lost;
    const T before = total;
    total += term;
    lost = term - (total - before);
  }
  return total;
}

// The first position of the largest element.
template <class T>
LAMINA_ANYWHERE Count position_of_largest(const T* x, Count count) {
  Count best = 0;
  double largest = 0;
  for (Count i = 0; i < count; ++i) {
    if (const double size = magnitude(x[i]); size > largest) {
      largest = size;
      best = i;
    }
  }
  return best;
}

// Runs of one length, `stride` elements apart.
template <class T>
struct Runs {
  LAMINA_ANYWHERE T* operator[](Count run) const { return data + run * stride; }

  T* data;
  Count stride, count, length;
};

}  // namespace
}  // namespace lamina::detail::math
