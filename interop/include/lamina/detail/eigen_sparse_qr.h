// SparseQR has reflections of its own, with the same short cuts. Only eigen.h includes this.
#pragma once

#include <lamina/detail/eigen_checks.h>
#include <lamina/detail/eigen_traits.h>

#include <Eigen/SparseQR>

namespace lamina::detail {

// Selects Eigen's own SparseQR, for the checked one to derive from.
template <class Ordering>
struct UncheckedOrdering : Ordering {};
template <class Ordering>
inline constexpr bool is_unchecked_ordering = false;
template <class Ordering>
inline constexpr bool is_unchecked_ordering<UncheckedOrdering<Ordering>> = true;

}  // namespace lamina::detail

namespace Eigen {

template <lamina::detail::OfRealsOrComplex Input, class Ordering>
  requires(!lamina::detail::is_unchecked_ordering<Ordering>)
class SparseQR<Input, Ordering>
    : public SparseQR<Input, lamina::detail::UncheckedOrdering<Ordering>> {
  using Unchecked = SparseQR<Input, lamina::detail::UncheckedOrdering<Ordering>>;

 public:
  SparseQR() = default;
  explicit SparseQR(const Input& matrix) { compute(matrix); }

  void compute(const Input& matrix) {
    this->analyzePattern(matrix);
    factorize(matrix);
  }
  void factorize(const Input& matrix) {
    Unchecked::factorize(matrix);
    if (this->m_info != Success) return;
    for (Index k = 0; k < this->rank(); ++k)
      if (lamina::detail::is_plain_zero(this->m_hcoeffs[k]) && has_moving_entries(k))
        lamina::detail::refuse_in_eigen(
            "SparseQR",
            "a column is zero below its diagonal at this point only, and Eigen would lose the "
            "derivative there. Use SparseLU, SimplicialLDLT or a dense QR.");
  }

 private:
  // Whether reflection k would have had something to clear nearby.
  bool has_moving_entries(Index k) const {
    for (typename Unchecked::QRMatrixType::InnerIterator entry(this->m_Q, k); entry; ++entry)
      if (!lamina::detail::is_plain_number(entry.value())) return true;
    return NumTraits<typename Input::Scalar>::IsComplex &&
           !lamina::detail::is_plain_number(this->m_R.col(k).sum());
  }
};

// The product with Q or its adjoint, which skips no reflection.
template <class Qr, class Right>
  requires lamina::detail::RealOrComplex<typename Qr::Scalar>
struct SparseQR_QProduct<Qr, Right> : ReturnByValue<SparseQR_QProduct<Qr, Right>> {
  using Scalar = typename Qr::Scalar;

  SparseQR_QProduct(const Qr& qr, const Right& right, bool is_adjoint)
      : qr_(qr), right_(right), is_adjoint_(is_adjoint) {}

  Index rows() const { return qr_.rows(); }
  Index cols() const { return right_.cols(); }

  template <class Result>
  void evalTo(Result& result) const {
    result = right_;
    const Index count = qr_.rank();
    for (Index step = 0; step < count; ++step) {
      const Index k = is_adjoint_ ? step : count - 1 - step;
      const Scalar tau = is_adjoint_ ? qr_.m_hcoeffs[k] : numext::conj(qr_.m_hcoeffs[k]);
      const auto normal = qr_.m_Q.col(k);
      for (Index j = 0; j < result.cols(); ++j)
        result.col(j) -= Scalar(tau * normal.dot(result.col(j))) * normal;
    }
  }

 private:
  const Qr& qr_;
  const Right& right_;
  bool is_adjoint_;
};

}  // namespace Eigen
