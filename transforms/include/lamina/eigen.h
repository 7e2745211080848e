// The bridge to Eigen 3.4 and 5: its memory as tensors, and Real as its scalar. Include it before
// any matrix of Reals is used.
#pragma once

#include <lamina/detail/matrix_bridge.h>
#include <lamina/lamina.h>

#include <Eigen/Core>
#include <Eigen/SparseCore>

namespace lamina::detail {

template <class Derived>
void as_eigen_dense(const Eigen::DenseBase<Derived>&);
template <class T>
concept EigenDense = requires(const T& dense) { as_eigen_dense(dense); };
template <class T>
concept EigenOwner = EigenDense<T> && std::same_as<T, typename T::PlainObject>;
template <class T>
concept OfReals = std::same_as<typename Eigen::internal::traits<T>::Scalar, Real>;

}  // namespace lamina::detail

/// Makes Real a scalar of Eigen's, with double's precision.
template <>
struct Eigen::NumTraits<lamina::Real> : Eigen::GenericNumTraits<lamina::Real> {
  // Costly arithmetic makes Eigen store what it reads twice, which keeps tapes and graphs short.
  enum { RequireInitialization = 1, ReadCost = 1, AddCost = 16, MulCost = 16 };

  static lamina::Real dummy_precision() { return NumTraits<double>::dummy_precision(); }
};

/// A Real and a double give a Real.
template <class Operation>
struct Eigen::ScalarBinaryOpTraits<lamina::Real, double, Operation> {
  using ReturnType = lamina::Real;
};
/// A double and a Real give a Real.
template <class Operation>
struct Eigen::ScalarBinaryOpTraits<double, lamina::Real, Operation> {
  using ReturnType = lamina::Real;
};

// Products of Reals are plain sums of products at every size. Eigen's blocked kernels gain nothing
// here, do not compile for two scalar types, and branch on their factors' values.
template <class Left, class Right>
  requires lamina::detail::OfReals<Left> || lamina::detail::OfReals<Right>
struct Eigen::internal::product_type<Left, Right> {
  static constexpr bool is_inner =
      traits<Left>::RowsAtCompileTime == 1 && traits<Right>::ColsAtCompileTime == 1;
  static constexpr int value = is_inner ? InnerProduct : CoeffBasedProductMode;
  static constexpr int ret = value;
};

namespace lamina {
namespace detail {

// What is a vector by its type is 1-d, and all else is 2-d.
template <class Dense>
Shape eigen_shape(const Dense& dense) {
  if constexpr (Dense::IsVectorAtCompileTime) return {dense.size()};
  else return {dense.rows(), dense.cols()};
}

template <class Dense>
std::vector<std::int64_t> eigen_strides(const Dense& dense) {
  static_assert((Dense::Flags & Eigen::DirectAccessBit) != 0,
                "lamina: this Eigen expression has no memory of its own. Assign it to a matrix.");
  static_assert(!std::same_as<typename Dense::Scalar, Real>,
                "lamina: a matrix of Reals is not plain memory. Use from_reals and to_eigen.");
  if constexpr (!Dense::IsVectorAtCompileTime) return {dense.rowStride(), dense.colStride()};
  else return {dense.innerStride()};
}

template <class T>
struct DenseOf {
  using type = T;
};
template <class T>
  requires Number<T> || std::same_as<T, Real>
struct DenseOf<T> {
  using type = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
};

// A matrix or an array of Reals has its entries as children, row by row.
template <EigenOwner Dense>
  requires OfReals<Dense>
struct TreeTraits<Dense> {
  static constexpr bool is_tree = true;

  struct Node : SpecNode {
    explicit Node(const Dense& dense)
        : SpecNode(NodeKind::list, typeid(Dense)), rows(dense.rows()), columns(dense.cols()) {}
    bool carries_same(const SpecNode& other) const override {
      const auto& node = static_cast<const Node&>(other);
      return rows == node.rows && columns == node.columns;
    }
    Eigen::Index rows, columns;
  };

  static TreeSpec flatten(const Dense& dense, std::vector<Tensor>& leaves) {
    auto node = std::make_shared<Node>(dense);
    for (Eigen::Index i = 0; i < dense.rows(); ++i)
      for (Eigen::Index j = 0; j < dense.cols(); ++j)
        node->children.push_back(flatten_into(dense(i, j), leaves));
    return SpecNode::seal(std::move(node));
  }
  // Eigen cannot hold trees, so a Jacobian has them in a vector.
  template <class Leaf>
  using With =
      std::conditional_t<std::same_as<WithLeaves<Real, Leaf>, Real>, Dense, std::vector<Leaf>>;
  template <class Leaf, class Next>
  static With<Leaf> build(const TreeSpec& spec, Next& next) {
    const auto& node = static_cast<const Node&>(SpecNode::expect(spec, typeid(Dense)));
    With<Leaf> built;
    if constexpr (std::same_as<With<Leaf>, Dense>) {
      built.resize(node.rows, node.columns);
      for (Eigen::Index i = 0; i < node.rows; ++i)
        for (Eigen::Index j = 0; j < node.columns; ++j)
          built(i, j) = build_tree<Real, Leaf>({}, next);
    } else {
      for (const TreeSpec& child : node.children)
        built.push_back(build_tree<Real, Leaf>(child, next));
    }
    return built;
  }
};

}  // namespace detail

/// A matrix, array, map, Ref or block, read in place. Entry (i, j) is the tensor's (i, j) in either
/// storage order. What is a vector by its type is 1-d.
template <class Dense>
Tensor borrow(const Eigen::DenseBase<Dense>& dense) {
  const std::vector<std::int64_t> strides = detail::eigen_strides(dense.derived());
  return borrow(dense.derived().data(), detail::eigen_shape(dense.derived()), strides);
}
template <class Dense>
  requires detail::EigenOwner<std::remove_const_t<Dense>>
Tensor borrow(Dense&&) = delete;  // the tensor would outlive a temporary's memory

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
  for (std::int64_t row = 0; row < rows; ++row)
    for (std::int64_t at = starts[row]; at < starts[row + 1]; ++at)
      entries.emplace_back(static_cast<StorageIndex>(row), static_cast<StorageIndex>(indices[at]),
                           values[at]);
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
  reals.reserve(dense.size());
  for (Eigen::Index i = 0; i < dense.rows(); ++i)
    for (Eigen::Index j = 0; j < dense.cols(); ++j) reals.push_back(dense(i, j));
  return reshape(from_reals(reals), detail::eigen_shape(expression));
}

}  // namespace lamina
