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

// It reads in the middle, and goes on to use what it made before.
Tensor clipped(const Tensor& x, const Tensor& limit) {
  const Tensor y = sin(x) * limit, length = sqrt(sum(y * y));
  if (length > 1) return y * x / length;
  return y * x;
}

TEST_CASE("outside a trace, a checkpoint's function may branch on values") {
  const auto with = [](bool saves) -> Function {
    return [=](const Tensor& x) {
      const Tensor local = x[0] + 1;
      const auto f = [&](const Tensor& y) { return clipped(y, local); };
      const auto nested = [&](const Tensor& y) { return checkpoint(f)(2 * y) * y; };
      if (!saves) return sum(clipped(f(2 * f(x)) * f(x), local));
      return sum(
          checkpoint(clipped, {.call_again = true})(checkpoint(nested)(checkpoint(f)(x)), local));
    };
  };
  for (const Tensor& at : {tensor({0.1, 0.2}), tensor({1.0, -2.0})}) {
    CHECK(near(with(true)(at), with(false)(at)));
    CHECK(near(grad(with(true))(at), grad(with(false))(at)));
    CHECK(near(jacfwd(with(true))(at), grad(with(false))(at)));
    CHECK(near(hessian(with(true))(at), hessian(with(false))(at)));
    CHECK(near(jacrev(grad(with(true)))(at), hessian(with(false))(at)));
  }
  CHECK_FAILS(TransformError, jit(with(true))(ones({2})), "no value");
  CHECK_FAILS(TransformError, vmap(with(true))(ones({3, 2})), "vmap");
}

TEST_CASE("a function is called once even if it reads, and its captures may change") {
  int calls = 0;
  const Function f = [&](const Tensor& x) {
    double factor = 1;
    const auto step = checkpoint([&](const Tensor& y) {
      ++calls;
      return y > 0 ? factor * y : -y;
    });
    Tensor y = x;
    for (; factor < 4; ++factor) y = step(y);
    return y;
  };
  CHECK(same(grad(f)(tensor(2.0)), 6.0));
  CHECK(calls == 3);
}

TEST_CASE("a read may come from a transform inside the function, or give a shape") {
  const Tensor scale = tensor(2.0), x = tensor({1.0, -2.0, 3.0});
  const Function inner =
                     [&](const Tensor& y) {
                       return sum(grad(OF_Z(sum(clipped(z, 2.0))))(y * scale));
                     },
                 chosen = [&](const Tensor& y) { return sum(square(y[y > 0]) * scale); };
  for (const Function& f : {inner, chosen}) CHECK(near(grad(checkpoint(f))(x), grad(f)(x)));
}

TEST_CASE("a number that is read in a checkpoint is refused as it is outside") {
  const auto lossy = [](const Tensor& x) { return x * (2 * x).item(); };
  const auto meant = [](const Tensor& x) { return x * detach(2 * x).item(); };
  for (const bool again : {false, true}) {
    CHECK_FAILS(TransformError, grad(checkpoint(lossy, {.call_again = again}))(3.0), "made after");
    CHECK(same(grad(checkpoint(meant, {.call_again = again}))(3.0), 6.0));
  }
  double number = 0;
  const auto logs = [&](const Tensor& x) {
    Tensor y = x * x;
    number = x.item();
    return y;
  };
  const auto uses_log = [&](const Tensor& x) {
    const Tensor y = checkpoint(logs, {.call_again = true})(x);
    return y * number;
  };
  CHECK_FAILS(TransformError, grad(uses_log)(3.0), "made after");
}

TEST_CASE("a function that is called again draws the same numbers") {
  const auto noisy = [](const Tensor& x) { return sum(x) > 0 ? x * x * rand({2}) : x; };
  const auto run = [&](const Function& f) {
    manual_seed(5);
    const Tensor slope = grad([&](const Tensor& x) { return sum(f(f(x)) * rand({2})); })(ones({2}));
    return stack({slope, rand({2})});
  };
  const Function again = checkpoint(noisy, {.call_again = true});
  CHECK(near(run(checkpoint(noisy)), run(noisy)));
  CHECK(near(run(again), run(noisy)));
  CHECK(near(run(lift_branches(again)), run(lift_branches(noisy))));
}

TEST_CASE("call_again refuses what it cannot repeat") {
  const auto twice = [](double change) -> Function {
    return [change](const Tensor& x) {
      const auto factor = std::make_shared<double>(2);
      const auto step =
          checkpoint([=](const Tensor& y) { return y * *factor; }, {.call_again = true});
      const Tensor y = step(x);
      *factor += change;
      return step(y);
    };
  };
  CHECK(same(grad(twice(0))(tensor(1.0)), 4.0));
  CHECK_FAILS(TransformError, grad(twice(1e-9))(tensor(1.0)), "checkpoint", "another result");

  Tensor kept;
  const auto again = [](const Function& f) { return checkpoint(f, {.call_again = true}); };
  CHECK_FAILS(TransformError, grad(again([&](const Tensor& y) { return kept = y * y; }))(1.0),
              "checkpoint", "escape");
  const auto capturing = [&](const Tensor& x) { return again(OF_Z(z * x))(x); };
  CHECK_FAILS(TransformError, grad(capturing)(1.0), "checkpoint", "argument");
  const auto applied =
      checkpoint([](const Function& f, const Tensor& x) { return f(x); }, {.call_again = true});
  CHECK_FAILS(ValueError, applied(Function(OF_Z(z)), ones({})), "tree");
}

TEST_CASE("a function cannot read once it has paused a tape, which would lose what came before") {
  Tape tape;
  const auto f = checkpoint([&](const Tensor& x) {
    const Tensor y = x * x;
    tape.pause();
    return y > 100 ? x : y;
  });
  CHECK_FAILS(TransformError, f(tape.watch(tensor(3.0))), "no value");
}

TEST_CASE("a copy of a borrowed argument is a copy after a read too") {
  std::vector<double> memory(100, 1);
  const auto f = checkpoint([](const Tensor& x) { return sum(x) > 0 ? full(x.shape(), x) : x; });
  const Tensor copy = f(borrow(memory));
  memory[0] = 2;
  CHECK(same(copy, ones({100})));
}

}  // namespace
}  // namespace lamina::test
