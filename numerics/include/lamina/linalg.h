/// @file
/// Factorisations and linear systems. Each operator takes matrices in its last two dimensions, and
/// leading dimensions broadcast. Integers become float64.
///
/// A numerical failure is a ValueError that names the batch member. Under a trace it is thrown when
/// the graph runs. The forms that end in `_ex` return a status instead.
#pragma once

#include <lamina/tree.h>

#include <optional>
#include <string_view>

namespace lamina {

/// X with L Lᴴ X = B, or Lᴴ L X = B if the factor is `upper`. Only that triangle of L is read.
Tensor cholesky_solve(const Tensor& B, const Tensor& L, bool upper = false);

namespace linalg {

/// X with A X = B, or X A = B unless `left`. B is a vector only if it has one dimension.
Tensor solve(const Tensor& A, const Tensor& B, bool left = true);
/// What `solve_ex` returns.
struct SolveEx {
  Tensor result;  ///< It means nothing where `info` is not 0.
  Tensor info;    ///< int32, for each matrix of A: 0, or the first pivot that is zero, from 1.
  LAMINA_PYTREE(SolveEx, result, info);
};
/// As `solve`, but a singular matrix is no error.
SolveEx solve_ex(const Tensor& A, const Tensor& B, bool left = true);
/// As `solve`, but it reads only one triangle of A, and with `unitriangular` takes its diagonal as
/// ones. A zero on the diagonal gives infinities or NaN.
Tensor solve_triangular(const Tensor& A, const Tensor& B, bool upper, bool left = true,
                        bool unitriangular = false);
/// The inverse.
Tensor inv(const Tensor& A);

/// What `lu_factor` returns.
struct LuFactor {
  Tensor LU;      ///< U on and above the diagonal, and L below it. L's diagonal is ones.
  Tensor pivots;  ///< int32, from 1 as in LAPACK: row i was swapped with row pivots[i] - 1.
  LAMINA_PYTREE(LuFactor, LU, pivots);
};
/// The LU factorisation with row pivoting, of a matrix of any shape. A zero pivot is an error.
LuFactor lu_factor(const Tensor& A);
/// As `solve`, from A's `lu_factor`. With `adjoint`, it solves with Aᴴ.
Tensor lu_solve(const Tensor& LU, const Tensor& pivots, const Tensor& B, bool left = true,
                bool adjoint = false);

/// The determinant. Its first two derivatives hold at singular matrices too, and up to 4×4 all do.
Tensor det(const Tensor& A);
/// What `slogdet` returns.
struct Slogdet {
  Tensor sign;       ///< det / |det|, or 0.
  Tensor logabsdet;  ///< log |det|.
  LAMINA_PYTREE(Slogdet, sign, logabsdet);
};
/// The determinant in a form that does not overflow.
Slogdet slogdet(const Tensor& A);

/// L with L Lᴴ = (A + Aᴴ) / 2, or Lᴴ if `upper`. That matrix must be positive definite.
Tensor cholesky(const Tensor& A, bool upper = false);
/// What `cholesky_ex` returns.
struct CholeskyEx {
  Tensor L;     ///< It means nothing where `info` is not 0.
  Tensor info;  ///< int32: 0, or the order of the first leading minor that is not positive.
  LAMINA_PYTREE(CholeskyEx, L, info);
};
/// As `cholesky`, but a matrix that is not positive definite is no error.
CholeskyEx cholesky_ex(const Tensor& A, bool upper = false);

/// What `qr` returns.
struct Qr {
  Tensor Q;  ///< Its columns are orthonormal.
  Tensor R;  ///< Upper triangular, with a real diagonal that is not negative.
  LAMINA_PYTREE(Qr, Q, R);
};
/// A = Q R. `mode` is "reduced", or "complete" for a square Q. The derivative needs the first
/// min(m, n) columns of A to be independent.
Qr qr(const Tensor& A, std::string_view mode = "reduced");

/// What `eigh` returns.
struct Eigh {
  Tensor eigenvalues;   ///< Real and ascending.
  Tensor eigenvectors;  ///< One a column. The largest entry of each is real and positive.
  LAMINA_PYTREE(Eigh, eigenvalues, eigenvectors);
};
/// The eigendecomposition of (A + Aᴴ) / 2; or, if `UPLO` is "L" or "U", of the Hermitian matrix
/// that has that triangle of A. Where eigenvalues repeat, the vectors' derivative is not finite.
Eigh eigh(const Tensor& A, std::optional<std::string_view> UPLO = {});
/// The eigenvalues of `eigh` alone.
Tensor eigvalsh(const Tensor& A, std::optional<std::string_view> UPLO = {});

/// What `svd` returns.
struct Svd {
  Tensor U;   ///< Its columns are orthonormal. The largest entry of each is real and positive.
  Tensor S;   ///< Real, descending and not negative.
  Tensor Vh;  ///< Its rows are orthonormal.
  LAMINA_PYTREE(Svd, U, S, Vh);
};
/// A = U diag(S) Vh. With `full_matrices`, U and Vh are extended until they are square. Where
/// singular values repeat, the vectors' derivative is not finite.
Svd svd(const Tensor& A, bool full_matrices = true);
/// The singular values of `svd` alone.
Tensor svdvals(const Tensor& A);

/// The pseudoinverse. Singular values up to `rtol` times the largest count as 0; the default is the
/// dtype's epsilon times the longer side, or times 16 more than the shorter if that is less. The
/// derivative is that at a constant rank.
Tensor pinv(const Tensor& A, std::optional<double> rtol = {});
/// The X of least norm that minimises |A X - B|. `rcond` is `pinv`'s `rtol`.
Tensor lstsq(const Tensor& A, const Tensor& B, std::optional<double> rcond = {});

/// The matrix exponential.
Tensor matrix_exp(const Tensor& A);
/// A multiplied by itself n times, or its inverse if n is negative.
Tensor matrix_power(const Tensor& A, std::int64_t n);
/// The "fro" (Frobenius) or "nuc" (nuclear) norm of the matrices in two dimensions.
Tensor matrix_norm(const Tensor& A, std::string_view ord = "fro", const Dims& dim = {-2, -1},
                   bool keepdim = false);
/// The largest sum of a column's moduli (`ord` 1), singular value (2), or sum of a row's
/// (infinity). The negatives of these give the smallest.
Tensor matrix_norm(const Tensor& A, double ord, const Dims& dim = {-2, -1}, bool keepdim = false);

}  // namespace linalg
}  // namespace lamina
