// What generated code does on whole vectors, at the lengths where the number of lanes changes.
#include "support/derivatives.h"
#include "support/sampler.h"

namespace lamina::test {
namespace {

TEST_CASE("float32 kernels agree with eager code at any length") {
  const auto f = [](const Tensors& tables) {
    Tensors results;
    for (const Tensor& x : tables) {
      const Tensor positive = x > 0;
      Tensor rows = zeros_like(x);
      rows.at(arange(x.size(0)) % 3) += x;
      results.insert(results.end(), {sum(x * x, 1), sum(where(positive, x, 2 * x), 0), amax(x, 1),
                                     any(positive && x < 0.01, 1), positive,
                                     sum(square(roll(x, 1, 1) - x)), rows});
    }
    return results;
  };
  Tensors tables;
  for (const int length : {17, 32, 77})
    tables.push_back(Sampler(length).reals({67, length}, -1, 1).to(float32));
  const Tensors expected = f(tables);
  for (const bool is_dynamic : {false, true}) {
    const Tensors actual = jit(f, {.dynamic_shapes = is_dynamic})(tables);
    for (std::size_t i = 0; i < expected.size(); ++i)
      CHECK_MESSAGE(near(actual[i], expected[i], 1e-5), i);
  }
}

TEST_CASE("exp and tanh of float32 are within a few units in the last place") {
  const Tensor at = cat({linspace(-105, 90, 20'001), exp(linspace(-100, 3, 5000)),
                         tensor({0.0, -0.0, inf, -inf, nan, 1e30, -1e30})})
                        .to(float32);
  for (const auto& [f, units] :
       {std::pair<Function, double>{OF_X(exp(x)), 1.5}, {OF_X(tanh(x)), 3}}) {
    const Tensor actual = jit(f)(at).to(float64), exact = f(at.to(float64)),
                 rounded = exact.to(float32);
    const Tensor is_same = actual == rounded || (isnan(actual) && isnan(rounded));
    CHECK(all(is_same || abs(actual - exact) <= units * maximum(0x1p-23 * abs(exact), 0x1p-149))
              .item<bool>());
  }
  CHECK(std::signbit(jit(OF_X(tanh(x)))(full({32}, -0.0, float32))[0].item()));
}

TEST_CASE("exp, tanh and log of float64 are within a few units in the last place") {
  const Tensor at = cat({linspace(-747, 711, 20'001), linspace(0.5, 2, 20'001),
                         exp2(linspace(-1074, 1023.99, 20'001)), 1 + linspace(-1e-9, 1e-9, 101),
                         tensor({0.0, -0.0, inf, -inf, nan, 1e300, -1e300})});
  const auto check = [&](const Function& f, long double (*exact_at)(long double), double units,
                         bool is_strict) {
    const std::vector<double> inputs = at.to_vector<double>(),
                              results = jit(f, {.strict = is_strict})(at).to_vector<double>();
    long double worst = 0;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const long double exact = exact_at(inputs[i]);
      const auto rounded = static_cast<double>(exact);
      if (std::isnan(rounded) && std::isnan(results[i])) continue;
      if (results[i] == rounded && std::signbit(results[i]) == std::signbit(rounded)) continue;
      const double unit = std::nextafter(std::abs(rounded), inf) - std::abs(rounded);
      const long double error = std::abs(results[i] - exact) / unit;
      worst = exact == 0 || std::isnan(error) ? inf : std::max(worst, error);
    }
    CHECK(worst <= units);
  };
  for (const bool is_strict : {false, true}) {
    check(OF_X(exp(x)), expl, 1, is_strict);
    check(OF_X(tanh(x)), tanhl, 3, is_strict);
    check(OF_X(log(x)), logl, 1, is_strict);
  }
}

TEST_CASE("float32 kernels with a few 64-bit values agree with eager code") {
  const auto f = [](const Tensor& x) {
    const Tensor columns = arange(x.size(1)), best = argmax(x, 1);
    return Tensors{best, argmin(floor(4 * x), 1), x * x - x * columns.to(float32),
                   where(unsqueeze(best, 1) >= columns && x > 0, exp(x), 2 * x - 1),
                   (x * x * 100 - x).to(int64)};
  };
  for (const int length : {16, 45}) {
    const Tensor x = (floor(Sampler(length).reals({67, length}, -64, 64)) / 64).to(float32);
    const Tensors expected = f(x), actual = jit(f)(x);
    for (std::size_t i = 0; i < expected.size(); ++i)
      CHECK_MESSAGE(near(actual[i], expected[i], 1e-6), i);
  }
}

TEST_CASE("a seed gives the same numbers with and without jit") {
  const auto f = [](const Tensor& x) {
    const Tensor uniform = x * rand({3, 101}), integers = randint(-5, INT64_MAX / 7, {101}),
                 few = rand({2});
    return Tensors{uniform, integers, few, randint(0, 6, {101})};
  };
  const auto seeded = [](const auto& function) { return manual_seed(11), function(ones({})); };
  const Tensors expected = seeded(f), actual = seeded(jit(f));
  for (std::size_t i = 0; i < expected.size(); ++i) CHECK(same(actual[i], expected[i]));
}

TEST_CASE("complex formulas neither overflow nor lose a zero's sign where eager code does not") {
  const auto f = [](const Tensor& x, const Tensor& y) {
    return Tensors{x / y, reciprocal(y), sqrt(x * real(y) / 1e300)};
  };
  const Tensor x = complex(tensor({1.5e308, 1e-200, 1.0, 3.0, 1.0}),
                           tensor({1.5e308, 2e-200, 0.0, -4.0, 1.0})),
               y = complex(tensor({1.2e308, 3e-200, -2.0, 1e-3, 1e200}),
                           tensor({1.1e308, -1e-200, 0.0, 5.0, 1e200}));
  const Tensors expected = f(x, y), actual = jit(f)(x, y);
  for (std::size_t i = 0; i < expected.size(); ++i)
    CHECK_MESSAGE(
        all(abs(actual[i] - expected[i]) <= 1e-14 * abs(expected[i]) || !isfinite(expected[i]))
            .item<bool>(),
        i);
  const auto waves = [](const Tensor& z) {
    return stack({real(sin(z)), imag(sin(z)), real(cos(z)), imag(cos(z))});
  };
  const Tensor steep = complex(tensor({0.785, 1e-10, 2.0}), tensor({710.6, 720.0, -1e-9}));
  CHECK(allclose(jit(waves)(steep), waves(steep), 1e-13, 0));
  const Tensor least = complex(tensor({3.0, 3.0}), tensor({0.0, 1.0})) * 0x1p-1074;
  CHECK(near(jit([](const Tensor& z) { return real(z[0] / z[1]); })(least), tensor(0.9)));
  const Tensor large = complex(tensor({710.0, 2000.0, -inf}), tensor({0.8, 0.0, 1.0})),
               power = jit([](const Tensor& z) { return exp(z); })(large);
  CHECK(near(real(power)[0] / 1e308, real(exp(large))[0] / 1e308));
  CHECK(same(imag(power)(slice(1, 3)), zeros({2})));
}

}  // namespace
}  // namespace lamina::test
