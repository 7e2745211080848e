// Eigen skips work on a zero, and its derivative goes with it. These hooks skip only constants.
// Only eigen.h includes this.
#pragma once

#include <lamina/detail/eigen_checks.h>
#include <lamina/detail/eigen_traits.h>

#include <Eigen/LU>
#include <Eigen/SparseCore>
#include <memory>

// Dense triangular solves ask this in Eigen 3.4.
namespace Eigen::numext {

template <>
inline bool not_equal_strict(const lamina::Real& x, const lamina::Real& y) {
  return !lamina::detail::is_plain_number(x) || x != y;
}
template <>
inline bool not_equal_strict(const lamina::detail::ComplexReal& x,
                             const lamina::detail::ComplexReal& y) {
  return !lamina::detail::is_plain_number(x) || x != y;
}

}  // namespace Eigen::numext

namespace Eigen::internal {

// And this in Eigen 5.
template <class Scalar>
struct is_identically_zero_impl;
template <lamina::detail::RealOrComplex Scalar>
struct is_identically_zero_impl<Scalar> {
  static bool run(const Scalar& x) { return lamina::detail::is_plain_zero(x); }
};

// Sparse triangular solves skip zeros when they go by columns, but not by rows.
#define LAMINA_DETAIL_SOLVE_BY_ROWS(triangle)                                                  \
  template <class Left, lamina::detail::OfRealsOrComplex Right, int mode>                      \
  struct sparse_solve_triangular_selector<Left, Right, mode, triangle, ColMajor> {             \
    static void run(const Left& left, Right& right) {                                          \
      using Rows = SparseMatrix<typename Left::Scalar, RowMajor, typename Left::StorageIndex>; \
      const Rows rows = left.template triangularView<mode>();                                  \
      sparse_solve_triangular_selector<Rows, Right, mode>::run(rows, right);                   \
    }                                                                                          \
  };
LAMINA_DETAIL_SOLVE_BY_ROWS(Lower)
LAMINA_DETAIL_SOLVE_BY_ROWS(Upper)
#undef LAMINA_DETAIL_SOLVE_BY_ROWS

// A sparse right-hand side is solved as a dense one.
template <class Left, lamina::detail::OfRealsOrComplex Right, int mode, int triangle>
struct sparse_solve_triangular_sparse_selector<Left, Right, mode, triangle, ColMajor> {
  static void run(const Left& left, Right& right) {
    Matrix<typename Right::Scalar, Dynamic, Dynamic> dense = right;
    left.template triangularView<mode>().solveInPlace(dense);
    right = dense.sparseView();
  }
};

// sparseView, prune and pruned drop what is much smaller than a reference, which by default is 0.
// Under any other reference, what they drop stays dropped nearby, so its slope is rightly lost.
template <lamina::detail::RealOrComplex Scalar>
struct scalar_fuzzy_impl<Scalar>
    : scalar_fuzzy_default_impl<Scalar, NumTraits<Scalar>::IsComplex, false> {
  template <class Reference>
  static bool isMuchSmallerThan(const Scalar& x, const Reference& reference,
                                const lamina::Real& precision) {
    if (!lamina::detail::is_plain_number(x) && (lamina::detail::is_plain_zero(Scalar(reference)) ||
                                                lamina::detail::is_plain_zero(precision)))
      return false;
    return scalar_fuzzy_impl::scalar_fuzzy_default_impl::isMuchSmallerThan(x, reference, precision);
  }
};

// A pruned product would drop its zeros without asking that.
template <class Left, class Right, int options>
  requires lamina::detail::OfRealsOrComplex<Product<Left, Right, options>>
struct unary_evaluator<SparseView<Product<Left, Right, options>>, IteratorBased>
    : evaluator<typename Product<Left, Right, DefaultProduct>::PlainObject> {
  using XprType = SparseView<Product<Left, Right, options>>;
  using PlainObject = typename XprType::PlainObject;
  using Base = evaluator<PlainObject>;

  explicit unary_evaluator(const XprType& view) : pruned_(view.nestedExpression()) {
    pruned_.prune(view.reference(), view.epsilon());
    std::destroy_at(static_cast<Base*>(this));
    std::construct_at(static_cast<Base*>(this), pruned_);
  }

 private:
  PlainObject pruned_;
};

// LU passes over a column of zeros, which makes the slope of a singular matrix's determinant wrong.
// The pivot of such a column gets a slope of NaN. DontAlign selects Eigen's own code.
template <lamina::detail::RealOrComplex Scalar, int order, class PivotIndex, int size>
  requires((order & DontAlign) == 0)
struct partial_lu_impl<Scalar, order, PivotIndex, size> {
  static Index blocked_lu(Index rows, Index columns, Scalar* data, Index stride,
                          PivotIndex* exchanges, PivotIndex& exchange_count) {
    const Index first_zero =
        partial_lu_impl<Scalar, order | DontAlign, PivotIndex, size>::blocked_lu(
            rows, columns, data, stride, exchanges, exchange_count);
    if (first_zero < 0) return first_zero;
    Map<Matrix<Scalar, Dynamic, Dynamic, order>, 0, OuterStride<>> lu(data, rows, columns,
                                                                      OuterStride<>(stride));
    const auto below = lu.col(first_zero).tail(rows - first_zero - 1);
    lu(first_zero, first_zero) += lamina::detail::singular_at_zero(below.squaredNorm());
    return first_zero;
  }
};

// Eigen's own versions of these branch on the axes.
template <>
struct hypot_impl<lamina::Real> {
  static lamina::Real run(const lamina::Real& x, const lamina::Real& y) { return hypot(x, y); }
};
template <>
struct sqrt_impl<lamina::detail::ComplexReal> {
  static auto run(const lamina::detail::ComplexReal& z) { return std::sqrt(z); }
};
template <>
struct rsqrt_impl<lamina::detail::ComplexReal> {
  static auto run(const lamina::detail::ComplexReal& z) { return lamina::Real(1) / std::sqrt(z); }
};

}  // namespace Eigen::internal
