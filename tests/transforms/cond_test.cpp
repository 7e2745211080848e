// cond: its predicates and operands, its errors, and the lanes that do not take a branch.
#include "support/graphs.h"

namespace lamina::test {
namespace {

TEST_CASE("cond takes a bool, a size condition, or one element of any real dtype") {
  const auto choose = [](const Predicate& p) {
    return cond(
               p, [] { return tensor(1); }, [] { return tensor(0); })
        .item<std::int64_t>();
  };
  for (const bool holds : {false, true}) {
    CHECK(choose(holds) == holds);
    CHECK(choose(Dim(holds ? 3 : 1) > 2) == holds);
    for (const DType dtype : {boolean, int32, int64, float32, float64})
      for (const Shape& shape : {Shape{}, Shape{1}, Shape{1, 1}})
        CHECK(choose(full(shape, holds ? -2 : 0).to(dtype)) == holds);
  }
  CHECK(choose(tensor(0.25)) == 1);
  CHECK_FAILS(ShapeError, choose(ones({2})), "cond", "predicate", "[2]", "one element");
  CHECK_FAILS(ShapeError, choose(ones({0})), "cond", "one element");
  CHECK_FAILS(DTypeError, choose(ones({}, complex128)), "cond", "complex128");
  CHECK_FAILS(Error, choose(Tensor()), "cond", "predicate");
}

TEST_CASE("a size condition is decided when the graph runs") {
  const Function f = OF_X(cond(x.shape()[0] % 2 == 0, OF_Z(z), OF_Z(-z), x) +
                          cond(x.shape()[0] > 3, OF_Z(10 * z), OF_Z(0 * z), x));
  const auto graph = traced_symbolically(f, ones({4}));
  CHECK(graph.graph().guards().empty());
  for (const int n : {2, 3, 4, 5}) CHECK(same(graph(ones({n})), f(ones({n}))));
}

TEST_CASE("cond's operands and results are trees, and other operands pass as they are") {
  using Pair = std::pair<Tensor, Tensors>;
  const auto swapped = [](const Pair& p, const std::string& word, const Tensor& z) {
    return Pair{p.second[0] * word.size(), {p.first + z}};
  };
  const auto kept = [](const Pair& p, const std::string&, const Tensor&) { return p; };
  const auto [first, second] = vmap([&](const Tensor& x) {
    return cond(x > 1, swapped, kept, Pair{x, {-x}}, std::string("abc"), tensor(0.5));
  })(tensor({1.0, 2.0}));
  CHECK(all_near({first, second[0]}, {tensor({1.0, -6.0}), tensor({-1.0, 2.5})}, 0));
}

TEST_CASE("branches must agree in tree, statics, shape and dtype") {
  const auto either = [](const auto& a, const auto& b) {
    return cond(
        tensor(true), [&] { return a; }, [&] { return b; });
  };
  const Tensor x = ones({2});
  using Tagged = std::pair<Tensor, int>;
  CHECK_FAILS(TransformError, either(Tensors{x}, Tensors{x, x}), "cond", "structure");
  CHECK_FAILS(TransformError, either(Tagged{x, 1}, Tagged{x, 2}), "cond", "must be a Tensor");
  CHECK_FAILS(ShapeError, either(Tensors{x, x}, Tensors{x, x[0]}), "cond", "at 1", "[2]", "[]");
  CHECK_FAILS(DTypeError, either(x, x.to(float32)), "cond", "float64", "float32");
  CHECK_FAILS(Error, either(x, Tensor()), "cond", "false branch");
  // A number takes the other branch's dtype.
  CHECK(same(either(Tensor(2), ones({}, float32)), full({}, 2, float32)));
  CHECK(same(either(ones({}, float32), Tensor(2.0)), ones({}, float32)));
}

TEST_CASE("a branch cannot read its operands, or write to what it captured") {
  Tensor total = zeros({2});
  const auto writes = [&](const Tensor& x) { return total += x; };
  CHECK_FAILS(TransformError, cond(tensor(false), writes, OF_X(x), ones({2})), "cond", "captured");
  CHECK_FAILS(TransformError, cond(tensor(true), OF_X(x * x.item()), OF_X(x), ones({})),
              "no value");
  // The error left no level behind.
  CHECK(same(cond(tensor(true), OF_X(-x), OF_X(x), ones({})), -1.0));
}

TEST_CASE("a branch that is not taken does not run") {
  const Tensor table = tensor({10.0, 20.0});
  const auto outside = [&] { return table[tensor(7)]; };
  const auto inside = [&] { return table[0]; };
  CHECK(same(cond(tensor(false), outside, inside), 10.0));
  CHECK(same(vmap(OF_X(cond(x, outside, inside)))(tensor({false, false})), full({2}, 10.0)));
  CHECK_FAILS(IndexError, cond(tensor(true), outside, inside), "7");
  CHECK(vmap(OF_X(cond(x, outside, inside)))(zeros({0})).shape() == Shape{0});
}

TEST_CASE("a lane meets no NaN, bad index, endless loop or user's error in the other branch") {
  const Tensor table = tensor({0.0, 0.0, 0.0, 0.0, 0.25});
  const auto strict =
      custom_function([](const Tensor& x) {
        if (x.item() <= 0) throw std::domain_error("not positive");
        return x / 4;
      })
          .opaque(OF_X(x))
          .with_jvp([](const Tensor&, const Tensor&, const Tensor& d) { return d / 4; });
  // Each has the slope 1/4 at 4.
  const std::vector<Function> dangers = {OF_X(sqrt(x)),
                                         OF_X(log(x)),
                                         OF_X(sum(cumsum(stack({log(x), 0 * x}), 0)) / 2),
                                         OF_X(dot(sqrt(stack({x, x})), full({2}, 0.5))),
                                         OF_X(x * table[(5 * x - 16).to(int64)]),
                                         OF_X(x / (16 / x.to(int64))),
                                         OF_X(x / floor_divide(16, x.to(int64))),
                                         OF_X(while_loop(OF_Z(z < 10), OF_Z(2 * z), x) / 16),
                                         checkpoint(OF_X(sqrt(x))),
                                         strict};
  for (const Function& danger : dangers) {
    INFO("danger ", &danger - dangers.data());
    const Function passed = OF_X(cond(x > 0, danger, OF_Z(-z), x));
    const Function captured = OF_X(cond(
        x <= 0, [&] { return -x; }, [&] { return danger(x); }));
    for (const Function& f : {passed, captured}) {
      CHECK(has_slopes_in_lanes(f, tensor({-1.0, 4.0, 0.0}), tensor({-1.0, 0.25, -1.0})));
      CHECK(has_slopes_in_lanes(f, tensor({-1.0, 0.0}), tensor({-1.0, -1.0})));
      const Tensor grid = tensor({{-1.0, 0.0}, {0.0, 4.0}});
      CHECK(near(gradient_of(OF_X(sum(vmap(Function(vmap(f)))(x))))(grid),
                 tensor({{-1.0, -1.0}, {-1.0, 0.25}})));
    }
  }
}

TEST_CASE("a weight that the lanes share gets nothing from a branch that they do not take") {
  const Tensor lanes = tensor({-1.0, 4.0, 0.0});
  for (const Function& root : {OF_X(sqrt(x)), OF_X(cumsum(sqrt(x), 0))}) {
    const Function f = [&](const Tensor& w) {
      return sum(vmap(OF_X(cond(
          x > 0, [&] { return root(w * x); }, [&] { return w; })))(lanes));
    };
    CHECK(has_derivative(f, tensor(1.0), tensor(3.0)));
    CHECK(has_second_derivative(f, tensor(1.0), tensor(-0.5)));
  }
}

TEST_CASE("masks pass into and out of cond, the loops and checkpoint") {
  using Wrap = std::function<Tensor(const Function&, const Tensor&)>;
  const auto once = [](const Function& f, const Tensor& x, const Tensor& steps,
                       LoopOptions options) {
    const auto step = [&](const Tensor& i, const Tensor& y) { return cond(i == 0, f, OF_Z(z), y); };
    return fori_loop(steps, step, x, options);
  };
  const std::vector<Wrap> wraps = {
      [](const Function& f, const Tensor& x) { return cond(sum(ones_like(x)) > 0, f, f, x); },
      [](const Function& f, const Tensor& x) { return checkpoint(f)(x); },
      [](const Function& f, const Tensor& x) { return aot_function(f)(x); },
      [](const Function& f, const Tensor& x) { return map(f, x); },
      [&](const Function& f, const Tensor& x) { return once(f, x, 3, {}); },
      [&](const Function& f, const Tensor& x) { return once(f, x, 5, {2}); },
      [&](const Function& f, const Tensor& x) { return once(f, x, sum(x > 1) + 2, {}); },
      [&](const Function& f, const Tensor& x) { return once(f, x, sum(x > 1) + 2, {2}); }};
  const Tensor at = tensor({-1.0, 0.0, 4.0});
  for (const Wrap& wrap : wraps) {
    INFO("wrap ", &wrap - wraps.data());
    for (const Function& f : {OF_X(sum(where(x > 0, wrap(OF_Z(sqrt(z)), x), 0.0))),
                              OF_X(sum(wrap(OF_Z(where(z > 0, z, 0.0)), sqrt(x))))}) {
      CHECK(has_derivative(f, at, tensor({0.0, 0.0, 0.25})));
      CHECK(has_second_derivative(f, at, diag(tensor({0.0, 0.0, -1.0 / 32}))));
    }
  }
}

}  // namespace
}  // namespace lamina::test
