// What an index, a selection or a seed leaves out meets no singular rule. See Note [masks].
#include "support/derivatives.h"

namespace lamina::test {
namespace {

// Each has an infinite or NaN slope at `bad`. Beside it stands its slope at 4.
struct Singular {
  Function f;
  double bad, slope_at_four;
};

std::vector<Singular> singular_functions() {
  return {{OF_X(sqrt(x)), 0, 0.25},
          {OF_X(log(x)), 0, 0.25},
          {OF_X(sqrt(x)), -1, 0.25},
          {OF_X(1.0 / x), 0, -0.0625},
          {OF_X(ones({2}) / x), 0, -0.0625},
          {OF_X(pow(x, 0.5)), 0, 0.25},
          {OF_X(exp(x)), 1000, std::exp(4.0)},
          {OF_X(acosh(x)), 1, 1 / std::sqrt(15.0)},
          {OF_X(lgamma(x)), 0, 1.2561176684318005},
          {OF_X(x * sin(log(x))), 0, std::sin(std::log(4.0)) + std::cos(std::log(4.0))}};
}

// Each is the second of two elements.
std::vector<Function> ways_to_take_the_second() {
  const auto overwritten = [](Tensor y, const Index& first) {
    y.at(first) = 0.0;
    return sum(y);
  };
  return {OF_X(x[1]),
          OF_X(sum(x[slice(1, none)])),
          OF_X(sum(x[tensor({1})])),
          OF_X(sum(x[tensor({false, true})])),
          OF_X(sum(gather(x, 0, tensor({1})))),
          OF_X(unbind(x)[1]),
          OF_X(flip(x, 0)[0]),
          OF_X(cumsum(flip(x, 0), 0)[0]),
          OF_X(cumprod(flip(x, 0), 0)[0]),
          OF_X(sum(diagonal(stack({x, x}), 1))),
          OF_X(sum(triu(unsqueeze(x, 0), 1))),
          OF_X(matmul(unsqueeze(x, 1), ones({1, 3}))(1, 2)),
          OF_X(matmul(ones({3, 1}), unsqueeze(x, 0))(2, 1)),
          OF_X(sum(scatter(zeros({1}), 0, tensor({0, 0}), x))),
          OF_X(overwritten(x, 0)),
          OF_X(overwritten(x, tensor({0})))};
}

TEST_CASE("an element that an index leaves out puts no NaN in a derivative") {
  for (const Singular& singular : singular_functions())
    for (const Function& take : ways_to_take_the_second())
      CHECK(has_derivative(OF_X(take(singular.f(x))), tensor({singular.bad, 4.0}),
                           tensor({0.0, singular.slope_at_four})));
  for (const Function& take : ways_to_take_the_second())
    CHECK(has_second_derivative(OF_X(take(sqrt(x))), tensor({0.0, 4.0}),
                                diag(tensor({0.0, -1.0 / 32}))));
}

TEST_CASE("what a selection does not choose puts no NaN in a derivative") {
  for (const Function& select :
       {OF_X(sum(maximum(x, -5))), OF_X(sum(maximum(-5, x))), OF_X(-sum(minimum(-x, 5))),
        OF_X(maximum(x[0], x[1])), OF_X(amax(x)), OF_X(-amin(-x)), OF_X(x[argmax(x)]),
        OF_X(sort(x).values[1]), OF_X(sum(topk(x, 1).values)), OF_X(sum(nn::relu(x))),
        OF_X(sum(nn::relu(x * 2) / 2)),
        OF_X(sum(nn::max_pool2d(reshape(x, {1, 1, 1, 2}), {1, 2})))}) {
    const Function f = OF_X(select(log(x)));
    CHECK(has_derivative(f, tensor({0.0, 2.0}), tensor({0.0, 0.5})));
    CHECK(has_second_derivative(f, tensor({0.0, 2.0}), diag(tensor({0.0, -0.25}))));
    CHECK(near(gradient_of(f)(tensor({0.0, 2.0}, float32)), tensor({0.0, 0.5}, float32), 1e-6));
  }
}

TEST_CASE("a singular rule after a selection does not reach what it left out") {
  const Tensor points = tensor({-1.0, 4.0}), slopes = tensor({0.0, 0.25});
  for (const Function& floor : {OF_X(maximum(x, 0)), OF_X(nn::relu(x)), OF_X(clamp(x, 0, 9))})
    CHECK(has_derivative(OF_X(sum(sqrt(floor(x)))), points, slopes));
  CHECK(has_derivative(OF_X(sum(sqrt(cat({zeros({1}), x})))), tensor({4.0}), tensor({0.25})));
  for (const Function& jacobian : both_jacobians(OF_X(sqrt(amax(x)))))
    CHECK(same(jacobian(tensor({-1.0, 0.0})), tensor({0.0, inf})));
}

TEST_CASE("an infinite entry leaves the rest of a Jacobian alone") {
  const Tensor at = tensor({0.0, 4.0});
  for (const JacobianOptions options : {JacobianOptions{}, {.chunk_size = 1}}) {
    for (const Function& jacobian : both_jacobians(OF_X(sqrt(x)), options))
      CHECK(same(jacobian(at), tensor({{inf, 0.0}, {0.0, 0.25}})));
    for (const Function& jacobian : both_jacobians(OF_X(stack({sum(sqrt(x)), x[1]})), options))
      CHECK(same(jacobian(at), tensor({{inf, 0.25}, {0.0, 1.0}})));
  }
  CHECK(same(hessian(OF_X(sum(log(x))))(at), diag(tensor({-inf, -0.0625}))));
}

TEST_CASE("a zero in a seed is masked") {
  const Tensor at = tensor({0.0, 4.0}), second = tensor({0.0, 1.0}), slopes = tensor({0.0, 0.25});
  const Function root = OF_X(sqrt(x));
  CHECK(same(jvp(root, at, second).second, slopes));
  CHECK(same(vjp(root, at).second(second), slopes));
  CHECK(same(hvp(OF_X(sum(log(x))), at, second), tensor({0.0, -0.0625})));
  CHECK(same(jvp(root, at.to(complex128), second.to(complex128)).second, slopes.to(complex128)));
  CHECK(same(vjp(root, at.to(float16)).second(second.to(float16)), slopes.to(float16)));
  {
    Tape tape;
    const Tensor watched = tape.watch(at);
    CHECK(same(tape.vjp(sqrt(watched), watched, second), slopes));
  }
  DualLevel level;
  CHECK(same(level.unpack_dual(sqrt(level.make_dual(at, second))).second, slopes));
}

TEST_CASE("the slope of a power in a negative base needs none in the exponent") {
  const Function power = OF_X(pow(x[0], x[1]));
  CHECK(near(jvp(power, tensor({-2.0, 3.0}), tensor({1.0, 0.0})).second, 12.0));
  CHECK(has_derivative(OF_X(power(stack({x, tensor(3.0)}))), -2.0, 12.0));
}

TEST_CASE("a seed that is differentiated keeps its derivative where it is zero") {
  const Tensor at = tensor({1.0, 4.0});
  const Function root = OF_X(sqrt(x));
  for (const Function& linear : {OF_X(jvp(root, at, x).second), OF_X(vjp(root, at).second(x))}) {
    CHECK(has_derivative(linear, zeros({2}), diag(tensor({0.5, 0.25}))));
    CHECK(has_derivative(checkpoint(linear), zeros({2}), diag(tensor({0.5, 0.25}))));
  }
}

TEST_CASE("a zero that was computed is not masked, and a slope that is chosen shows") {
  for (const Function& f : {OF_X(square(sqrt(x))), OF_X(sqrt(x * x * x * x)), OF_X(sqrt(x - x)),
                            OF_X(stack({0.0 * sqrt(x), x})[0])}) {
    CHECK(same(gradient_of(f)(tensor(0.0)), nan));
    CHECK(same(slope_of(f)(tensor(0.0)), nan));
  }
  for (const Function& f : {OF_X(maximum(sqrt(x), -1)[0]), OF_X(amin(sqrt(x))), OF_X(sqrt(x)[0])})
    for (const Function& jacobian : both_jacobians(f))
      CHECK(same(jacobian(tensor({0.0, 4.0})), tensor({inf, 0.0})));
  for (const Function& jacobian : both_jacobians(OF_X(amax(sqrt(x)))))
    CHECK(all(isnan(jacobian(tensor({-1.0, 4.0})))).item<bool>());
}

TEST_CASE("each lane of a vmap has a mask of its own") {
  const Tensor rows = tensor({{0.0, 4.0}, {4.0, 0.0}});
  const Function f = OF_X(amax(log(x)));
  for (const Function& jacobian : both_jacobians(f)) CHECK(same(vmap(jacobian)(rows), rows / 16));
  CHECK(has_derivative(OF_X(sum(vmap(f)(x))), rows, rows / 16));
  const Function lane = OF_X(dot(sqrt(x), x));
  CHECK(has_derivative(OF_X(vmap(lane)(x)[1]), tensor({{-1.0, 0.0}, {4.0, 1.0}}),
                       tensor({{0.0, 0.0}, {3.0, 1.5}})));
}

// The square root with a rule of either kind, in plain code and as an opaque function.
std::vector<Function> custom_roots() {
  const auto rule = [](const Tensor& /*x*/, const Tensor& y, const Tensor& d) {
    return -(d / y) * -0.5;
  };
  const auto plain = custom_function(OF_X(sqrt(x)));
  return {plain.with_jvp(rule), plain.with_vjp(rule),
          plain.opaque(OF_X(zeros_like(x))).with_jvp(rule),
          plain.opaque(OF_X(zeros_like(x))).with_vjp(rule)};
}

TEST_CASE("a custom rule is masked element by element") {
  const Tensor at = tensor({0.0, -1.0, 4.0}), slopes = tensor({0.0, 0.0, 0.25});
  for (const Function& root : custom_roots()) {
    CHECK(has_derivative(OF_X(sum(where(x > 0, root(x), 0))), at, slopes));
    CHECK(has_derivative(OF_X(root(x)[2]), at, slopes));
    CHECK(has_derivative(OF_X(sum(root(maximum(x, 0)))), tensor({-1.0, 4.0}), tensor({0.0, 0.25})));
    CHECK(has_second_derivative(OF_X(sum(where(x > 0, root(x), 0))), at, diag(slopes / -8)));
    for (const Function& jacobian : both_jacobians(root))
      CHECK(same(jacobian(tensor({0.0, 4.0})), tensor({{inf, 0.0}, {0.0, 0.25}})));
  }
}

TEST_CASE("a custom rule's tangent for a constant argument is masked") {
  using Pair = std::tuple<Tensor, Tensor>;
  const auto power = custom_function([](const Tensor& x, const Tensor& y) {
                       return pow(x, y);
                     }).with_jvp([](const Pair& at, const Tensor& value, const Pair& tangents) {
    const auto& [x, y] = at;
    return value * (std::get<0>(tangents) * y / x + std::get<1>(tangents) * log(x));
  });
  CHECK(has_derivative(OF_X(power(x, tensor(3.0))), -2.0, 12.0));
}

TEST_CASE("a masked rule still runs once, and may read, keep and clip its cotangent") {
  std::vector<double> seen;
  Tensor kept;
  const Function clip =
      custom_function(OF_X(x)).with_vjp([&](const Tensor&, const Tensor&, const Tensor& d) {
        seen.push_back(d.data()[0]);
        kept = d;
        return clamp(d, -1, 1) + 10;
      });
  CHECK(same(gradient_of(OF_X(3 * clip(x)[1]))(ones({2})), tensor({10.0, 11.0})));
  CHECK(seen == std::vector{0.0});
  CHECK(same(kept, tensor({0.0, 3.0})));
}

TEST_CASE("a zero that a rule hands to a jvp or a pullback was computed, and is no seed") {
  const Function root = OF_X(sqrt(x));
  const auto pull = [root](const Tensor& at, const Tensor&, const Tensor& d) {
    return vjp(root, at).second(d);
  };
  const auto push = [root](const Tensor& at, const Tensor&, const Tensor& d) {
    return jvp(root, at, d).second;
  };
  const Function pulled = custom_function(root).with_vjp(pull),
                 pushed = custom_function(root).with_jvp(push);
  CHECK(same(gradient_of(OF_X(cos(pulled(x))))(tensor(0.0)), nan));
  CHECK(same(slope_of(OF_X(pushed(2 - 2 * cos(x))))(tensor(0.0)), nan));
  for (const Function& f : {pulled, pushed})
    CHECK(has_derivative(OF_X(f(x)[1]), tensor({0.0, 4.0}), tensor({0.0, 0.25})));
}

TEST_CASE("masks pass through linear algebra") {
  const Tensor matrix = 2 * eye(5);
  const Function solved = OF_X(stack({sum(sqrt(linalg::solve(matrix, expand(x[0], {5})))), x[1]}));
  const Function inverted = OF_X(stack({sum(sqrt(linalg::inv(matrix * (x[0] + 1)))), x[1]}));
  for (const Function& f : {solved, inverted})
    for (const Function& jacobian : both_jacobians(f)) {
      const Tensor slopes = jacobian(tensor({0.0, 1.0}));
      CHECK(same(slopes[1], tensor({0.0, 1.0})));
      CHECK(same(slopes(0, 1), 0.0));
    }
}

TEST_CASE("on a branch cut the slope belongs to the same side as the value") {
  const double root = std::sqrt(3.0);
  for (const double side : {1.0, -1.0}) {
    // For x > 1, asin(x ± 0i) = π / 2 ± i acosh x, and the others follow from it.
    const double zero = side * 0.0;
    CHECK(has_derivative(OF_X(imag(asin(complex(x, zero)))), 2.0, side / root));
    CHECK(has_derivative(OF_X(imag(asin(complex(x, zero)))), -2.0, -side / root));
    CHECK(has_derivative(OF_X(imag(acos(complex(x, zero)))), 2.0, -side / root));
    CHECK(has_derivative(OF_X(real(asinh(complex(zero, x)))), 2.0, side / root));
    CHECK(has_derivative(OF_X(real(asinh(complex(zero, x)))), -2.0, -side / root));
    CHECK(has_derivative(OF_X(imag(acosh(complex(x, zero)))), 0.5, -2 * side / root));
    CHECK(has_derivative(OF_X(imag(sqrt(complex(x, zero)))), -4.0, -side / 4));
    CHECK(has_derivative(OF_X(imag(rsqrt(complex(x, zero)))), -4.0, -side / 16));
  }
}

}  // namespace
}  // namespace lamina::test
