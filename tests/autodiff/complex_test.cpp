// Complex derivatives follow PyTorch: the gradient of a real L in z = a + ib is dL/da + i dL/db.
#include "support/derivatives.h"

namespace lamina::test {
namespace {

TEST_CASE("the gradient of a real function points uphill") {
  const Tensor z = tensor(Complex(3, 4));
  CHECK(near(gradient_of(OF_X(real(x)))(z), Complex(1, 0)));
  CHECK(near(gradient_of(OF_X(imag(x)))(z), Complex(0, 1)));
  CHECK(near(gradient_of(OF_X(abs(x)))(z), Complex(0.6, 0.8)));
  CHECK(near(gradient_of(OF_X(real(x * conj(x))))(z), Complex(6, 8)));
  CHECK(near(gradient_of(OF_X(real(x * x)))(z), Complex(6, -8)));  // a² - b²
  CHECK(same(gradient_of(OF_X(imag(x)))(z.to(complex64)), tensor(Complex(0, 1), complex64)));
}

TEST_CASE("a holomorphic jvp multiplies by the derivative, and its vjp by the conjugate") {
  const Complex z(0.5, -1), v(2, 3), derivative = std::cos(z);
  const Function f = OF_X(sin(x));
  CHECK(near(jvp(f, tensor(z), tensor(v)).second, derivative * v));
  CHECK(near(vjp(f, tensor(z)).second(v), std::conj(derivative) * v));
  CHECK(same(jvp(OF_X(conj(x)), tensor(z), tensor(v)).second, std::conj(v)));
}

TEST_CASE("a real argument has a real gradient, however complex the path") {
  const Function wave = OF_X(imag(exp(x * Complex(0, 2))));
  CHECK(has_derivative(wave, 0.5, 2 * std::cos(1.0)));
  CHECK(has_second_derivative(wave, 0.5, -4 * std::sin(1.0)));
  CHECK(same(vjp(OF_X(x * Complex(1, 2)), tensor(1.0)).second(Complex(3, 4)), 11.0));
}

TEST_CASE("a matrix product pulls back through the conjugate transpose") {
  const Complex i(0, 1);
  const Tensor matrix = tensor({{i, 2.0}, {0.0, 1.0 + i}});
  const auto pullback = vjp(OF_X(matmul(matrix, x)), zeros({2}, complex128)).second;
  CHECK(same(pullback(tensor({1.0, i})), tensor({-i, 3.0 + i})));
}

TEST_CASE("hvp takes a complex number as two real ones") {
  // The Hessian of a² - b² is diag(2, -2).
  CHECK(
      same(hvp(OF_X(real(x * x)), tensor(Complex(3, 4)), tensor(Complex(1, 10))), Complex(2, -20)));
}

}  // namespace
}  // namespace lamina::test
