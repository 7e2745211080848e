// One member of a MatrixJob, from its input's place to its packed result.
#pragma once

#include "matrices/elimination.h"
#include "matrices/iterations.h"
#include "matrices/job.h"

namespace lamina::detail::math {
namespace {  // see Note [Private copies]

// The parts of one member's workspace. See MatrixJob::work_size.
template <class T>
struct Parts {
  LAMINA_ANYWHERE Parts(const MatrixJob& job, T* work)
      : input{work, job.rows, job.columns, job.rows},
        band{reinterpret_cast<double*>(input[job.columns]),
             reinterpret_cast<double*>(input[job.columns] + job.columns), job.columns},
        swaps(reinterpret_cast<Count*>(input[job.columns] + 2 * job.columns)),
        tau(input[job.columns] + 4 * job.columns),
        rest(tau + job.columns) {}

  Runs<T> input;
  Band band;
  Count* swaps;
  T *tau, *rest;
};

// Scales by a power of 2, and returns the power that undoes it. The largest element comes near
// 2^400, where squares still fit and the smallest have most room. Returns false if one is not
// finite.
template <class T>
LAMINA_ANYWHERE bool normalize(const Runs<T> a, int& exponent) {
  double* const parts = reinterpret_cast<double*>(a.data);
  const Count count = a.count * a.length * (std::is_same_v<T, double> ? 1 : 2);
  if (sum_of<double>(count, [&](Count i) { return 0 * parts[i]; }) != 0) return false;
  double largest = 0;
  for (Count i = 0; i < count; ++i)
    largest = magnitude(parts[i]) > largest ? magnitude(parts[i]) : largest;
  LAMINA_LIBM(frexp)(largest, &exponent);
  exponent -= 400;
  // In two steps, since the whole factor may not be a double.
  scale_run(parts, count, LAMINA_LIBM(ldexp)(1.0, -exponent / 2));
  scale_run(parts, count, LAMINA_LIBM(ldexp)(1.0, exponent / 2 - exponent));
  return true;
}

// Puts each value at the start of its row, and the rows in order.
template <class T>
LAMINA_ANYWHERE void sort_terms(const Runs<T> result, double* values, int exponent, bool ascends) {
  for (Count i = 0; i < result.count; ++i) {
    Count best = i;
    for (Count j = i + 1; j < result.count; ++j)
      if (ascends ? values[j] < values[best] : values[j] > values[best]) best = j;
    if (best != i) {
      swap_runs(values + i, values + best, 1);
      swap_runs(result[i] + 1, result[best] + 1, result.length - 1);
    }
    result[i][0] = LAMINA_LIBM(ldexp)(values[i], exponent);
  }
}

template <class T>
LAMINA_ANYWHERE void find_qr(const Parts<T>& parts, const Runs<T> result) {
  const Runs<T> a = parts.input;
  triangularize(a, parts.band.diagonal, parts.tau, parts.swaps);
  const Runs<T> q{result.data, result.stride, a.count, a.length};
  multiply_reflections(a, parts.tau, 0, q);
  undo_swaps(q, parts.swaps, a.count);
  for (Count i = 0; i < a.count; ++i)
    for (Count j = 0; j < a.count; ++j)
      result[i][a.length + j] = j > i ? a[j][i] : T(j == i ? parts.band.diagonal[i] : 0);
}

template <class Rotations, class T>
LAMINA_ANYWHERE bool find_eigenvalues(const Parts<T>& parts, const Runs<T> result) {
  int exponent = 0;
  if (!normalize(parts.input, exponent)) return false;
  tridiagonalize(parts.input, parts.band, parts.tau, parts.swaps, parts.rest);
  const Runs<T> vectors{result.data + 1, result.stride, result.count, result.length - 1};
  if (vectors.length > 0) {
    multiply_reflections(parts.input, parts.tau, 1, vectors);
    undo_swaps(vectors, parts.swaps, vectors.length);
  }
  Rotations rotations(vectors);
  if (!diagonalize_tridiagonal(parts.band, rotations)) return false;
  rotations.finish();
  sort_terms(result, parts.band.diagonal, exponent, true);
  return true;
}

// a = u diag(band) vᴴ. The vectors have length 0 if they are not wanted.
template <class Rotations, class T>
LAMINA_ANYWHERE bool decompose(const Parts<T>& parts, const Runs<T> a, const Runs<T> u,
                               const Runs<T> v) {
  const Count n = a.count;
  T* const right_tau = parts.rest;
  const Runs<T> right{right_tau + n, n, n, n};
  bidiagonalize(a, right, parts.band, parts.tau, right_tau, parts.swaps, right[n]);
  if (u.length > 0) {
    multiply_reflections(a, parts.tau, 0, u);
    multiply_reflections(right, right_tau, 1, v);
    undo_swaps(u, parts.swaps, n);
    undo_swaps(v, parts.swaps + n, n);
  }
  Rotations of_u(u), of_v(v);
  if (!diagonalize_bidiagonal(parts.band, of_u, of_v)) return false;
  of_u.finish();
  of_v.finish();
  return true;
}

// The same for the input, by way of Rᴴ from its pivoted QR. Where the columns differ in size, a
// direct reduction could mix a large one into a small one.
template <class Rotations, class T>
LAMINA_ANYWHERE bool decompose_graded(const Parts<T>& parts, const Runs<T> u, const Runs<T> v) {
  const Runs<T> a = parts.input;
  const Count m = a.length, n = a.count;
  const Runs<T> lower{parts.rest + (n + 1) * n + m, n, n, n};
  T* const tau = lower[n];
  auto* const swaps = reinterpret_cast<Count*>(tau + n);
  triangularize_by_size(a, parts.band.diagonal, tau, swaps);
  for (Count j = 0; j < n; ++j)
    for (Count i = 0; i < n; ++i)
      lower[j][i] = i > j ? conjugate(a[i][j]) : T(i == j ? parts.band.diagonal[j] : 0);
  if (!decompose<Rotations>(parts, lower, v, {u.data, u.stride, n, v.length})) return false;
  if (u.length == 0) return true;
  for (Count i = 0; i < n; ++i) {
    fill_run(u[i] + n, m - n, T(0));
    for (Count j = n - 1; j >= 0; --j) reflect(a[j] + j, tau[j], u[i] + j, m - j);
  }
  undo_swaps(u, swaps, n);
  undo_swaps(v, swaps + n, n);
  return true;
}

template <class Rotations, class T>
LAMINA_ANYWHERE bool find_singular_values(const Parts<T>& parts, const Runs<T> result) {
  const Count m = parts.input.length, n = parts.input.count;
  int exponent = 0;
  if (!normalize(parts.input, exponent)) return false;
  const bool has_vectors = result.length > 1;
  const Runs<T> u{result.data + 1, result.stride, n, has_vectors ? m : 0};
  const Runs<T> v{u.data + u.length, result.stride, n, has_vectors ? n : 0};
  const bool is_graded = ColumnSizes(parts.input, 0).is_graded() &&
                         !is_bidiagonal(parts.input, -1) && !is_bidiagonal(parts.input, 1);
  if (!(is_graded ? decompose_graded<Rotations>(parts, u, v)
                  : decompose<Rotations>(parts, parts.input, u, v)))
    return false;
  for (Count i = 0; i < n; ++i) {
    double& value = parts.band.diagonal[i];
    for (Count j = 0; j < v.length; ++j) v[i][j] = conjugate(value < 0 ? -v[i][j] : v[i][j]);
    value = magnitude(value);
  }
  sort_terms(result, parts.band.diagonal, exponent, false);
  return true;
}

// For every primitive but `substitute`, whose columns are jobs of their own.
template <class Rotations, class T>
LAMINA_ANYWHERE void factorize(const MatrixJob& job, T* packed, T* work) {
  const Runs<T> result{packed, job.result_columns, job.result_rows, job.result_columns};
  const Runs<T> in_place{packed, job.result_columns, job.rows, job.columns};
  bool succeeded = true;
  switch (job.primitive) {
    case Primitive::lu: eliminate(in_place, 0, job.columns); return note_unswapped_rows(in_place);
    case Primitive::swap_order: return order_after_swaps(work, packed, job.rows);
    case Primitive::cholesky: return factor_positive_definite(in_place);
    case Primitive::qr: return find_qr(Parts<T>(job, work), result);
    case Primitive::eigh:
      succeeded = find_eigenvalues<Rotations>(Parts<T>(job, work), result);
      break;
    default: succeeded = find_singular_values<Rotations>(Parts<T>(job, work), result);
  }
  if (!succeeded) fill_run(packed, job.result_size(), T(not_a_number()));
}

}  // namespace
}  // namespace lamina::detail::math
