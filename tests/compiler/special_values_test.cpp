// Compiled code takes no liberties with the values that fast-math would change.
#include <sstream>

#include "support/checks.h"

namespace lamina::test {
namespace {

struct Formula {
  const char* text;
  Tensor (*call)(const Tensor&, const Tensor&);
};
#define FORMULA(...)                                                                       \
  Formula {                                                                                \
    #__VA_ARGS__,                                                                          \
        []([[maybe_unused]] const Tensor& x, [[maybe_unused]] const Tensor& y) -> Tensor { \
          return __VA_ARGS__;                                                              \
        }                                                                                  \
  }

// Zeros must have the same sign, and integers be equal.
Verdict agrees_on(const Tensor& x, const Tensor& y, const Tensor& actual, const Tensor& expected) {
  if (actual.dtype() != expected.dtype()) return same(actual, expected);
  const double tolerance = expected.dtype() == float32 ? 1e-6 : 1e-14;
  for (std::int64_t i = 0; i < expected.numel(); ++i) {
    const auto a = actual[i].item<double>(), e = expected[i].item<double>();
    const bool agrees = !is_differentiable(expected.dtype()) ? bool(same(actual[i], expected[i]))
                        : std::isnan(e)                      ? std::isnan(a)
                        : e == 0 || std::isinf(e) ? a == e && std::signbit(a) == std::signbit(e)
                                                  : std::abs(a - e) <= tolerance * std::abs(e);
    if (agrees) continue;
    std::ostringstream text;
    text << "at " << x[i].item<double>() << " and " << y[i].item<double>() << " it is " << a
         << ", not " << e;
    return {text.str()};
  }
  return {};
}

// On every pair of the values: one pair a call in scalar code, and all at once in vector code.
void compare_on_pairs(const std::vector<Formula>& formulas, const Tensor& values) {
  INFO(values.dtype());
  const std::int64_t n = values.size(0);
  const Tensor x = flatten(expand(values(ellipsis, none), {n, n}));
  const Tensor y = flatten(expand(values, {n, n}));
  const auto run_all = [&](const Tensor& a, const Tensor& b) {
    Tensors results;
    for (const Formula& formula : formulas) results.push_back(formula.call(a, b));
    return results;
  };
  const auto compiled = jit(run_all);
  const Tensors expected = run_all(x, y), vectors = compiled(x, y);
  std::vector<Tensors> scalars(formulas.size());
  for (std::int64_t i = 0; i < n * n; ++i) {
    const Tensors results = compiled(x[i], y[i]);
    for (std::size_t k = 0; k < results.size(); ++k) scalars[k].push_back(results[k]);
  }
  for (std::size_t k = 0; k < formulas.size(); ++k) {
    INFO(std::string(formulas[k].text));
    CHECK(agrees_on(x, y, vectors[k], expected[k]));
    CHECK(agrees_on(x, y, stack(scalars[k]), expected[k]));
  }
}

TEST_CASE("compiled code keeps NaN, infinities, signed zeros and subnormals") {
  // clang-format off
  const std::vector formulas{
      FORMULA(x + y), FORMULA(x - y), FORMULA(x * y), FORMULA(x / y), FORMULA(-x), FORMULA(x + 0.0),
      FORMULA(0.0 - x), FORMULA(x * 1.0), FORMULA(x * -1.0), FORMULA(x / 3.0), FORMULA(x / 0.0),
      FORMULA(sub(x, x)), FORMULA(div(x, x)), FORMULA(eq(x, x)), FORMULA(x != y), FORMULA(x <= y),
      FORMULA(!(x < y)), FORMULA((x + 1e17) - 1e17), FORMULA(x + inf), FORMULA(x + nan),
      FORMULA(abs(x)), FORMULA(sign(x)), FORMULA(floor(x)), FORMULA(ceil(x)), FORMULA(round(x)),
      FORMULA(trunc(x)), FORMULA(sqrt(x)), FORMULA(rsqrt(x)), FORMULA(exp(x)), FORMULA(expm1(x)),
      FORMULA(log(x)), FORMULA(log1p(x)), FORMULA(sin(x)), FORMULA(cos(x)), FORMULA(tan(x)),
      FORMULA(tanh(x)), FORMULA(sinh(x)), FORMULA(asin(x)), FORMULA(atan(x)), FORMULA(asinh(x)),
      FORMULA(sigmoid(x)), FORMULA(atan2(x, y)), FORMULA(hypot(x, y)), FORMULA(pow(x, y)),
      FORMULA(pow(x, 0.5)), FORMULA(pow(x, 0)), FORMULA(pow(x, -1)), FORMULA(pow(x, 3)),
      FORMULA(fmod(x, y)), FORMULA(remainder(x, y)), FORMULA(div(x, y, "floor")),
      FORMULA(copysign(x, y)), FORMULA(maximum(x, y)), FORMULA(minimum(x, y)),
      FORMULA(clamp(x, -1.0, 1.0)), FORMULA(where(x > 0, x, y)), FORMULA(isnan(x)),
      FORMULA(isinf(x)), FORMULA(isfinite(x)), FORMULA(x.to(int32)), FORMULA(x.to(int64)),
      FORMULA(x.to(boolean)), FORMULA(x.to(float32).to(float64)),
      FORMULA(amax(stack({x, y}), 0) + 0.0), FORMULA(argmin(stack({x, y}), 0)),
      FORMULA(logsumexp(stack({x, y}), 0))};
  // clang-format on
  const Tensor values = tensor({nan, inf, -inf, 0.0, -0.0, 5e-324, -1e-310, 1e-40, 1.0, -1.0, 0.5,
                                -2.5, 3.0, 0x1p31, -3e9, 0x1p63, -1e19, 1.7e308, -800.0});
  for (const DType dtype : {float64, float32}) compare_on_pairs(formulas, values.to(dtype));
}

TEST_CASE("compiled code neither flushes subnormals nor undoes a compensated sum") {
  const auto f = jit([](const Tensor& x, const Tensor& y) {
    return stack({2 * x, sqrt(x), (y + 1e17) - 1e17});
  });
  const Tensor results = f(1e-310, 1.0);
  CHECK(same(results[0], 2e-310));
  CHECK(relatively_near(results[1], 1e-155));
  CHECK(same(results[2], 0.0));
}

TEST_CASE("compiled integers wrap, and divide by 0 and -1, as eager ones do") {
  // clang-format off
  const std::vector formulas{
      FORMULA(x + y), FORMULA(x - y), FORMULA(x * y), FORMULA(x / y), FORMULA(-x), FORMULA(abs(x)),
      FORMULA(x + 1 > x), FORMULA(div(x, y, "trunc")), FORMULA(div(x, y, "floor")),
      FORMULA(fmod(x, y)), FORMULA(remainder(x, y)), FORMULA(div(x, 0, "floor")),
      FORMULA(div(x, -1, "trunc")), FORMULA(div(x, 4, "floor")), FORMULA(remainder(x, 4)),
      FORMULA(fmod(x, 0)), FORMULA(pow(x, y)), FORMULA(sign(x)), FORMULA(maximum(x, y)),
      FORMULA(x.to(int32)), FORMULA(x.to(float32)), FORMULA(x.to(float64)), FORMULA(x.to(boolean)),
      FORMULA(sum(stack({x, y}), 0))};
  // clang-format on
  const auto compare_at_limits = [&]<class T>(T) {
    const T values[] = {
        0, 1, -1, 2, -7, 64, 65537, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};
    compare_on_pairs(formulas, borrow(values, {9}));
  };
  compare_at_limits(std::int64_t());
  compare_at_limits(std::int32_t());
}

TEST_CASE("a compiled reduction finds a special value in any lane") {
  const auto reduce = [](const Tensor& x) {
    return Tensors{sum(x), prod(x), amax(x), amin(x), argmax(x), argmin(x), cumsum(x, 0), all(x)};
  };
  const auto compiled = jit(reduce);
  for (const double special : {nan, inf, -inf, 0.0}) {
    for (int lane = 0; lane < 67; ++lane) {
      Tensor x = ones({67});
      x.at(lane) = special;
      CHECK(all_near(compiled(x), reduce(x)));
    }
  }
}

TEST_CASE("a compiled float32 sum does not stall at 2^24") {
  const Tensor x = ones({20'000'000}, float32);
  const auto sums = jit([](const Tensor& u) {
    return Tensors{sum(u), sum(sum(reshape(u, {-1, 1}), 0)), dot(u, u), cumsum(u, 0)[-1]};
  });
  for (const Tensor& total : sums(x)) CHECK(total.item<double>() == 2e7);
}

TEST_CASE("strict code keeps products with zero, and rounds every product") {
  const auto zeroed = jit([](const Tensor& x) { return 0.0 * x; }, {.strict = true});
  const auto unfused = jit([](const Tensor& x) { return x * x - 1.0; }, {.strict = true});
  for (const Shape& shape : {Shape{}, Shape{67}}) {
    CHECK(same(zeroed(full(shape, nan)), full(shape, nan)));
    CHECK(same(zeroed(full(shape, inf)), full(shape, nan)));
    CHECK(same(1.0 / zeroed(full(shape, -1.0)), full(shape, -inf)));
    CHECK(same(unfused(full(shape, 1 + 0x1p-30)), full(shape, 0x1p-29)));
  }
}

}  // namespace
}  // namespace lamina::test
