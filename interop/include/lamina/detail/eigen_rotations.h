// Eigen's reflections and rotations are the identity, a constant, where there is nothing to clear.
// These go on following their input there. Only eigen.h includes this.
#pragma once

#include <lamina/detail/eigen_checks.h>
#include <lamina/detail/eigen_traits.h>

#include <Eigen/Geometry>
#include <Eigen/Jacobi>

namespace lamina::detail {

// The reflection I - tau (1, rest) (1, rest)* that takes x to (beta, 0, ...). `rest` may be x's
// tail.
template <class Vector, class Rest, class Scalar>
void make_reflection(const Vector& x, Rest& rest, Scalar& tau, Real& beta) {
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): beta may be this very entry.
  const Scalar first = x.coeff(0);
  const Real imaginary = Eigen::numext::imag(first);
  Real to_clear = imaginary * imaginary;
  for (Eigen::Index i = 1; i < x.size(); ++i) to_clear += Eigen::numext::abs2(x.coeff(i));
  beta = Eigen::numext::real(first);
  const Real square = beta * beta + to_clear;
  if ((is_plain_number(to_clear) ? to_clear : square) <= std::numeric_limits<double>::min()) {
    const Real undefined = singular_at_zero(is_plain_number(to_clear) ? to_clear : 0 * to_clear);
    tau = undefined;
    beta += undefined;
    rest.setZero();
    return;
  }
  beta = beta < 0 ? sqrt(square) : -sqrt(square);
  tau = Real(1) - Eigen::numext::conj(first) / beta;
  for (Eigen::Index i = 1; i < x.size(); ++i) rest.coeffRef(i - 1) = x.coeff(i) / (first - beta);
}

// The rotation that makes the Hermitian matrix {{x, y}, {y*, z}} diagonal.
template <class Scalar>
bool make_jacobi(const Real& x, const Scalar& y, const Real& z, Scalar& c, Scalar& s) {
  const Real gap = (x - z) / 2;
  const Real radius = hypot(gap, Eigen::numext::real(y), Eigen::numext::imag(y));
  if (radius == 0) {
    c = s = is_plain_number(y) ? Real(0) : singular_at_zero(radius);
    c += 1;
    return false;
  }
  const Scalar tangent = y / (gap > 0 ? gap + radius : gap - radius);
  c = 1 / sqrt(1 + Eigen::numext::abs2(tangent));
  s = -Eigen::numext::conj(tangent) * c;
  return y != 0;
}

// Eigen does not apply a rotation whose cosine is 1 and whose sine is 0. If that is only so at this
// point, the cosine is given as the number just below 1.
template <class Scalar>
Scalar cosine_to_apply(const Scalar& c, const Scalar& s) {
  if ((is_plain_number(c) && is_plain_number(s)) || c != 1 || s != 0) return c;
  const Real one = Eigen::numext::real(c);
  return c + (nextafter(one, 0) - one);
}

template <class Vector, int size>
using BlockOfVector =
    std::conditional_t<(Eigen::internal::traits<Vector>::Flags & Eigen::RowMajorBit) != 0,
                       Eigen::Block<Vector, 1, size>, Eigen::Block<Vector, size, 1>>;

}  // namespace lamina::detail

namespace Eigen {

// Every decomposition makes its reflections in a vector's tail, so this is where to replace them.
template <lamina::detail::OfRealsOrComplex Vector, int length>
class VectorBlock<Vector, length> : public lamina::detail::BlockOfVector<Vector, length> {
  using Base = lamina::detail::BlockOfVector<Vector, length>;
  static constexpr bool is_row = (internal::traits<Vector>::Flags & RowMajorBit) != 0;

 public:
  EIGEN_DENSE_PUBLIC_INTERFACE(VectorBlock)
  using Base::operator=;

  VectorBlock(Vector& vector, Index start, Index count = length)
      : Base(vector, is_row ? 0 : start, is_row ? start : 0, is_row ? 1 : count,
             is_row ? count : 1) {}

  template <class Rest>
  void makeHouseholder(Rest& rest, Scalar& tau, RealScalar& beta) const {
    lamina::detail::make_reflection(*this, rest, tau, beta);
  }
  void makeHouseholderInPlace(Scalar& tau, RealScalar& beta) {
    auto rest = this->tail(this->size() - 1);
    makeHouseholder(rest, tau, beta);
  }
};

// A member of MatrixBase can only be replaced one type at a time.
#define LAMINA_DETAIL_REFLECT(Element, length)                                             \
  template <>                                                                              \
  template <class Rest>                                                                    \
  void MatrixBase<Matrix<Element, length, 1>>::makeHouseholder(Rest& rest, Element& tau,   \
                                                               lamina::Real& beta) const { \
    lamina::detail::make_reflection(*this, rest, tau, beta);                               \
  }
LAMINA_DETAIL_REFLECT(lamina::Real, 2)
LAMINA_DETAIL_REFLECT(lamina::Real, 3)
LAMINA_DETAIL_REFLECT(lamina::Real, 4)
LAMINA_DETAIL_REFLECT(lamina::Real, Dynamic)
#undef LAMINA_DETAIL_REFLECT

#define LAMINA_DETAIL_ROTATE(Scalar)                                                     \
  template <>                                                                            \
  inline Scalar JacobiRotation<Scalar>::c() const {                                      \
    return lamina::detail::cosine_to_apply(m_c, m_s);                                    \
  }                                                                                      \
  template <>                                                                            \
  inline bool JacobiRotation<Scalar>::makeJacobi(const lamina::Real& x, const Scalar& y, \
                                                 const lamina::Real& z) {                \
    return lamina::detail::make_jacobi(x, y, z, m_c, m_s);                               \
  }
LAMINA_DETAIL_ROTATE(lamina::Real)
LAMINA_DETAIL_ROTATE(lamina::detail::ComplexReal)
#undef LAMINA_DETAIL_ROTATE

template <>
inline void JacobiRotation<lamina::Real>::makeGivens(const lamina::Real& p, const lamina::Real& q,
                                                     lamina::Real* r) {
  const lamina::Real radius = hypot(p, q);
  if (radius == 0) {
    m_s = lamina::detail::singular_at_zero(radius);
    m_c = 1 + m_s;
    if (r) *r = m_s;
    return;
  }
  m_c = p / radius;
  m_s = -q / radius;
  if (r) *r = radius;
}

template <>
inline void JacobiRotation<lamina::detail::ComplexReal>::makeGivens(
    const lamina::detail::ComplexReal& p, const lamina::detail::ComplexReal& q,
    lamina::detail::ComplexReal* r) {
  const lamina::Real size = std::abs(p);
  const lamina::Real radius = hypot(size, q.real(), q.imag());
  if (size == 0) {  // the rotation takes its phase from p
    const lamina::Real undefined = lamina::detail::singular_at_zero(radius == 0 ? radius : size);
    m_c = undefined + (radius == 0 ? 1 : 0);
    m_s = undefined - (radius == 0 ? q : q / radius);
    if (r) *r = undefined + radius;
    return;
  }
  const lamina::Real cosine = (p.real() < 0 ? -size : size) / radius;
  m_c = cosine;
  m_s = -cosine * (q / size) * std::conj(p / size);
  if (r) *r = p / cosine;
}

template <>
template <class Derived>
AngleAxis<lamina::Real>& AngleAxis<lamina::Real>::operator=(const QuaternionBase<Derived>& q) {
  const lamina::Real sine = hypot(q.x(), q.y(), q.z());
  if (sine != 0) {
    m_angle = 2 * atan2(sine, copysign(1, q.w()) * q.w());
    m_axis = q.vec() / copysign(sine, q.w() + 0);  // adding 0 makes -0 positive
    return *this;
  }
  if (!lamina::detail::is_plain_number(sine))
    lamina::detail::refuse_in_eigen(
        "AngleAxis",
        "a rotation by 0 has no axis, so its angle and axis have no derivative. Near the identity, "
        "the rotation vector of a quaternion q is 2 * q.vec() / q.w().");
  return *this = Identity();
}

}  // namespace Eigen
