// aot_function: what the compilers are given, and when.
#include "support/graphs.h"

namespace lamina::test {
namespace {

Compiler keeping_in(std::vector<Graph>& seen) {
  return [&seen](const Graph& graph) -> FlatFunction { return seen.emplace_back(graph); };
}

TEST_CASE("each half goes to its compiler once, when it is first needed") {
  std::vector<Graph> forward, backward;
  const Function f = aot_function(OF_X(sum(sin(x))), {keeping_in(forward), keeping_in(backward)});
  const auto [value, pullback] = vjp(f, ones({3}));
  CHECK(forward.size() == 1);
  CHECK(backward.empty());
  CHECK(near(pullback(tensor(2.0)), 2 * cos(ones({3}))));
  CHECK(near(gradient_of(f)(counting({3})), cos(counting({3}))));
  REQUIRE(forward.size() == 1);
  REQUIRE(backward.size() == 1);
  CHECK(nodes_named(forward[0], "sin").size() == 1);
  CHECK(nodes_named(backward[0], "sin").empty());
  CHECK(nodes_named(backward[0], "cos").size() == 1);
}

TEST_CASE("a frozen function is traced once for each signature") {
  int traces = 0;
  const auto f =
      aot_function([&](const Tensor& x, int n) { return ++traces, x * n; }, {.frozen = true});
  for (int round = 0; round < 2; ++round) {
    CHECK(same(f(full({2}, round + 1.0), 2), full({2}, 2.0 * round + 2)));
    CHECK(same(f(ones({3}), 2), full({3}, 2.0)));
    CHECK(same(f(ones({2}, float32), 2), full({2}, 2, float32)));
    CHECK(same(f(ones({2}), 3), full({2}, 3.0)));
    CHECK(traces == 4);
  }
}

TEST_CASE("the partition saves everything, or recomputes all but products and reductions") {
  const Function f = OF_X(sum(tanh(exp(sin(mm(x, x))))));
  const Tensor at = counting({3, 3}) / 9;
  for (const Partition partition : {Partition::save, Partition::recompute}) {
    std::vector<Graph> halves;
    const Function staged = aot_function(f, {keeping_in(halves), {}, partition});
    CHECK(near(gradient_of(staged)(at), gradient_of(f)(at)));
    REQUIRE(halves.size() == 2);
    const bool saves = partition == Partition::save;
    CHECK(halves[0].outputs().size() == (saves ? 3 : 2));
    CHECK(nodes_named(halves[1], "exp").size() == (saves ? 0 : 1));
    CHECK(nodes_named(halves[1], "matmul").size() == 2);
    CHECK(has_second_derivative(staged, at, hessian(f)(at), 1e-10));
  }
}

TEST_CASE("a compiled function gets plain tensors under every transform") {
  int runs = 0;
  const Compiler copying = [&](const Graph& graph) -> FlatFunction {
    return [&runs, graph](std::span<const Tensor> inputs) {
      ++runs;
      Tensors copies;
      for (const Tensor& x : inputs)
        copies.push_back(tensor(x.to_vector(), x.shape()).to(x.dtype()));
      return graph(copies);
    };
  };
  const Function cube = aot_function(OF_X(x * x * x), {copying});
  CHECK(has_slopes_in_lanes(cube, tensor({1.0, 2.0}), tensor({3.0, 12.0})));
  CHECK(has_second_derivative(cube, tensor(2.0), tensor(12.0)));
  CHECK(runs > 10);
}

TEST_CASE("what a compiler returns is checked") {
  const auto giving = [](const Tensors& outputs) {
    const Compiler compiler = [=](const Graph&) -> FlatFunction {
      return [=](std::span<const Tensor>) { return outputs; };
    };
    return aot_function(OF_X(sin(x)), {compiler})(ones({2}));
  };
  CHECK(same(giving({zeros({2})}), zeros({2})));
  CHECK_FAILS(TransformError, giving({}), "aot_function", "0 outputs");
  CHECK_FAILS(ShapeError, giving({ones({3})}), "aot_function", "[3]", "[2]");
  CHECK_FAILS(DTypeError, giving({ones({2}, int32)}), "aot_function", "int32");
  const Compiler empty = [](const Graph&) { return FlatFunction(); };
  CHECK_FAILS(TransformError, aot_function(OF_X(x), {empty})(ones({2})), "empty function");
}

TEST_CASE("a captured tensor that has changed gives the new answer") {
  using Change = void (*)(Tensor&);
  for (const Shape& shape : {Shape{}, Shape{2}, Shape{100}}) {
    for (const Change change :
         std::initializer_list<Change>{[](Tensor& w) { w += 1; }, [](Tensor& w) { w = w * 2; },
                                       [](Tensor& w) { w.at() = 5; }}) {
      Tensor weight = ones(shape);
      const Function direct = [&](const Tensor& x) { return x * weight; };
      const Function f = aot_function(direct), nested = aot_function(checkpoint(direct));
      CHECK(all_near({f(tensor(2.0)), f(tensor(3.0))}, {2 * weight, 3 * weight}));
      change(weight);
      CHECK(same(f(tensor(2.0)), 2 * weight));
      CHECK(same(nested(tensor(2.0)), 2 * weight));
      change(weight);
      CHECK(same(nested(tensor(2.0)), 2 * weight));
    }
  }
}

TEST_CASE("a captured variable may hold a transform's tensor in a later call") {
  Tensor weight = tensor(1.0);
  const Function scaled = aot_function([&](const Tensor& x) { return x * weight * weight; });
  CHECK(same(scaled(tensor(3.0)), 3.0));
  const Function f = [&](const Tensor& w) { return weight = w, scaled(tensor(3.0)); };
  CHECK(has_slopes_in_lanes(f, tensor({1.0, 2.0}), tensor({6.0, 12.0})));
}

}  // namespace
}  // namespace lamina::test
