// checkpoint changes what is kept, and nothing else.
#include "support/graphs.h"

namespace lamina::test {
namespace {

TEST_CASE("checkpoint has its function's derivatives, for arguments and captures") {
  const auto with = [](bool saves) -> Function {
    return [=](const Tensor& x) {
      const Tensor local = cos(x);
      const auto f = [&](const Tensors& in, int power) {
        return std::pair{pow(in[0], power) * local, argmax(in[1])};
      };
      const auto [y, at] = saves ? checkpoint(f)(Tensors{x, -x}, 3) : f({x, -x}, 3);
      return sum(y) * y[at];
    };
  };
  const Tensor at = tensor({0.5, -1.0, 2.0});
  CHECK(has_derivative(with(true), at, gradient_of(with(false))(at)));
  CHECK(has_second_derivative(with(true), at, hessian(with(false))(at)));
}

TEST_CASE("the backward pass recomputes from the trace, and never calls the function") {
  int calls = 0;
  const Function inner = [&](const Tensor& x) { return ++calls, sin(tanh(x)); };
  const Function slope = gradient_of(checkpoint(inner));
  const Graph graph = traced(slope, tensor(1.0)).graph();
  CHECK(calls == 1);
  CHECK(nodes_named(graph, "tanh").size() == 2);
  CHECK(nodes_named(traced(gradient_of(inner), tensor(1.0)).graph(), "tanh").size() == 1);
}

TEST_CASE("what a checkpoint does not use gets a zero that no NaN spoils") {
  const auto second = checkpoint([](const Tensor& a, const Tensor& b) {
    return Tensors{a, 2 * b};
  });
  CHECK(has_slopes_in_lanes(OF_X(second(sqrt(x), x)[1]), tensor({-1.0, 0.0}), tensor({2.0, 2.0})));
}

}  // namespace
}  // namespace lamina::test
