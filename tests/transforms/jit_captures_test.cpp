// A compiled function follows what it captures.
#include <thread>

#include "support/derivatives.h"
#include "support/graphs.h"
#include "support/sampler.h"

namespace lamina::test {
namespace {

struct Decay {
  double dt = 0.1;
  Compiled<Tensor(Tensor)> step = jit([this](const Tensor& u) { return u - dt * u; });
};

int global_runs = 0;
Tensor counted_cube(const Tensor& x) { return ++global_runs, sum(x * x * x); }

TEST_CASE("jit does not answer with the old value of a captured number") {
  double gain = 2;
  const auto amplify = jit([&](const Tensor& x) { return gain * x * x; });
  for (const double each : {2.0, 5.0, 0.0, 1.0, 2.0}) {
    gain = each;
    CHECK(same(amplify(tensor(3.0)), 9 * gain));
    CHECK(same(grad(amplify)(3.0), 6 * gain));
    CHECK(same(jvp(amplify, 3.0, 1.0).second, 6 * gain));
    CHECK(same(vmap(amplify)(ones({2})), full({2}, gain)));
    double written = -1;
    amplify.call_into({output(&written, {})}, tensor(3.0));
    CHECK(written == 9 * gain);
  }
  CHECK(amplify.stats().traces == 2);

  Decay decay;
  CHECK(near(decay.step(1.0), 0.9));
  decay.dt = 0.5;
  CHECK(near(decay.step(1.0), 0.5));
}

TEST_CASE("jit does not answer with the old value of a captured tensor") {
  for (const int n : {2, 500}) {
    Tensor weights = counting({n}), order = arange(n);
    const Tensor initial = weights, x = Sampler(1).reals({n});
    const auto f = [&](const Tensor& v) { return dot(weights, v[order]); };
    const auto predict = jit(f);
    for (int step = 0; step < 4; ++step) {
      CHECK(near(predict(x), f(x)));
      weights.at(0) += 10.0;
      order = roll(order, 1);
    }
    CHECK(predict.stats().traces == 2);
  }
}

TEST_CASE("a number that keeps changing is a run-time value, wherever it is used") {
  double k = 0.5;
  const Function plain = [&](const Tensor& x) {
    return sum(sin(x * std::sqrt(k)) * 0.5 + pow(x, k + 3.1) + exp(Tensor(k)) * x);
  };
  const Function in_bodies = [&](const Tensor& x) {
    const auto step = [&](const Tensor& i, const Tensor& u) {
      return cond(
          i > 0, checkpoint([&](const Tensor& v) { return sin(k * v); }),
          [&](const Tensor& v) { return v + k; }, u);
    };
    return sum(fori_loop(3, step, x));
  };
  const Function in_jit = [&](const Tensor& x) { return jit(plain)(x); };
  const Function in_solve = [&](const Tensor& x) {
    return sum(linalg::solve(diag(x) + k, x)) + linalg::det(k * diag(x));
  };
  const Tensor x = tensor({0.3, 0.6, 0.9});
  for (const Function& f : {plain, in_bodies, in_jit, in_solve}) {
    for (const bool is_dynamic : {false, true}) {
      const Function g = is_dynamic ? f : gradient_of(f);
      const auto compiled = jit(g, {.dynamic_shapes = is_dynamic});
      for (const double each : {0.5, 0.7, 0.2, 0.5}) {
        k = each;
        CHECK(near(compiled(x), g(x)));
      }
      CHECK(compiled.stats().traces == 2);
    }
  }
}

TEST_CASE("numbers that happen to be equal may part again") {
  double a = 1, b = 1;
  const auto f = jit([&](const Tensor& x) { return (x + a) * b + 1.0; });
  for (const auto& [first, second] : {std::pair{1.0, 1.0}, {2, 2}, {3, 4}, {5, 5}, {1, 6}}) {
    a = first, b = second;
    CHECK(same(f(1.0), (1 + a) * b + 1));
  }
  CHECK(f.stats().traces == 3);
}

TEST_CASE("a capture that steers an if has a graph for each way") {
  int mode = 0;
  const auto f = [&](const Tensor& x) { return mode % 2 == 0 ? sin(x) : x * mode; };
  const auto compiled = jit(f);
  for (mode = 2; mode < 10; ++mode) CHECK(near(compiled(0.5), f(0.5)));
  CHECK(compiled.stats().traces == 3);
}

TEST_CASE("a function with captures runs once a call, through any stack of transforms") {
  int runs = 0;
  const auto f = [&](const Tensor& x) { return sum(sin(x) * roll(x, 1) * (1.5 * ++runs)); };
  const auto with_aux = [&](const Tensor& x) { return std::pair{f(x), cos(x)}; };
  const Function stacks[] = {grad(f),
                             hessian(f),
                             jacrev(jacfwd(f)),
                             OF_X(vmap(grad(f), {.in_dims = 1, .out_dims = -1})(x)),
                             OF_X(hvp(f, x, 2 * x)),
                             OF_X(grad([&](const Tensor& v) { return sum(vmap(f)(v)); })(x)),
                             OF_X(vjp(grad(f), x).second(x)),
                             [&](const Tensor& x) {
                               const auto [gradient, value, aux] =
                                   grad_and_value(with_aux, has_aux)(x);
                               return gradient * aux + value;
                             }};
  const Tensor x = Sampler(1).reals({2, 3});
  for (const Function& stack : stacks) {
    CAPTURE(&stack - stacks);
    const Function compiled = aot_function(stack);
    for (int call = 0; call < 3; ++call) {
      runs = call;
      const Tensor expected = stack(x);
      runs = call;
      CHECK(near(compiled(x), expected));
      CHECK(runs == call + 1);
    }
  }
}

TEST_CASE("with dynamic shapes, a check serves each size that the guards allow") {
  int runs = 0;
  double k = 2;
  const auto f = [&](const Tensor& x, const Tensor& y) {
    return ++runs, sum(sin(k * x) * y) + sum(square(diff(x)));
  };
  const auto check = [&](const auto& g, std::int64_t traces) {
    const auto compiled = jit(g, {.dynamic_shapes = true});
    for (const int n : {20, 30, 25, 40}) {
      const Tensor x = Sampler(n).reals({n, n - 1}), expected = g(x, cos(x));
      runs = 0;
      CHECK(near(compiled(x, cos(x)), expected));
      CHECK(runs == 1);
      k += 0.25;
    }
    CHECK(compiled.stats().traces == traces);
  };
  check(grad(f), 2);
  check(vmap(hessian(f)), 2);
}

TEST_CASE("a compiler gets the real derivative, and gets it only for a new graph") {
  std::vector<int> sizes;
  const Compiler compiler = [&](const Graph& graph) {
    sizes.push_back(static_cast<int>(nodes_named(graph, "cos").size()));
    return graph;
  };
  double k = 2;
  const auto f = aot_function(grad([&](const Tensor& x) { return sin(k * x); }),
                              {.forward_compiler = compiler});
  for (k = 2; k < 6; ++k) CHECK(near(f(tensor(0.5)), k * std::cos(k * 0.5)));
  CHECK(sizes == std::vector{1, 1});
}

TEST_CASE("what a check cannot put off is traced in full") {
  double k = 2;
  const Function reads_a_constant = [&](const Tensor& x) {
    return x * grad([&](const Tensor& c) { return c > 0 ? k * c * c : c; })(3.0);
  };
  const Function draws = [&](const Tensor& x) {
    const auto noisy = [&](const Tensor& v) { return k * v * rand({}); };
    return grad(noisy)(x) + sum(vmap(noisy, {.randomness = Randomness::different})(ones({3})));
  };
  for (const Function& f : {reads_a_constant, draws}) {
    const Function compiled = aot_function(f);
    for (k = 2; k < 5; ++k) {
      manual_seed(1);
      const Tensors expected{f(tensor(2.0)), rand({})};
      manual_seed(1);
      CHECK(all_near({compiled(tensor(2.0)), rand({})}, expected));
    }
  }
  CHECK_FAILS(TransformError, jit(grad(OF_X(k * x)))(ones({2})), "grad", "one number");
  CHECK_FAILS(TransformError, jit(vmap(OF_X(k * rand({}))))(ones({2})), "randomness");
  CHECK_FAILS(DTypeError, jit(jacrev(OF_X(k * x)))(arange(2)), "jacrev", "argument 0");
}

TEST_CASE("a mistake deep inside checked functions is reported soon") {
  int runs = 0;
  Function f = [&](const Tensor& x) { return ++runs, x * x.item(); };
  for (int depth = 0; depth < 8; ++depth) f = aot_function(grad(f));
  CHECK_FAILS(TransformError, f(tensor(1.0)), "item");
  CHECK(runs <= 9);

  const Function endless = [&](const Tensor& x) { return grad(endless)(x); };
  CHECK_FAILS(TransformError, jit(endless)(1.0));
}

TEST_CASE("custom functions and their rules follow what they capture") {
  double k = 2;
  const Function in_rule = [&](const Tensor& x) {
    const auto rule = [k = k](const Tensor&, const Tensor&, const Tensor& t) { return k * t; };
    return custom_function([](const Tensor& v) { return v * 1.0; }).with_jvp(rule)(x);
  };
  const Function opaque = [&](const Tensor& x) {
    return custom_function([k = k](const Tensor& v) { return tensor(k * v.item()); })
        .opaque([](const Tensor& v) { return v; })(x);
  };
  const Function in_loop = [&](const Tensor& x) {
    return fori_loop(
        2, [&](const Tensor&, const Tensor& u) { return opaque(u); }, x);
  };
  const auto inside = jit(grad(in_rule));
  const auto outside = jit(in_rule), foreign = jit(in_loop);
  const Function users = aot_function(in_loop);
  const Tensor one = tensor(1.0);
  std::int64_t compilations = 0;
  for (k = 2; k < 6; ++k) {
    CHECK(same(inside(one), k));
    CHECK(same(grad(outside)(one), k));
    CHECK(same(jvp(outside, one, one).second, k));
    CHECK(all_near({foreign(one), users(one)}, {k * k, k * k}));
    CHECK(same(vmap(foreign)(ones({2})), full({2}, k * k)));
    double written = 0;
    foreign.call_into({output(&written, {})}, one);
    CHECK(written == k * k);
    if (k == 2) compilations = foreign.stats().compilations;
  }
  CHECK(inside.stats().traces == 2);
  CHECK(foreign.stats().traces == 1);
  CHECK(foreign.stats().compilations == compilations);
}

TEST_CASE("a function that is frozen, or has no captures, is traced once") {
  const auto runs_of = [](const auto& compiled) {
    global_runs = 0;
    for (int i = 0; i < 3; ++i) compiled(ones({2}));
    return global_runs;
  };
  const auto cube = [](const Tensor& x) { return counted_cube(x); };
  const Function erased = counted_cube;
  CHECK(runs_of(jit(counted_cube)) == 1);
  CHECK(runs_of(Compiled<Tensor(Tensor)>(jit(cube))) == 1);
  CHECK(runs_of(aot_function(vmap(hessian(checkpoint(lift_branches(cube)))))) == 1);
  CHECK(runs_of(aot_function(grad(jit(erased, {.frozen = true})))) == 1);
  CHECK(runs_of(aot_function(custom_function(cube))) == 1);
  CHECK(runs_of(aot_function(erased, {.frozen = true})) == 1);
  CHECK(runs_of(sparse_hessian(cube)) == 1);
  CHECK(runs_of(sparse_hessian(erased, {.frozen = true})) == 1);
  CHECK(runs_of(sparse_jacobian(erased, {.frozen = true})) == 1);

  CHECK(runs_of(jit(erased)) == 3);
  CHECK(runs_of(aot_function(grad(jit(erased)))) == 3);
  CHECK(runs_of(sparse_hessian(erased)) == 3);
}

TEST_CASE("a global tensor that is replaced is noticed") {
  static Tensor weights;
  weights = ones({2});
  const Function f = aot_function([](const Tensor& x) { return x * weights; });
  for (int i = 0; i < 3; ++i, weights += 1.0) CHECK(same(f(ones({2})), weights));
}

TEST_CASE("a sparse derivative follows captured numbers and indices") {
  double k = 1;
  Tensor chosen = tensor({0, 1}), previous = zeros({4});
  const auto f = [&](const Tensor& x) { return k * square(x - previous)[chosen]; };
  const auto sparse = sparse_jacobian(f);
  const Tensor x = counting({4}) + 1;
  for (int step = 0; step < 4; ++step) {
    const SparseMatrix found = sparse(x);
    CHECK(near(to_dense(found), jacrev(f)(x)));
    CHECK(same(found.col_indices, chosen));
    k += 0.5;
    previous += 0.25;
    if (step == 1) chosen = tensor({3, 2});
  }
}

TEST_CASE("one function's checks take turns") {
  int inside = 0, most = 0;
  const auto f = jit([&](const Tensor& x) {
    most = std::max(most, ++inside);
    std::this_thread::yield();
    return --inside, 2 * x;
  });
  std::atomic<int> mistakes = 0;
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads)
      thread = std::jthread([&] {
        for (int i = 0; i < 20; ++i) mistakes += !same(f(1.0 * i), 2.0 * i);
      });
  }
  CHECK(mistakes == 0);
  CHECK(most == 1);
  CHECK(f.stats().traces == 1);
}

}  // namespace
}  // namespace lamina::test
