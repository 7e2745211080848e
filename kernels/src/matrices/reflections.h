// Householder reflections, and the reductions made of them. A matrix here is a run for each column.
#pragma once

#include "matrices/vectors.h"

namespace lamina::detail::math {
namespace {  // see Note [Private copies]

// So many columns stay in the nearest cache while reflections pass over them.
inline constexpr Count column_group = 8;

// Overwrites x with v and sets tau, so that (I - tau v vᴴ)ᴴ x is real, and zero after its first
// element. Returns that element.
template <class T>
LAMINA_ANYWHERE double make_reflection(T* x, Count count, T& tau) {
  double scale = 1, squares = real_part(inner_product(x, x, count));
  if (squares < 0x1p-900 || squares > 0x1p900) {
    scale = squares < 1 ? 0x1p600 : 0x1p-600;
    scale_run(x, count, scale);
    squares = real_part(inner_product(x, x, count));
  }
  const T first = x[0];
  x[0] = 1;
  if (first == conjugate(first) && inner_product(x + 1, x + 1, count - 1) == T(0)) {
    tau = 0;
    return real_part(first) / scale;
  }
  const double image = real_part(first) < 0 ? root(squares) : -root(squares);
  tau = (image - first) / image;
  scale_run(x + 1, count - 1, T(1) / (first - image));
  return image / scale;
}

template <class T>
LAMINA_ANYWHERE void reflect(const T* v, T tau, T* y, Count count) {
  subtract_scaled(y, tau * inner_product(v, y, count), v, count);
}

// Writes the first columns of the product of the reflections. Reflection j's v is in run j, from
// element j + offset on.
template <class T>
LAMINA_ANYWHERE void multiply_reflections(const Runs<T> v, const T* tau, Count offset,
                                          const Runs<T> q) {
  for (Count first = 0; first < q.count; first += column_group) {
    const Count last = first + column_group < q.count ? first + column_group : q.count;
    for (Count i = first; i < last; ++i) {
      fill_run(q[i], q.length, T(0));
      q[i][i] = 1;
    }
    for (Count start = last - 1; start >= offset; --start)
      for (Count i = start > first ? start : first; i < last; ++i)
        reflect(v[start - offset] + start, tau[start - offset], q[i] + start, q.length - start);
  }
}

// Leaves R above the diagonal and in `diagonal`, and the reflections below.
template <class T>
LAMINA_ANYWHERE void triangularize(const Runs<T> a, double* diagonal, T* tau) {
  for (Count first = 0; first < a.count; first += column_group) {
    const Count last = first + column_group < a.count ? first + column_group : a.count;
    for (Count j = 0; j < last; ++j) {
      if (j >= first) diagonal[j] = make_reflection(a[j] + j, a.length - j, tau[j]);
      for (Count i = j < first ? first : j + 1; i < last; ++i)
        reflect(a[j] + j, conjugate(tau[j]), a[i] + j, a.length - j);
    }
  }
}

// A real tridiagonal or upper bidiagonal matrix.
struct Band {
  double *diagonal, *beside;
  Count size;
};

// One pass over the part of column j below the diagonal: subtracts its share of v wᴴ + w vᴴ, adds
// its product with x[j] to y, and returns its inner product with x. The pointers are at row j.
template <class T>
LAMINA_ANYWHERE T update_and_multiply(T* __restrict column, const T* __restrict v,
                                      const T* __restrict w, const T* __restrict x, T* __restrict y,
                                      Count count) {
  const T v_j = conjugate(v[0]), w_j = conjugate(w[0]), x_j = x[0];
  return sum_of<T>(count - 1, [=](Count below) {
    const Count i = below + 1;
    const T element = column[i] - v[i] * w_j - w[i] * v_j;
    column[i] = element;
    y[i] += element * x_j;
    return conjugate(element) * x[i];
  });
}

// Reads a Hermitian matrix's lower triangle. Each step's update is applied in the next step's pass,
// so the matrix is read once a step. `work` holds two columns.
template <class T>
LAMINA_ANYWHERE void tridiagonalize(const Runs<T> a, const Band band, T* tau, T* work) {
  const Count n = a.count;
  T *w = work, *y = work + n;
  fill_run(w, n, T(0));
  const T* v = w;
  for (Count k = 0; k < n; ++k) {
    T* const x = a[k];
    subtract_scaled(x + k, conjugate(w[k]), v + k, n - k);
    subtract_scaled(x + k, conjugate(v[k]), w + k, n - k);
    band.diagonal[k] = real_part(x[k]);
    const Count next = k + 1, rest = n - next;
    if (rest == 0) break;
    band.beside[k] = make_reflection(x + next, rest, tau[k]);
    fill_run(y + next, rest, T(0));
    for (Count j = next; j < n; ++j) {
      a[j][j] = real_part(a[j][j]) - 2 * real_part(v[j] * conjugate(w[j]));
      const T below = update_and_multiply(a[j] + j, v + j, w + j, x + j, y + j, n - j);
      y[j] += a[j][j] * x[j] + below;
    }
    scale_run(y + next, rest, tau[k]);
    subtract_scaled(y + next, 0.5 * tau[k] * inner_product(y + next, x + next, rest), x + next,
                    rest);
    v = x;
    T* const spare = w;
    w = y;
    y = spare;
  }
}

// The left reflections stay in `a`, and the right ones go to `right`. `work` holds a column.
template <class T>
LAMINA_ANYWHERE void bidiagonalize(const Runs<T> a, const Runs<T> right, const Band band,
                                   T* left_tau, T* right_tau, T* work) {
  const Count m = a.length, n = a.count;
  for (Count j = 0; j < n; ++j) {
    band.diagonal[j] = make_reflection(a[j] + j, m - j, left_tau[j]);
    const Count next = j + 1;
    if (next == n) break;
    T* const v = right[j];
    for (Count i = next; i < n; ++i) {
      reflect(a[j] + j, conjugate(left_tau[j]), a[i] + j, m - j);
      v[i] = conjugate(a[i][j]);
    }
    band.beside[j] = make_reflection(v + next, n - next, right_tau[j]);
    fill_run(work, m - next, T(0));
    for (Count i = next; i < n; ++i) subtract_scaled(work, -v[i], a[i] + next, m - next);
    for (Count i = next; i < n; ++i)
      subtract_scaled(a[i] + next, right_tau[j] * conjugate(v[i]), work, m - next);
  }
}

}  // namespace
}  // namespace lamina::detail::math
