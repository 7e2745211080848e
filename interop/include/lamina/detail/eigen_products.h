// Eigen's dense products on Reals. Only eigen.h includes this.
#pragma once

#include <lamina/detail/eigen_traits.h>

// Products of Reals are plain sums of products at every size. Eigen's blocked kernels gain nothing
// here, do not compile for two scalar types, and branch on their factors' values.
template <class Left, class Right>
  requires lamina::detail::OfRealsOrComplex<Left> || lamina::detail::OfRealsOrComplex<Right>
struct Eigen::internal::product_type<Left, Right> {
  static constexpr bool is_inner =
      traits<Left>::RowsAtCompileTime == 1 && traits<Right>::ColsAtCompileTime == 1;
  static constexpr int value = is_inner ? InnerProduct : CoeffBasedProductMode;
  static constexpr int ret = value;
};

namespace lamina::detail {

// A triangular or symmetric view is written out, and multiplied like any matrix.
template <class Left, class Right>
struct ProductOfView
    : Eigen::internal::generic_product_impl_base<Left, Right, ProductOfView<Left, Right>> {
  template <class Factor>
  static auto written_out(const Factor& factor) {
    if constexpr (EigenDense<Factor>) {
      return typename Factor::PlainObject(factor);
    } else {
      using Shape = typename Eigen::internal::evaluator_traits<Factor>::Shape;
      auto dense = factor.toDenseMatrix();
      if constexpr (std::same_as<Shape, Eigen::SelfAdjointShape>)
        for (Eigen::Index i = 0; i < dense.rows(); ++i)
          dense(i, i) = Eigen::numext::real(dense(i, i));
      return dense;
    }
  }
  template <class Result, class Scalar>
  static void scaleAndAddTo(Result& result, const Left& left, const Right& right,
                            const Scalar& scale) {
    result += scale * written_out(left).lazyProduct(written_out(right));
  }
};

}  // namespace lamina::detail

#define LAMINA_DETAIL_VIEW_PRODUCT(LeftShape, RightShape)                                          \
  template <class Left, class Right, int tag>                                                      \
    requires lamina::detail::RealOrComplex<typename Left::Scalar> ||                               \
             lamina::detail::RealOrComplex<typename Right::Scalar>                                 \
  struct Eigen::internal::generic_product_impl<Left, Right, Eigen::LeftShape, Eigen::RightShape,   \
                                               tag> : lamina::detail::ProductOfView<Left, Right> { \
  };
LAMINA_DETAIL_VIEW_PRODUCT(TriangularShape, DenseShape)
LAMINA_DETAIL_VIEW_PRODUCT(DenseShape, TriangularShape)
LAMINA_DETAIL_VIEW_PRODUCT(SelfAdjointShape, DenseShape)
LAMINA_DETAIL_VIEW_PRODUCT(DenseShape, SelfAdjointShape)
#undef LAMINA_DETAIL_VIEW_PRODUCT
