// Linear algebra. Matrices up to 4×4 take another path than larger ones, so most operators have
// both.
#include <lamina/lamina.h>

#include "catalogue/catalogue.h"

namespace lamina::test {
namespace {

// Well conditioned, with eigenvalues and singular values well apart. Its symmetric part is
// definite.
Tensor spread(const Tensor& x) {
  const Dim rows = x.shape()[-2], columns = x.shape()[-1];
  const Tensor ramp = arange(columns, int64, x.device()).to(x.dtype()) * 0.5 + 1;
  return x * 0.125 + eye(rows, columns, x.dtype(), x.device()) * ramp;
}

// So that elimination has to swap rows.
Tensor shuffled(const Tensor& x) { return flip(spread(x), -2); }

Tensor solved_by_factors(const Tensor& a, const Tensor& b, bool left, bool adjoint) {
  const auto [lu, pivots] = linalg::lu_factor(a);
  return linalg::lu_solve(lu, pivots, b, left, adjoint);
}

// What does not depend on the choice of the added columns.
Tensor complement_projector(const Tensor& q, Dim rank) {
  const Tensor added = narrow(q, -1, rank, q.shape()[-1] - rank);
  return matmul(added, transpose(conj(added), -2, -1));
}

Domain entries(const Shape& shape) { return reals(shape, -1, 1); }

}  // namespace

Entries linalg_entries() {
  using namespace linalg;
  return {
      ENTRY(solve(shuffled(x[0]), x[1]), entries({2, 3, 3}), reals({3})),
      ENTRY(solve(shuffled(x[0]), x[1], false), entries({5, 5}), reals({2, 1, 5})),
      ENTRY(solve(shuffled(x[0]), x[1]), complexes({2, 5, 5}), complexes({5, 2})),
      ENTRY(solve_ex(shuffled(x[0]), x[1]), complexes({3, 2, 2}), reals({2, 1})),
      ENTRY(solve_triangular(spread(x[0]), x[1], true), entries({2, 3, 3}), reals({3, 2})),
      ENTRY(solve_triangular(spread(x[0]), x[1], false, false, true), complexes({5, 5}),
            complexes({2, 5})),
      ENTRY(solve_triangular(spread(x[0]), x[1], false), entries({2, 5, 5}), reals({5})),
      ENTRY(inv(shuffled(x[0])), entries({2, 4, 4})),
      ENTRY(inv(shuffled(x[0])), entries({5, 5})),
      ENTRY(lu_factor(shuffled(x[0])), entries({5, 5})),
      ENTRY(lu_factor(spread(x[0])), complexes({2, 5, 3})),
      ENTRY(lu_factor(shuffled(x[0])), entries({2, 3, 5})),
      ENTRY(solved_by_factors(shuffled(x[0]), x[1], true, true), complexes({5, 5}), complexes({5})),
      ENTRY(solved_by_factors(shuffled(x[0]), x[1], false, false), complexes({2, 3, 3}),
            reals({1, 3})),
      ENTRY(det(x[0]), entries({2, 4, 4})),
      ENTRY(det(x[0]), complexes({2, 3, 3})),
      ENTRY(det(shuffled(x[0])), entries({5, 5})),
      ENTRY(slogdet(shuffled(x[0])), entries({2, 3, 3})),
      ENTRY(slogdet(shuffled(x[0])), complexes({5, 5})),
      ENTRY(cholesky(spread(x[0])), complexes({2, 3, 3})).refusing_nan(),
      ENTRY(cholesky(spread(x[0]), true), complexes({5, 5})).refusing_nan(),
      ENTRY(cholesky_ex(spread(x[0])), entries({2, 5, 5})),
      ENTRY(cholesky_solve(x[1], spread(x[0]), true), entries({5, 5}), reals({5, 2})),
      ENTRY(qr(spread(x[0])), complexes({6, 5})),
      ENTRY(qr(spread(x[0])), entries({3, 2, 4})),
      ENTRY(complement_projector(qr(spread(x[0]), "complete").Q, x[0].shape()[-1]),
            entries({3, 4, 2})),
      ENTRY(eigh(spread(x[0])), entries({2, 3, 3})).refusing_nan(),
      ENTRY(eigh(spread(x[0]), "U"), complexes({3, 3})).refusing_nan(),
      ENTRY(eigvalsh(spread(x[0]), "L"), complexes({2, 3, 3})).refusing_nan(),
      ENTRY(svd(spread(x[0]), false), complexes({4, 3})).refusing_nan(),
      ENTRY(svd(spread(x[0]), false), entries({2, 3, 4})).refusing_nan(),
      ENTRY(svd(spread(x[0])), entries({3, 3})).refusing_nan(),
      ENTRY(svdvals(spread(x[0])), complexes({2, 3})).refusing_nan(),
      ENTRY(pinv(spread(x[0])), complexes({4, 3})).refusing_nan(),
      ENTRY(lstsq(spread(x[0]), x[1]), entries({2, 3, 4}), reals({3})).refusing_nan(),
      ENTRY(matrix_exp(x[0]), entries({2, 3, 3})),
      ENTRY(matrix_power(spread(x[0]), -3), entries({3, 2, 2})),
      ENTRY(matrix_norm(x[0]), reals({2, 3})),
      ENTRY(matrix_norm(x[0], -1, {2, 0}, true), reals({2, 3, 4})),
      ENTRY(matrix_norm(spread(x[0]), "nuc"), entries({3, 2})).refusing_nan(),
  };
}

}  // namespace lamina::test
