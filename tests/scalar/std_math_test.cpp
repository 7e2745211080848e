// std_math.h and OpenMP's reductions. This file is compiled alone, so that other tests do not see
// the overloads in std.
#include <lamina/std_math.h>

#include "support/checks.h"

namespace lamina::test {
namespace {

// Code that is a template gives on Reals the value that it gives on doubles, and has its slopes.
template <class F>
void check_as_on_doubles(F f) {
  const auto on_tensors = [&](const Tensor& p) { return Real(f(Real(p[0]), Real(p[1]))).tensor(); };
  const Tensor point = tensor({0.4, -1.7});
  CHECK(near(grad_and_value(on_tensors)(point).second, tensor(f(0.4, -1.7))));
  CHECK_NOTHROW(gradcheck(on_tensors, point));
}

TEST_CASE("calls that say std:: take Reals, and plain numbers beside them") {
  check_as_on_doubles([](auto x, auto y) {
    return std::cbrt(y) * std::log1p(x) + std::abs(y) * std::pow(x, 3) + std::atan2(1, y) +
           std::hypot(x, 2, y) + std::lerp(1.0, y, x) + std::ldexp(x, 3) + std::midpoint(x, y);
  });
  check_as_on_doubles([](auto x, auto y) {
    return std::max(y, 0.0) + std::min(1.0, x) * std::clamp(y, -2.0, x) + std::max(x, y);
  });
  check_as_on_doubles([]<class T>(T x, T y) {
    return std::norm(y) * std::real(x) + std::imag(x) + std::arg(y) * std::conj(x).real() +
           std::numbers::sqrt2_v<T> * std::isfinite(x);
  });
}

TEST_CASE("std::to_string reads a Real that is being differentiated") {
  const auto f = [](const Real& x) {
    CHECK(std::to_string(x) == "1.500000");
    return x;
  };
  grad(f)(Real(1.5));
}

#ifdef _OPENMP
TEST_CASE("OpenMP reduces Reals") {
  check_as_on_doubles([]<class T>(T x, T y) {
    T total = 1, product = y, least = 9, most = -9;
#pragma omp parallel for num_threads(1) reduction(+ : total) reduction(* : product) \
    reduction(min : least) reduction(max : most)
    for (int i = 1; i <= 3; ++i) {
      total += i * x;
      product *= x + i;
      least = std::min<T>(least, i * x);
      most = std::max<T>(most, i * y);
    }
    return total * product + least * most;
  });
}
#endif

}  // namespace
}  // namespace lamina::test
