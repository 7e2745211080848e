/// @file
/// The bridge to Eigen 3.4 and 5: its memory as tensors, and Real as its scalar. Include it before
/// any matrix of Reals is used. Such a matrix is a tree, and mixes with matrices of doubles. Where
/// Eigen would skip work and lose a derivative, this makes it do the work, or throw.
#pragma once

#include <lamina/detail/eigen_iterative.h>
#include <lamina/detail/eigen_products.h>
#include <lamina/detail/eigen_rotations.h>
#include <lamina/detail/eigen_sparse_qr.h>
#include <lamina/detail/eigen_spectral.h>
#include <lamina/detail/eigen_traits.h>
#include <lamina/detail/eigen_zeros.h>
#include <lamina/detail/matrix_bridge.h>
#include <lamina/lamina.h>

#include <Eigen/SparseCore>

namespace lamina {

/// A matrix, array, map, Ref or block, read in place. Entry (i, j) is the tensor's (i, j) in either
/// storage order. What is a vector by its type is 1-d.
template <class Dense>
Tensor borrow(const Eigen::DenseBase<Dense>& dense) {
  const std::vector<std::int64_t> strides = detail::eigen_strides(dense.derived());
  return borrow(dense.derived().data(), detail::eigen_shape(dense.derived()), strides);
}
LAMINA_DETAIL_REFUSE("a temporary matrix would not outlive the tensor. Name it first.",
                     Tensor borrow(detail::TemporaryEigen auto&&));

/// The same, as somewhere to put a result. It is not resized.
template <class Dense>
  requires detail::EigenDense<std::remove_cvref_t<Dense>>
Output output(Dense&& dense) {
  static_assert(!detail::EigenOwner<Dense>,
                "lamina: a result would be lost in a temporary matrix.");
  const std::vector<std::int64_t> strides = detail::eigen_strides(dense);
  return output(dense.data(), detail::eigen_shape(dense), strides);
}

/// A copy of a tensor of at most two dimensions. T is a matrix or array type, or the scalar type of
/// a dynamic matrix. A 1-d tensor is a column, unless T is a row vector. Reals keep the derivative;
/// other scalars read the values, as `to_vector` does.
template <class T = double>
typename detail::DenseOf<T>::type to_eigen(const Tensor& tensor) {
  using Dense = typename detail::DenseOf<T>::type;
  const Tensor matrix =
      detail::as_matrix(tensor, {Dense::RowsAtCompileTime, Dense::ColsAtCompileTime,
                                 Dense::MaxRowsAtCompileTime, Dense::MaxColsAtCompileTime});
  Dense dense;
  dense.resize(matrix.size(0), matrix.size(1));
  if constexpr (detail::OfReals<Dense>) {
    std::vector<Real> reals = to_reals(matrix);
    auto next = reals.begin();
    for (Eigen::Index i = 0; i < dense.rows(); ++i)
      for (Eigen::Index j = 0; j < dense.cols(); ++j) dense(i, j) = std::move(*next++);
  } else {
    detail::read_matrix(
        matrix, output(dense.data(), matrix.shape(), {dense.rowStride(), dense.colStride()}));
  }
  return dense;
}

/// A copy as an Eigen::SparseMatrix of any order and index type. Stored zeros stay, so the pattern
/// does not depend on the values. Entries at one position add up.
template <class Sparse = Eigen::SparseMatrix<double>>
Sparse to_eigen(const SparseMatrix& matrix) {
  using Scalar = typename Sparse::Scalar;
  using StorageIndex = typename Sparse::StorageIndex;
  const auto [rows, columns, starts, indices] =
      detail::sparse_entries(matrix, std::numeric_limits<StorageIndex>::max());
  const auto values = to_eigen<Eigen::Matrix<Scalar, Eigen::Dynamic, 1>>(matrix.values);
  std::vector<Eigen::Triplet<Scalar, StorageIndex>> entries;
  entries.reserve(indices.size());
  for (std::size_t row = 0, at = 0; row + 1 < starts.size(); ++row)
    for (; std::cmp_less(at, starts[row + 1]); ++at)
      entries.emplace_back(static_cast<StorageIndex>(row), static_cast<StorageIndex>(indices[at]),
                           values[static_cast<Eigen::Index>(at)]);
  Sparse sparse(rows, columns);
  sparse.setFromTriplets(entries.begin(), entries.end());
  return sparse;
}

/// The tensor of a matrix, array or expression of Reals, in the shape that `borrow` would give.
template <class Dense>
  requires detail::OfReals<Dense>
Tensor from_reals(const Eigen::DenseBase<Dense>& expression) {
  const auto& dense = expression.eval();
  std::vector<Real> reals;
  reals.reserve(static_cast<std::size_t>(dense.size()));
  for (Eigen::Index i = 0; i < dense.rows(); ++i)
    for (Eigen::Index j = 0; j < dense.cols(); ++j) reals.push_back(dense(i, j));
  return reshape(from_reals(reals), detail::eigen_shape(expression));
}

}  // namespace lamina
