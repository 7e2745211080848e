// Special functions and the Fourier operators where their derivatives or conventions could
// go wrong. The kernels' tests cover accuracy.
#include <numbers>

#include "support/derivatives.h"

namespace lamina::test {
namespace {

TEST_CASE("a removable singularity has its derivatives, at and near it") {
  constexpr double curvature = -3.2898681336964529, pi = std::numbers::pi;
  CHECK(has_derivative(OF_X(sinc(x)), 0.0, 0.0));
  CHECK(has_second_derivative(OF_X(sinc(x)), 0.0, curvature));
  CHECK(has_derivative(OF_X(sinc(x)), 1e-9, curvature * 1e-9));
  CHECK(has_second_derivative(gradient_of(slope_of(OF_X(sinc(x)))), 0.0, std::pow(pi, 4) / 5));
  for (const Function& f : {OF_X(special::i1(x)), OF_X(special::j1(x)), OF_X(special::i1e(x))}) {
    CHECK(has_derivative(f, 0.0, 0.5));
    CHECK(has_derivative(f, 1e-310, 0.5));
  }
  CHECK(has_second_derivative(OF_X(special::i1(x)), 1e-9, 0.375e-9));
  CHECK(has_second_derivative(gradient_of(OF_X(special::j1(x))), 0.0, -0.375));
}

TEST_CASE("a smooth function that is computed from |x| is smooth at 0") {
  CHECK(has_derivative(OF_X(i0(x)), 0.0, 0.0));
  CHECK(has_second_derivative(OF_X(i0(x)), 0.0, 0.5));
  CHECK(has_second_derivative(OF_X(special::j0(x)), 0.0, -0.5));
  CHECK(has_second_derivative(OF_X(special::log_ndtr(x)), 0.0, -2 / std::numbers::pi));
}

TEST_CASE("the rules of special functions neither cancel nor overflow in the tails") {
  CHECK(has_derivative(OF_X(special::erfcx(x)), 1e100, -std::numbers::inv_sqrtpi * 1e-200));
  for (const double far : {-1e9, -1e150, -1e300}) {
    CHECK(has_derivative(OF_X(special::log_ndtr(x)), far, -far));
    CHECK(has_second_derivative(OF_X(special::log_ndtr(x)), far, -1.0));
  }
  CHECK(has_second_derivative(OF_X(special::log_ndtr(x)), 50.0, 0.0));
  CHECK(has_derivative(OF_X(angle(complex(1e-200, x))), 1e-200, 5e199));
  CHECK(has_derivative(OF_X(angle(complex(x, 0))), 0.0, 0.0));
  CHECK(has_second_derivative(OF_X(angle(complex(x, x))), 0.0, 0.0));
  // A tangent cannot tell this kink from the one in its square, whose curvature is 2.
  const Function size = OF_X(abs(complex(x, 0)));
  for (const Function& outer : both_jacobians(gradient_of(size))) CHECK(same(outer(0.0), 0.0));
  for (const Function& outer : both_jacobians(slope_of(size))) CHECK(same(outer(0.0), nan));
  CHECK(has_derivative(OF_X(real(polar(x, 1.0))), 0.0, std::cos(1.0)));
  CHECK(has_derivative(OF_X(where(x > 0, lgamma(x) + special::k0(x), 0)), -1.0, 0.0));
}

TEST_CASE("PyTorch's names for the Bessel functions are the same functions") {
  using namespace special;
  const Tensor x = tensor({0.5, 7.0});
  CHECK(all_near({bessel_j0(x), bessel_j1(x), bessel_y0(x), bessel_y1(x), modified_bessel_i0(x),
                  modified_bessel_i1(x), modified_bessel_k0(x), modified_bessel_k1(x)},
                 {j0(x), j1(x), y0(x), y1(x), i0(x), i1(x), k0(x), k1(x)}, 0));
}

TEST_CASE("special functions refuse what they are not defined for") {
  CHECK_FAILS(DTypeError, special::j0(tensor(Complex(1, 1))), "j0", "complex128");
  CHECK_FAILS(ValueError, polygamma(-1, 1.0), "polygamma", "-1");
  CHECK_FAILS(DTypeError, polar(ones({2}, float32), ones({2})), "polar", "float32 and float64");
  CHECK_FAILS(DTypeError, complex(ones({2}, int64), 1.0), "complex", "int64");
}

TEST_CASE("the Fourier operators follow NumPy") {
  CHECK(same(fft::fftfreq(5, 0.1), tensor({0.0, 2.0, 4.0, -4.0, -2.0})));
  CHECK(same(fft::fftshift(fft::fftfreq(4)), tensor({-0.5, -0.25, 0.0, 0.25})));
  CHECK(same(fft::rfftfreq(4, 0.5, float32), tensor({0.0, 0.5, 1.0}, float32)));
  CHECK(same(fft::fftshift(counting({2, 3})), tensor({{5.0, 3.0, 4.0}, {2.0, 0.0, 1.0}})));
  CHECK(same(fft::ifftshift(counting({3})), tensor({1.0, 2.0, 0.0})));
  const Tensor x = sin(counting({2, 3, 5}));
  CHECK(near(fft::rfftn(x), narrow(fft::fftn(x), 2, 0, 3)));
  CHECK(near(fft::rfft2(x, {}, {2, 1}), narrow(fft::fft2(x), 1, 0, 2)));
  CHECK(near(fft::irfftn(fft::rfftn(x), x.shape()), x));
  CHECK(near(fft::irfft2(fft::rfft2(x, {}, {-2, -1}, "forward"), Shape{3, 5}, {-2, -1}, "forward"),
             x));
  CHECK(near(fft::ifftn(fft::fft2(x), Shape{-1, -1}), x.to(complex128)));
  CHECK(near(fft::ifft2(fft::fft2(x)), x.to(complex128)));
  CHECK_FAILS(ValueError, fft::fft(x, {}, -1, "unit"), "fft", "ortho");
  CHECK_FAILS(ValueError, fft::irfft(ones({1})), "irfft", "at least 1 point");
  CHECK_FAILS(DTypeError, fft::rfft(x.to(complex128)), "rfft", "real");
  CHECK_FAILS(ValueError, fft::fftn(x, Shape{2}, {0, 1}), "fftn", "one length");
}

TEST_CASE("under vmap, fft never takes the batch for its axis, and accepts an empty one") {
  const auto spectrum = vmap([](const Tensor& x) { return fft::fft(x); });
  CHECK_FAILS(IndexError, spectrum(ones({3})), "fft");
  CHECK(same(spectrum(ones({0, 3})), ones({0, 3}, complex128)));
}

}  // namespace
}  // namespace lamina::test
