// std::complex<Real>, against std::complex<double> and the complex derivative.
#include <complex>
#include <sstream>

#include "support/checks.h"

namespace lamina::test {
namespace {

using PlainComplex = std::complex<double>;
using RealComplex = std::complex<Real>;

Tensor parts_of(const PlainComplex& z) { return tensor({z.real(), z.imag()}); }

// `f` is analytic, so its slope along the imaginary axis is i times that along the real one.
void check_analytic(const std::function<RealComplex(RealComplex)>& f, PlainComplex at,
                    PlainComplex value, PlainComplex slope) {
  const auto on_tensors = [&](const Tensor& p) {
    const RealComplex w = f({Real(p[0]), Real(p[1])});
    return from_reals({w.real(), w.imag()});
  };
  const Tensor point = parts_of(at);
  const Tensor expected = stack({parts_of(slope), parts_of(PlainComplex(0, 1) * slope)}, 1);
  INFO(at);
  CHECK(near(on_tensors(point), parts_of(value)));
  CHECK(near(jvp(on_tensors, point, point).first, parts_of(value)));
  CHECK(near(jacrev(on_tensors)(point), expected));
  CHECK(near(jacfwd(on_tensors)(point), expected));
}

TEST_CASE("complex roots and powers are right on the axes, and on both sides of the cut") {
  for (const PlainComplex z :
       {PlainComplex(3, 0), {-3, 0.0}, {-3, -0.0}, {0, 2}, {0, -2}, {1, 2}}) {
    check_analytic([](RealComplex w) { return sqrt(w); }, z, sqrt(z), 0.5 / sqrt(z));
    check_analytic([](RealComplex w) { return std::pow(w, 0.5); }, z, sqrt(z), 0.5 / sqrt(z));
    check_analytic([](RealComplex w) { return std::pow(w, -3); }, z, pow(z, -3), -3.0 * pow(z, -4));
    check_analytic([](RealComplex w) { return pow(w, w); }, z, pow(z, z),
                   pow(z, z) * (log(z) + 1.0));
    check_analytic([](RealComplex w) { return pow(2.0, w); }, z, pow(2.0, z),
                   pow(2.0, z) * std::log(2.0));
  }
}

TEST_CASE("whole complex powers are smooth at the origin") {
  check_analytic([](RealComplex w) { return pow(w, 1.0) + pow(w, 2) + pow(w, 0); }, 0, 1, 1);
  CHECK(sqrt(RealComplex()) == 0);
}

TEST_CASE("a complex of Reals mixes with plain numbers") {
  const PlainComplex i(0, 1), z(0.5, -2);
  const auto f = [&](const RealComplex& w) {
    RealComplex total = 1.0;
    total += i * w * 2 - 3.0 / w;
    total /= i;
    total *= 0.5;
    return total + (w.real() + i * w.imag());
  };
  check_analytic(f, z, (1.0 + 2.0 * i * z - 3.0 / z) / (2.0 * i) + z,
                 (2.0 * i + 3.0 / (z * z)) / (2.0 * i) + 1.0);
  CHECK((RealComplex(z) == z && 2 != RealComplex(2, 1)));
  RealComplex square = z;
  square *= square;
  CHECK(square == z * z);
}

TEST_CASE("Reals are ordered with <=>, and read from streams") {
  CHECK(std::is_lt(Real(1) <=> 2));
  CHECK(std::is_eq(Real(2) <=> Real(2)));
  CHECK(((Real(nan) <=> 2) == std::partial_ordering::unordered));
  Real first, second = 7;
  std::istringstream text("2.5 ");
  text >> first >> second;
  CHECK((first == 2.5 && second == 7 && text.fail()));
}

}  // namespace
}  // namespace lamina::test
