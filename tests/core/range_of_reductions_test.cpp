// Reductions whose textbook formula overflows or cancels on the way to an ordinary number.
#include "support/every_way.h"
#include "support/graphs.h"

namespace lamina::test {
namespace {

Tensor alternating(double a, double b, int count, DType dtype = float64) {
  return tile(tensor({a, b}, dtype), {count / 2});
}

TEST_CASE("a mean is finite where its sum is not, and keeps subnormal terms") {
  constexpr double least = std::numeric_limits<double>::denorm_min();
  const Tensor rows = tensor({{1e308, 1.5e308}, {least, least}, {inf, 1.0}, {inf, -inf}});
  const Tensor means = tensor({1.25e308, least, inf, nan});
  CHECK(always_gives(OF_X(mean(x, 1)), tile(rows, {1, 20}), means));
  CHECK(relatively_near(traced_symbolically(OF_X(mean(x, 1)), ones({3, 5}))(rows), means));
  CHECK(always_gives(OF_X(mean(x)), full({50}, 3e38, float32), tensor(3e38, float32), 1e-6));
  CHECK(always_has_derivative(OF_X(mean(x)), full({4}, 1e308), full({4}, 0.25)));
  CHECK(relatively_near(mean(full({2}, Complex(1e308, 1))), tensor(Complex(1e308, 1))));
}

TEST_CASE("var and std are finite where their results fit") {
  // n values of ±c have the variance c² n / (n - 1).
  const Tensor unit = alternating(1, -1, 1000, float32);
  CHECK(always_gives(OF_X(var(x)), 1e18 * unit, tensor(1e36 / 0.999, float32), 1e-5));
  for (const double size : {3e38, 1e-30})
    CHECK(always_gives(OF_X(lamina::std(x)), size * unit, tensor(size / std::sqrt(0.999), float32),
                       1e-5));
  // One value c among n has the variance c² / n.
  const Tensor outlier = cat({zeros({99}), tensor({1e155})});
  CHECK(always_gives(OF_X(var(x, 1)), stack({outlier, 1e-308 * outlier, full({100}, 1e308)}),
                     tensor({1e308, 1e-308, 0.0})));
  CHECK(always_has_derivative(OF_X(var(x, none, 0)), tensor({1e154, -1e154}),
                              tensor({1e154, -1e154})));
  CHECK(always_has_derivative(OF_X(lamina::std(x, none, 0)), tensor({1e308, -1e308}),
                              tensor({0.5, -0.5})));
}

TEST_CASE("prod is in range where every running product is") {
  for (const int count : {16, 40'000}) {
    INFO(count, " factors");
    const Tensor factors = alternating(0x1p300, -0x1p-300, count), one = ones({});
    CHECK(always_gives(OF_X(prod(x)), factors, one, 0));
    CHECK(same(prod(alternating(0x1p100, 0x1p-100, count, float32)), one.to(float32)));
    CHECK(same(prod(factors * Complex(0, 1)), one.to(complex128)));
    CHECK(same(prod(reshape(factors, {-1, 2})), one));
    CHECK(same(prod(contiguous(expand(unsqueeze(factors, 1), {count, 5})), 0), ones({5})));
    CHECK(same(prod(cat({zeros({1}), full({count}, 1e300)})), zeros({})));
  }
  // Every other factor together is subnormal, though the result is not.
  CHECK(relatively_near(prod(tensor({1e150, 1e-160, 1e150, 1e-160})), 1e-20, 1e-15));
  const Tensor dips = cat({tensor({1e150, 1e-160, 1e150, 1e-160}), ones({60})});
  CHECK(always_gives(OF_X(prod(x, 1)), expand(dips, {9, 64}), full({9}, 1e-20), 1e-15));
}

TEST_CASE("a product that does leave the range says so") {
  const Tensor ends = tensor({{1e200, 1e200}, {1e-200, 1e-200}, {1e-160, 1e-150}, {0.0, inf}});
  CHECK(always_gives(OF_X(prod(x, 1)), cat({ends, full({4, 41}, -1.0)}, 1),
                     -tensor({inf, 0.0, 1e-310, nan})));
  CHECK(std::signbit(prod(full({41}, -1e-200)).item()));
}

TEST_CASE("prod's slopes hold where the last factors overflow together") {
  CHECK(always_has_derivative(OF_X(prod(x)), tensor({1e-150, 1e-150, 1e200, 1e200}),
                              tensor({1e250, 1e250, 1e-100, 1e-100})));
  CHECK(always_has_derivative(OF_X(prod(x)), tensor({1e150, 1e150, 1e-200, 1e-200}),
                              tensor({1e-250, 1e-250, 1e100, 1e100})));
}

TEST_CASE("the softmax family keeps the small terms beside a dominant one") {
  for (const DType dtype : {float64, float32}) {
    INFO(dtype);
    // To rounding, log(1 + s) and s / (1 + s) are both s.
    const double small = std::exp(-40.0), tolerance = dtype == float64 ? 1e-13 : 1e-6;
    const Tensor at = tensor({0.0, -40.0}, dtype), slope = tensor({small, -small}, dtype);
    const Tensor curvature = stack({slope, -slope});
    CHECK(always_gives(OF_X(stack({logsumexp(x), -log_softmax(x + 40, 0)[0]})), at,
                       full({2}, small, dtype), tolerance));
    CHECK(always_has_derivative(OF_X(logsumexp(x)), at, tensor({1.0, small}, dtype), tolerance));
    CHECK(always_has_derivative(OF_X(log_softmax(x, 0)[0]), at, slope, tolerance));
    CHECK(always_has_derivative(OF_X(softmax(x, 0)), at, curvature, tolerance));
    CHECK(has_second_derivative(OF_X(-log_softmax(x, 0)[0]), at, curvature, tolerance));
  }
}

TEST_CASE("a dominated row leaves its neighbours alone") {
  const Tensor rows = tensor({{0.0, -40.0}, {3.0, 3.0}, {-inf, -inf}, {inf, 0.0}, {nan, 0.0}});
  const double small = std::exp(-40.0);
  CHECK(always_gives(OF_X(logsumexp(x, 1)), cat({rows, full({5, 30}, -inf)}, 1),
                     tensor({small, 3 + std::log(2.0), -inf, inf, nan})));
  const Tensor three = rows[slice(0, 3)], slopes = tensor({{1.0, small}, {0.5, 0.5}, {0.0, 0.0}});
  const Function total = OF_X(sum(logsumexp(x, 1)));
  CHECK(always_has_derivative(total, three, slopes));
  CHECK(always_gives(gradient_of(total), three, slopes));
  CHECK(always_gives(gradient_of(OF_X(sum(log_softmax(x, 1)(slice(), 0)))), rows[slice(0, 2)],
                     tensor({{small, -small}, {0.5, -0.5}})));
}

}  // namespace
}  // namespace lamina::test
