// std::complex<Real>. The standard library's general template takes no plain numbers, and its sqrt
// and pow take short cuts on the axes that lose the derivative. Only real.h includes this.
#pragma once

#include <lamina/real.h>

#include <complex>

template <>
class std::complex<lamina::Real> {
 public:
  using value_type = lamina::Real;

  complex(value_type re = 0, value_type im = 0) : re_(std::move(re)), im_(std::move(im)) {}
  template <class T>
    requires std::is_arithmetic_v<T>
  complex(T re) : re_(static_cast<double>(re)) {}
  template <std::floating_point T>
  complex(const complex<T>& z)
      : re_(static_cast<double>(z.real())), im_(static_cast<double>(z.imag())) {}

  value_type real() const { return re_; }
  value_type imag() const { return im_; }
  void real(value_type re) { re_ = std::move(re); }
  void imag(value_type im) { im_ = std::move(im); }

  // These are templates so that a plain number converts to a Real, and never to a complex.
  template <class T>
  complex& operator+=(const complex<T>& z) {
    return *this = {re_ + z.real(), im_ + z.imag()};
  }
  template <class T>
  complex& operator-=(const complex<T>& z) {
    return *this = {re_ - z.real(), im_ - z.imag()};
  }
  template <class T>
  complex& operator*=(const complex<T>& z) {
    return *this = {re_ * z.real() - im_ * z.imag(), re_ * z.imag() + im_ * z.real()};
  }
  template <class T>
  complex& operator/=(const complex<T>& z) {
    const value_type square = z.real() * z.real() + z.imag() * z.imag();
    return (*this *= complex<T>(z.real(), -z.imag())) /= square;
  }
  complex& operator+=(const value_type& x) { return *this = {re_ + x, im_}; }
  complex& operator-=(const value_type& x) { return *this = {re_ - x, im_}; }
  complex& operator*=(const value_type& x) { return *this = {re_ * x, im_ * x}; }
  complex& operator/=(const value_type& x) { return *this = {re_ / x, im_ / x}; }

#ifdef __GLIBCXX__
  // libstdc++'s functions ask every complex type for this.
  const complex& __rep() const { return *this; }  // NOLINT(bugprone-reserved-identifier)
#endif

 private:
  value_type re_, im_;
};

namespace lamina {
namespace detail {

using ComplexReal = std::complex<Real>;

template <class T>
concept PlainReal = std::is_arithmetic_v<T>;
template <class T>
concept PlainComplex = std::floating_point<typename T::value_type> &&
                       std::same_as<T, std::complex<typename T::value_type>>;
template <class A, class B>
concept ComplexRealAndPlain = (std::same_as<A, ComplexReal> && (PlainReal<B> || PlainComplex<B>)) ||
                              (std::same_as<A, Real> && PlainComplex<B>);
// The pairs whose result is a std::complex<Real>, and for which the standard has no operator.
template <class A, class B>
concept MixedComplex = ComplexRealAndPlain<A, B> || ComplexRealAndPlain<B, A>;

// As a Real or a complex of them. A real operand stays real, which saves work on its zero.
template <class T>
auto on_reals(const T& x) {
  if constexpr (PlainReal<T>) return Real(static_cast<double>(x));
  else if constexpr (PlainComplex<T>) return ComplexReal(x);
  else return x;
}

inline bool is_plain_number(const ComplexReal& z) {
  return is_plain_number(z.real()) && is_plain_number(z.imag());
}

ComplexReal complex_root(const ComplexReal& z);
ComplexReal complex_power(const ComplexReal& z, const Real& exponent);
ComplexReal complex_power(const ComplexReal& z, const ComplexReal& exponent);

}  // namespace detail

#define LAMINA_REAL_MIXED(symbol)                          \
  template <class A, class B>                              \
    requires detail::MixedComplex<A, B>                    \
  auto operator symbol(const A& a, const B& b) {           \
    return detail::on_reals(a) symbol detail::on_reals(b); \
  }
LAMINA_REAL_MIXED(+)
LAMINA_REAL_MIXED(-)
LAMINA_REAL_MIXED(*)
LAMINA_REAL_MIXED(/)
#undef LAMINA_REAL_MIXED
template <class A, class B>
  requires detail::ComplexRealAndPlain<A, B>
bool operator==(const A& a, const B& b) {
  return detail::on_reals(a) == detail::on_reals(b);
}

}  // namespace lamina

namespace std {

template <>
inline lamina::Real abs(const complex<lamina::Real>& z) {
  return hypot(z.real(), z.imag());
}
template <>
inline complex<lamina::Real> sqrt(const complex<lamina::Real>& z) {
  return lamina::detail::complex_root(z);
}
template <>
inline complex<lamina::Real> pow(const complex<lamina::Real>& z, const lamina::Real& exponent) {
  return lamina::detail::complex_power(z, exponent);
}
template <>
inline complex<lamina::Real> pow(const complex<lamina::Real>& z,
                                 const complex<lamina::Real>& exponent) {
  return lamina::detail::complex_power(z, exponent);
}
template <>
inline complex<lamina::Real> pow(const lamina::Real& x, const complex<lamina::Real>& exponent) {
  return lamina::detail::complex_power(x, exponent);
}

template <class A, class B>
  requires lamina::detail::MixedComplex<A, B>
complex<lamina::Real> pow(const A& base, const B& exponent) {
  return lamina::detail::complex_power(lamina::detail::on_reals(base),
                                       lamina::detail::on_reals(exponent));
}

#ifdef __GLIBCXX__
// libstdc++ has an overload for an int, which would round an exponent of 0.5. A call reaches it
// only from a template that says std::pow and was defined before this header.
template <>
complex<lamina::Real> pow(const complex<lamina::Real>&, int) = delete;  // include Lamina first
template <class T>
  requires same_as<T, lamina::Real>
complex<T> pow(const complex<T>& z, int exponent) {
  return lamina::detail::complex_power(z, T(exponent));
}
#endif

}  // namespace std
