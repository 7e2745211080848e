// Householder reflections, and the reductions made of them. A matrix here is a run for each column.
//
// Each reduction swaps the largest element to the front before it reflects. Otherwise the
// reflection would mix a small row or column into a large one, and a graded matrix would lose its
// small values.
#pragma once

#include "matrices/vectors.h"

namespace lamina::detail::math {
namespace {  // see Note [Private copies]

// So many columns stay in the nearest cache while reflections pass over them.
inline constexpr Count column_group = 8;

template <class T>
LAMINA_ANYWHERE void swap_in_each_run(const Runs<T> a, Count i, Count j) {
  for (Count run = 0; i != j && run < a.count; ++run) swap_runs(a[run] + i, a[run] + j, 1);
}

// Swaps the largest of that run's elements from `first` on to `first`, and returns where it was.
template <class T>
LAMINA_ANYWHERE Count lead_with_largest(const Runs<T> a, Count run, Count first) {
  const Count largest = first + position_of_largest(a[run] + first, a.length - first);
  swap_in_each_run(a, first, largest);
  return largest;
}

// Element i of each vector had been swapped with element swaps[i].
template <class T>
LAMINA_ANYWHERE void undo_swaps(const Runs<T> vectors, const Count* swaps, Count count) {
  for (Count run = 0; run < vectors.count; ++run)
    for (Count i = count - 1; i >= 0; --i)
      if (swaps[i] != i) swap_runs(vectors[run] + i, vectors[run] + swaps[i], 1);
}

// Whether it has only one diagonal beside the main one, which is `side` rows below that.
template <class T>
LAMINA_ANYWHERE bool is_bidiagonal(const Runs<T> a, int side) {
  for (Count j = 0; j < a.count; ++j)
    for (Count i = 0; i < a.length; ++i)
      if (i != j && i != j + side && a[j][i] != T(0)) return false;
  return true;
}

// The largest column of the block that starts at element (first, first), and the range of the sizes
// of those that are not zero.
struct ColumnSizes {
  template <class T>
  LAMINA_ANYWHERE ColumnSizes(const Runs<T> a, Count first) : leader(first) {
    for (Count j = first; j < a.count; ++j) {
      const T* const column = a[j] + first;
      const double size =
          sum_of<double>(a.length - first, [&](Count i) { return magnitude(column[i]); });
      if (size > 0 && (least == 0 || size < least)) least = size;
      if (size <= largest) continue;
      largest = size;
      leader = j;
    }
  }

  LAMINA_ANYWHERE bool is_graded() const { return largest > 64 * least; }

  Count leader;
  double least = 0, largest = 0;
};

// Overwrites x with v and sets tau, so that (I - tau v vᴴ)ᴴ x is real, and zero after its first
// element. Returns that element.
template <class T>
LAMINA_ANYWHERE double make_reflection(T* x, Count count, T& tau) {
  double scale = 1, squares = real_part(inner_product(x, x, count));
  if (const bool is_moderate = squares >= 0x1p-900 && squares <= 0x1p900; !is_moderate) {
    scale = squares < 1 ? 0x1p600 : 0x1p-600;
    scale_run(x, count, scale);
    squares = real_part(inner_product(x, x, count));
  }
  const T first = x[0];
  x[0] = 1;
  Count zeros = 0;
  while (zeros + 1 < count && x[zeros + 1] == T(0)) ++zeros;
  if (first == conjugate(first) && zeros + 1 == count) {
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
LAMINA_ANYWHERE void triangularize(const Runs<T> a, double* diagonal, T* tau, Count* swaps) {
  for (Count first = 0; first < a.count; first += column_group) {
    const Count last = first + column_group < a.count ? first + column_group : a.count;
    for (Count j = 0; j < last; ++j) {
      if (j >= first) {
        swaps[j] = lead_with_largest(a, j, j);
        diagonal[j] = make_reflection(a[j] + j, a.length - j, tau[j]);
      }
      for (Count i = j < first ? first : j + 1; i < last; ++i)
        reflect(a[j] + j, conjugate(tau[j]), a[i] + j, a.length - j);
    }
  }
}

// As `triangularize`, but it takes the largest column first. The columns' swaps follow the rows'.
template <class T>
LAMINA_ANYWHERE void triangularize_by_size(const Runs<T> a, double* diagonal, T* tau,
                                           Count* swaps) {
  for (Count j = 0; j < a.count; ++j) {
    const Count other = swaps[a.count + j] = ColumnSizes(a, j).leader;
    if (other != j) swap_runs(a[j], a[other], a.length);
    swaps[j] = lead_with_largest(a, j, j);
    diagonal[j] = make_reflection(a[j] + j, a.length - j, tau[j]);
    for (Count i = j + 1; i < a.count; ++i)
      reflect(a[j] + j, conjugate(tau[j]), a[i] + j, a.length - j);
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

// Swaps rows and columns i and j >= i of a Hermitian matrix's lower triangle, from column i on.
template <class T>
LAMINA_ANYWHERE void swap_in_lower_triangle(const Runs<T> a, Count i, Count j) {
  if (i == j) return;
  swap_runs(a[i] + i, a[j] + j, 1);
  for (Count k = i + 1; k < j; ++k) {
    const T first = a[i][k];
    a[i][k] = conjugate(a[k][j]);
    a[k][j] = conjugate(first);
  }
  a[i][j] = conjugate(a[i][j]);
  swap_runs(a[i] + j + 1, a[j] + j + 1, a.length - j - 1);
}

// Reads a Hermitian matrix's lower triangle. Each step's update is applied in the next step's pass,
// so the matrix is read once a step. `work` holds two columns.
template <class T>
LAMINA_ANYWHERE void tridiagonalize(const Runs<T> a, const Band band, T* tau, Count* swaps,
                                    T* work) {
  const Count n = a.count;
  if (n == 0) return;
  const ColumnSizes sizes(a, 0);
  swaps[0] = sizes.is_graded() ? sizes.leader : 0;
  swap_in_lower_triangle(a, 0, swaps[0]);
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
    swaps[next] = lead_with_largest(Runs<T>{a.data, a.stride, next, n}, k, next);
    swap_in_each_run(Runs<T>{w, n, 1, n}, next, swaps[next]);
    swap_in_lower_triangle(a, next, swaps[next]);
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

// The left reflections stay in `a`, and the right ones go to `right`. The rows' swaps are
// followed by the columns'. `work` holds a column.
template <class T>
LAMINA_ANYWHERE void bidiagonalize(const Runs<T> a, const Runs<T> right, const Band band,
                                   T* left_tau, T* right_tau, Count* swaps, T* work) {
  const Count m = a.length, n = a.count;
  if (n > 0) swaps[n] = 0;
  for (Count j = 0; j < n; ++j) {
    swaps[j] = lead_with_largest(a, j, j);
    band.diagonal[j] = make_reflection(a[j] + j, m - j, left_tau[j]);
    const Count next = j + 1;
    if (next == n) break;
    T* const v = right[j];
    for (Count i = next; i < n; ++i) {
      reflect(a[j] + j, conjugate(left_tau[j]), a[i] + j, m - j);
      v[i] = conjugate(a[i][j]);
    }
    const Count other = lead_with_largest(Runs<T>{right.data, right.stride, next, n}, j, next);
    swaps[n + next] = other;
    if (other != next) swap_runs(a[next], a[other], m);
    band.beside[j] = make_reflection(v + next, n - next, right_tau[j]);
    fill_run(work, m - next, T(0));
    for (Count i = next; i < n; ++i) subtract_scaled(work, -v[i], a[i] + next, m - next);
    for (Count i = next; i < n; ++i)
      subtract_scaled(a[i] + next, right_tau[j] * conjugate(v[i]), work, m - next);
  }
}

}  // namespace
}  // namespace lamina::detail::math
