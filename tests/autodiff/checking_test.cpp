// The tools for finding a wrong derivative: DetectAnomaly and gradcheck.
#include <future>

#include "support/derivatives.h"
#include "support/models.h"

namespace lamina::test {
namespace {

using SlopeRule = std::function<Tensor(const Tensor&, const Tensor&, const Tensor&)>;

// An elementwise function whose two rules multiply by these slopes.
Function with_slopes(const Function& f, const Function& forward, const Function& reverse) {
  const auto rule = [](const Function& slope) -> SlopeRule {
    return [slope](const Tensor& x, const Tensor&, const Tensor& d) { return slope(x) * d; };
  };
  return custom_function(f).with_jvp(rule(forward)).with_vjp(rule(reverse));
}

TEST_CASE("DetectAnomaly names the operator whose rule made the first NaN") {
  const DetectAnomaly detect;
  const Function f = OF_X(sum(exp(0.0 * sqrt(sin(x)))));
  CHECK_FAILS(ValueError, gradient_of(f)(tensor({1.0, 0.0})), "sqrt", "NaN");
  CHECK_FAILS(ValueError, slope_of(OF_X(exp(sqrt(x * x))))(tensor(0.0)), "sqrt", "NaN");
  CHECK_FAILS(ValueError, vmap(gradient_of(f))(tensor({1.0, 0.0})), "sqrt", "NaN");

  const Function custom = with_slopes(OF_X(x), OF_X(nan), OF_X(nan));
  CHECK_FAILS(ValueError, gradient_of(custom)(tensor(1.0)), "custom_function", "NaN");
  CHECK_FAILS(ValueError, slope_of(custom)(tensor(1.0)), "custom_function", "NaN");
}

TEST_CASE("DetectAnomaly lets infinities, plain values and what where hides pass") {
  const DetectAnomaly detect;
  CHECK(same(sqrt(tensor(-1.0)), nan));
  CHECK(same(gradient_of(OF_X(sqrt(x)))(tensor(0.0)), inf));
  const Function guarded = OF_X(sum(where(x > 0, x * sqrt(x), 0.0)));
  CHECK(same(gradient_of(guarded)(tensor({-1.0, 4.0})), tensor({0.0, 3.0})));
  CHECK(same(vmap(gradient_of(guarded))(tensor({-1.0, 4.0})), tensor({0.0, 3.0})));
}

TEST_CASE("DetectAnomaly covers its own lifetime and its own thread") {
  const auto nan_slope = [] { return gradient_of(OF_X(sqrt(x)))(tensor(-1.0)); };
  {
    const DetectAnomaly outer;
    { const DetectAnomaly inner; }
    CHECK_FAILS(ValueError, nan_slope(), "sqrt");
    CHECK(same(std::async(std::launch::async, nan_slope).get(), nan));
  }
  CHECK(same(nan_slope(), nan));
}

TEST_CASE("gradcheck passes right derivatives") {
  const Tensor at = tensor({0.5, -1.5});
  CHECK_NOTHROW(gradcheck(with_slopes(OF_X(sin(x)), OF_X(cos(x)), OF_X(cos(x))), at));
  CHECK_NOTHROW(gradcheck(OF_X(1e6 * outer(exp(x), x)), at));
  CHECK_NOTHROW(gradcheck(OF_X(x * conj(x) * exp(x)), tensor({Complex(0.5, -1)})));

  const auto mixed = [](const Network& network, int power, const Tensor& rows, const Tensor& gain) {
    const Tensor y = pow(network(ones({3})), power)[rows];
    return std::pair{gain * y, argmax(y)};
  };
  CHECK_NOTHROW(gradcheck(mixed, sample_network(), 2, tensor({1, 0}), 1.5));
}

TEST_CASE("gradcheck finds a fault in either mode, and names the entry") {
  const Function f = OF_X(sin(x)), right = OF_X(cos(x));
  const Function wrong_at_2 = OF_X(cos(x) * tensor({1.0, 1.0, 1.001}));
  const Tensor at = tensor({0.25, 0.5, 0.75});
  CHECK_FAILS(ValueError, gradcheck(with_slopes(f, wrong_at_2, right), at),
              "gradcheck: ", "forward", "argument 0", "[2]");
  CHECK_FAILS(ValueError, gradcheck(with_slopes(f, right, wrong_at_2), at),
              "gradcheck: ", "reverse", "argument 0", "[2]");
  CHECK_FAILS(ValueError, gradcheck(with_slopes(f, right, OF_X(x * nan)), at), "reverse");
  CHECK_FAILS(ValueError, gradcheck(OF_X(x * detach(x)), at), "gradcheck: ");
}

TEST_CASE("gradcheck finds a rule that is right only to first order") {
  const Function f = OF_X(sin(x)), right = OF_X(cos(x)), frozen = OF_X(detach(cos(x)));
  CHECK_FAILS(ValueError, gradcheck(with_slopes(f, frozen, right), tensor(0.5)), "second");
  CHECK_FAILS(ValueError, gradcheck(with_slopes(f, right, frozen), tensor(0.5)), "second");
}

TEST_CASE("gradcheck finds a missing conjugate") {
  const Function f = OF_X(sin(x)), slope = OF_X(cos(x));
  const Tensor z = tensor(Complex(0.5, -1));
  CHECK_NOTHROW(gradcheck(with_slopes(f, slope, OF_X(conj(cos(x)))), z));
  CHECK_FAILS(ValueError, gradcheck(with_slopes(f, slope, slope), z), "reverse");
}

TEST_CASE("gradcheck does not pass what is too coarse to check") {
  CHECK_FAILS(DTypeError, gradcheck(OF_X(x * detach(x)), ones({2}, float32)), "float64");
  CHECK_FAILS(DTypeError, gradcheck(OF_X(detach(x).to(float32)), ones({2})), "output", "float64");
}

TEST_CASE("gradcheck gives every call the same random draws") {
  CHECK_NOTHROW(gradcheck(OF_X(sin(x * randn_like(x))), ones({2})));
}

}  // namespace
}  // namespace lamina::test
