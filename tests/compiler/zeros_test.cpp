// Compiled code folds the zeros that a transform made, and none of the user's.
#include "support/derivatives.h"

namespace lamina::test {
namespace {

TEST_CASE("a zero of the user's does not hide a NaN, at any size") {
  for (const int count : {2, 1000}) {
    Tensor weights = ones({count}), data = ones({count});
    weights.at(0) = 0.0;
    data.at(0) = nan;
    const auto products = [weights](const Tensor& x) {
      const auto scaled = [&](const Tensor& a) { return sum(weights * (a * x)); };
      return stack({sum(weights * x), dot(weights, x), sum(0.0 * x), sum(zeros_like(x) * x),
                    sum((weights - weights) / x), matmul(eye(2), x[slice(0, 2)])[1],
                    grad(scaled)(1.0), jvp(scaled, 1.0, 1.0).second});
    };
    CHECK(same(products(data), full({8}, nan)));
    CHECK(same(jit(products)(data), full({8}, nan)));
  }
}

TEST_CASE("the zeros of a Jacobian's basis cost no arithmetic") {
  const Function f = OF_X(x * sin(x));
  const auto length = [](const Function& g) { return jit(g).source(ones({8})).size(); };
  const Function slopes = gradient_of(OF_X(sum(f(x))));
  const std::size_t diagonal_only = length(OF_X(diag(slopes(x))));
  for (const Function& jacobian : both_jacobians(f)) CHECK(length(jacobian) < 1.1 * diagonal_only);
}

TEST_CASE("compiled derivatives have the masks that eager ones have") {
  for (const int count : {2, 300}) {
    const Tensor at = 4 * arange(count, float64).to(boolean).to(float64);
    const auto derivatives = [](const Tensor& point, const Tensor& seed) {
      const Function root = OF_X(sqrt(x));
      return Tensors{jacfwd(root)(point),
                     jacrev(root)(point),
                     jvp(root, point, seed).second,
                     vjp(root, point).second(seed),
                     gradient_of(OF_X(sum(sqrt(x)[slice(1, none)])))(point),
                     gradient_of(OF_X(sum(maximum(log(x), -5) + nn::relu(log(x)))))(point),
                     gradient_of(OF_X(amax(log(x))))(point)};
    };
    const Tensors eager = derivatives(at, at), compiled = jit(derivatives)(at, at);
    CHECK(all_near(compiled, eager));
    for (const Tensor& each : compiled) CHECK_FALSE(any(isnan(each)).item<bool>());
  }
}

TEST_CASE("masks pass into and out of a compiled function") {
  const Tensor at = tensor({0.0, 4.0});
  const Function root = jit(OF_X(sqrt(x))), second = jit(OF_X(x[1]));
  CHECK(has_derivative(OF_X(second(root(x))), at, tensor({0.0, 0.25})));
  // What was compiled for an input with no singular rule before it must not serve one that has.
  CHECK(same(gradient_of(second)(at), tensor({0.0, 1.0})));
  CHECK(same(gradient_of(OF_X(second(sqrt(x))))(at), tensor({0.0, 0.25})));
}

TEST_CASE("an infinite entry leaves the rest of a sparse Jacobian alone") {
  const auto f = [](const Tensor& x) { return sqrt(x) + 2 * roll(x, {1}); };
  const Tensor at = tensor({0.0, 1.0, 4.0, 16.0});
  CHECK(same(to_dense(sparse_jacobian(f)(at)), jacfwd(f)(at)));
  CHECK(same(sum(isfinite(jacfwd(f)(at))), tensor(15)));
}

}  // namespace
}  // namespace lamina::test
