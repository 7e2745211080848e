// LU, Cholesky and triangular solves on row-major matrices, without blocking.
#pragma once

#include "matrices/vectors.h"

namespace lamina::detail::math {
namespace {  // see Note [Private copies]

// Eliminates below the diagonal in columns [first, last), with partial pivoting. It swaps whole
// rows, and notes each swap after the row's end.
template <class T>
LAMINA_ANYWHERE void eliminate(const Runs<T> a, Count first, Count last) {
  for (Count j = first; j < last && j < a.count; ++j) {
    Count pivot = j;
    double largest = magnitude(a[j][j]);
    for (Count i = j + 1; i < a.count; ++i) {
      if (const double size = magnitude(a[i][j]); size > largest) {
        largest = size;
        pivot = i;
      }
    }
    a[j][a.length] = static_cast<double>(pivot);
    if (pivot != j) swap_runs(a[j], a[pivot], a.length);
    if (largest == 0) continue;
    // A true division leaves an exact zero in a row that repeats another.
    const T divisor = a[j][j];
    for (Count i = j + 1; i < a.count; ++i)
      subtract_scaled(a[i] + j + 1, a[i][j] /= divisor, a[j] + j + 1, last - j - 1);
  }
}

// The rows below the last pivot are swapped with themselves.
template <class T>
LAMINA_ANYWHERE void note_unswapped_rows(const Runs<T> a) {
  for (Count i = a.length; i < a.count; ++i) a[i][a.length] = static_cast<double>(i);
}

// Swaps that are out of range do nothing.
template <class T>
LAMINA_ANYWHERE void order_after_swaps(const T* swaps, T* order, Count count) {
  for (Count i = 0; i < count; ++i) order[i] = static_cast<double>(i);
  for (Count i = 0; i < count; ++i)
    if (const double other = real_part(swaps[i]);
        other >= 0 && other < count && static_cast<Count>(other) != i)
      swap_runs(order + i, order + static_cast<Count>(other), 1);
}

// Overwrites a Hermitian matrix, of which it reads the upper triangle, with U in UᴴU.
template <class T>
LAMINA_ANYWHERE void factor_positive_definite(const Runs<T> a) {
  for (Count j = 0; j < a.count; ++j) {
    const double square = real_part(a[j][j]), pivot = square > 0 ? root(square) : not_a_number();
    fill_run(a[j], j, T(0));
    a[j][j] = pivot;
    divide_run(a[j] + j + 1, a.count - j - 1, T(pivot));
    for (Count i = j + 1; i < a.count; ++i)
      subtract_scaled(a[i] + i, conjugate(a[j][i]), a[j] + i, a.count - i);
  }
}

template <class T>
struct Triangle {
  LAMINA_ANYWHERE const T* at(Count row, Count column) const {
    return data + row * row_stride + column * column_stride;
  }

  const T* data;
  Count row_stride, column_stride;
  bool is_upper, is_unit;
};

// Overwrites b with a⁻¹ b.
template <class T>
LAMINA_ANYWHERE void substitute(const Triangle<T> a, const Runs<T> b) {
  const Count n = b.count;
  const bool is_vector = b.length == 1 && b.stride == 1;
  for (Count step = 0; step < n; ++step) {
    const Count i = a.is_upper ? n - 1 - step : step;
    const Count first_solved = a.is_upper ? i + 1 : 0, first_unsolved = a.is_upper ? 0 : i + 1;
    const bool by_columns = is_vector && a.row_stride == 1;
    if (is_vector && a.column_stride == 1 && !by_columns) {
      const T *row = a.at(i, first_solved), *solved = b[first_solved];
      *b[i] -= sum_of<T>(step, [&](Count j) { return row[j] * solved[j]; });
    } else if (!by_columns) {
      for (Count j = first_solved; j < first_solved + step; ++j)
        subtract_scaled(b[i], *a.at(i, j), b[j], b.length);
    }
    if (!a.is_unit) divide_run(b[i], b.length, *a.at(i, i));
    if (by_columns)
      subtract_scaled(b[first_unsolved], *b[i], a.at(first_unsolved, i), n - 1 - step);
  }
}

}  // namespace
}  // namespace lamina::detail::math
