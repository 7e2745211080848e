/// @file
/// Sparse matrices, and Jacobians and Hessians that find their own pattern.
#pragma once

#include <lamina/detail/sparse_call.h>

namespace lamina {

/// A matrix in compressed sparse row form. It is a tree. Out of `vmap`, each of its tensors has the
/// batch's dimensions in front.
struct SparseMatrix {
  Tensor crow_indices;  ///< int64. Row i has the entries from `crow_indices[i]` up to the next.
  Tensor col_indices;   ///< int64. Each entry's column, ascending within a row.
  Tensor values;        ///< Each entry's value.
  Shape shape;          ///< {rows, columns}.
  LAMINA_PYTREE(SparseMatrix, crow_indices, col_indices, values, shape);
};

/// The matrix with its zeros written out. Entries at one position add up.
Tensor to_dense(const SparseMatrix& matrix);

/// The options of `sparse_jacobian`.
struct SparseJacobianOptions {
  bool frozen = false;  ///< Promises that nothing that f captures changes, as for `jit`.
};

/// The options of `sparse_hessian`.
struct SparseHessianOptions {
  bool lower_triangle = false;  ///< Leave out the entries above the diagonal.
  bool frozen = false;          ///< Promises that nothing that f captures changes, as for `jit`.
};

/// What `sparse_jacobian` and `sparse_hessian` return. As with `jit`, the function is compiled once
/// for each signature, and traced again at each call if it has captures. Copies share that work,
/// and many threads may call one at once.
template <class F, int Argnum = 0>
class SparseDerivative {
 public:
  /// The matrix at these arguments. Its entries are the same for all arguments of one signature,
  /// unless a capture changes, so some values may be 0.
  template <class... Args>
  SparseMatrix operator()(const Args&... args) const {
    return detail::with_sparse_call<Argnum>(detail::sparse_values, *staged_, *f_, args...);
  }
  /// The same entries with values of 1. It needs only the arguments' shapes, and compiles nothing.
  template <class... Args>
  SparseMatrix pattern(const Args&... args) const {
    return detail::with_sparse_call<Argnum>(detail::sparse_pattern, *staged_, *f_, args...);
  }

 private:
  friend struct detail::Maker;
  friend struct detail::CaptureAccess;

  SparseDerivative(F f, detail::SparseKind kind, bool frozen)
      : is_checked_(!frozen && detail::has_captures(f)),
        f_(std::make_shared<F>(std::move(f))),
        staged_(detail::stage_sparse(kind, is_checked_)) {}

  bool lamina_has_captures() const { return is_checked_; }

  bool is_checked_;
  std::shared_ptr<F> f_;
  std::shared_ptr<const detail::SparseFunction> staged_;
};

/// The function that gives f's Jacobian in the argument at Argnum. The rows are the output's
/// elements and the columns are the argument's, each in the order of `ravel`.
template <int Argnum = 0, class F>
SparseDerivative<F, Argnum> sparse_jacobian(F f, SparseJacobianOptions options = {}) {
  return detail::Maker::make<SparseDerivative<F, Argnum>>(
      std::move(f), detail::SparseKind::jacobian, options.frozen);
}

/// The function that gives the second derivatives of f, which returns one number, in the argument
/// at Argnum. The rows and columns are the argument's elements, in the order of `ravel`.
template <int Argnum = 0, class F>
SparseDerivative<F, Argnum> sparse_hessian(F f, SparseHessianOptions options = {}) {
  return detail::Maker::make<SparseDerivative<F, Argnum>>(
      std::move(f),
      options.lower_triangle ? detail::SparseKind::lower_hessian : detail::SparseKind::hessian,
      options.frozen);
}

}  // namespace lamina
