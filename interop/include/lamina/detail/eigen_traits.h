// What Eigen must know of Real, and Lamina of Eigen's types. Only eigen.h includes this.
#pragma once

#include <lamina/real.h>

#include <Eigen/Core>

namespace lamina::detail {

template <class Derived>
void as_eigen_dense(const Eigen::DenseBase<Derived>&);
template <class T>
concept EigenDense = requires(const T& dense) { as_eigen_dense(dense); };
template <class T>
concept EigenOwner = EigenDense<T> && std::same_as<T, typename T::PlainObject>;
template <class T>
concept TemporaryEigen = EigenOwner<std::remove_const_t<T>>;
template <class T>
concept OfReals = std::same_as<typename Eigen::internal::traits<T>::Scalar, Real>;
template <class Scalar>
concept RealOrComplex = std::same_as<Scalar, Real> || std::same_as<Scalar, ComplexReal>;
template <class T>
concept OfRealsOrComplex = RealOrComplex<typename Eigen::internal::traits<T>::Scalar>;

template <class Dense>
bool are_plain_numbers(const Dense& dense) {
  for (Eigen::Index j = 0; j < dense.cols(); ++j)
    for (Eigen::Index i = 0; i < dense.rows(); ++i)
      if (!is_plain_number(dense.coeff(i, j))) return false;
  return true;
}

// The only zero whose work can be skipped.
template <RealOrComplex Scalar>
bool is_plain_zero(const Scalar& x) {
  return is_plain_number(x) && x == 0;
}

}  // namespace lamina::detail

// Makes Real a scalar of Eigen's, with double's precision.
template <>
struct Eigen::NumTraits<lamina::Real> : Eigen::GenericNumTraits<lamina::Real> {
  // Costly arithmetic makes Eigen store what it reads twice, which keeps tapes and graphs short.
  enum { RequireInitialization = 1, ReadCost = 1, AddCost = 16, MulCost = 16 };

  static lamina::Real dummy_precision() { return NumTraits<double>::dummy_precision(); }
};

// A Real and a double give a Real.
template <class Operation>
struct Eigen::ScalarBinaryOpTraits<lamina::Real, double, Operation> {
  using ReturnType = lamina::Real;
};
// A double and a Real give a Real.
template <class Operation>
struct Eigen::ScalarBinaryOpTraits<double, lamina::Real, Operation> {
  using ReturnType = lamina::Real;
};

namespace lamina::detail {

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

}  // namespace lamina::detail
