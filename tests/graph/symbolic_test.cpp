// Symbolic sizes: their arithmetic, and the guards that questions about them leave.
#include "support/graphs.h"

namespace lamina::test {
namespace {

using Texts = std::vector<std::string>;
using SizeFormula = Dim (*)(Dim, Dim);

Texts guards_of(const std::function<void(Dim, Dim)>& ask) {
  const Function f = [&](const Tensor& x) { return ask(x.shape()[0], x.shape()[1]), x; };
  return traced_symbolically(f, ones({4, 6})).graph().guards();
}

TEST_CASE("arithmetic on symbols equals arithmetic on integers, and needs no guard") {
  for (const SizeFormula formula : std::initializer_list<SizeFormula>{
           [](Dim a, Dim b) { return (a + b) * (a - b) + 7; },
           [](Dim a, Dim b) { return (a - 3 * b) / 2; },
           [](Dim a, Dim b) { return (2 * a * b + 4 * a + 3) / 2; },
           [](Dim a, Dim b) { return (a * b + a + 5) / (b + 1); },
           [](Dim a, Dim b) { return (a - b) / -3 + (b - 9) % 4 + a % -3; },
           [](Dim a, Dim b) { return (a + 1) / 2 / 3 * b - (-a) / (b + 2); },
           [](Dim a, Dim b) { return (6 * a + 3) / 4 % (b + 1); }}) {
    const auto graph =
        traced_symbolically(OF_X(tensor(0) + formula(x.shape()[0], x.shape()[1])), ones({4, 6}));
    CHECK(graph.graph().guards() == Texts{});
    for (const int a : {0, 1, 5, 12})
      for (const int b : {0, 1, 2, 7})
        CHECK(graph(ones({a, b})).item<std::int64_t>() == formula(a, b).value());
  }
}

TEST_CASE("expressions simplify, and print") {
  guards_of([](Dim a, Dim b) {
    CHECK(to_string(a + a + 1) == "2*s0 + 1");
    CHECK(to_string((a + b) - b) == "s0");
    CHECK(to_string((4 * a + 2) / 2) == "2*s0 + 1");
    CHECK(to_string(Shape{a * b, 3}) == "[s0*s1, 3]");
    CHECK(to_string(a > 1) == "s0 >= 2");
    CHECK(!((a + 1) * b - a * b - b).is_symbolic());
    CHECK_FAILS(ShapeError, a * INT64_MAX * 2, "too large");
  });
}

TEST_CASE("a question is a guard unless its answer follows from the guards so far") {
  CHECK(guards_of([](Dim a, Dim b) { CHECK(bool(a * b + 1 > 0)); }) == Texts{});
  CHECK(guards_of([](Dim a, Dim) { CHECK(bool(a > 2 && a > 1 && a != 0)); }) == Texts{"s0 >= 3"});
  CHECK(guards_of([](Dim a, Dim) { CHECK(!(a > 9)); }) == Texts{"s0 <= 9"});
  CHECK(guards_of([](Dim a, Dim) { CHECK(a.value() + (a * a).value() == 20); }) ==
        Texts{"s0 == 4"});
  CHECK(guards_of([](Dim a, Dim b) { CHECK(bool(a + 2 == b && b > a)); }).size() == 1);
}

TEST_CASE("a guard that fails says which, and what the sizes are") {
  const auto third = traced_symbolically(OF_X(x[2]), ones({4}));
  CHECK(same(third(counting({3})), 2.0));
  CHECK_FAILS(ShapeError, third(ones({2})), "guard s0 >= 3", "s0 is 2",
              "dimension 0 of argument 0");
  const auto product = make_graph(mm, {.mode = TraceMode::symbolic})(ones({2, 3}), ones({3, 4}));
  CHECK(same(product(ones({1, 5}), ones({5, 0})), ones({1, 0})));
  CHECK_FAILS(ShapeError, product(ones({2, 3}), ones({5, 4})), "guard", "s1 is 3", "s2 is 5",
              "dimension 0 of argument 1");
}

TEST_CASE("a symbolic graph serves sizes 0 and 1 if nothing asked about them") {
  const Function f = gradient_of(OF_X(sum(sin(x) * sum(x * x))));
  const auto graph = traced_symbolically(f, ones({4}));
  for (const int n : {0, 1, 7}) CHECK(near(graph(counting({n})), f(counting({n}))));
}

TEST_CASE("sizes may feed factories, loops and transforms") {
  const auto add_index = [](const Tensor& i, const Tensor& y) { return sin(y + i); };
  const auto step = [](const Tensor& c, const Tensor& x) { return std::pair{c * x, c + x}; };
  const auto scanned = OF_X(sum(scan(step, 1.0, x, {.checkpoints = 3}).second));
  const std::vector<Function> functions = {OF_X(x / x.shape()[0] + arange(x.shape()[0])),
                                           OF_X(mv(eye(x.shape()[0]), x)),
                                           OF_X(cat({x, zeros({2 * x.shape()[0] + 1})})),
                                           OF_X(x[slice(1, none)] - x[slice(none, -1)]),
                                           OF_X(fori_loop(x.shape()[0], add_index, x)),
                                           gradient_of(scanned),
                                           Function(hessian(scanned)),
                                           Function(jacrev(OF_X(cumsum(sin(x), 0)))),
                                           Function(vmap(OF_X(x * x)))};
  for (const Function& f : functions) {
    const auto graph = traced_symbolically(f, ones({5}));
    INFO("function ", &f - functions.data());
    for (const int n : {2, 3, 9, 10}) CHECK(near(graph(cos(counting({n}))), f(cos(counting({n})))));
  }
}

TEST_CASE("a graph that runs inside a symbolic trace hands its guards on") {
  const auto inner = traced_symbolically(OF_X(x[4]), ones({9}));
  const auto outer = traced_symbolically(OF_X(inner(cat({x, x}))), ones({4}));
  CHECK(same(outer(counting({3})), 1.0));
  CHECK_FAILS(ShapeError, outer(ones({2})), "guard", "s0 is 2");
}

TEST_CASE("a symbolic trace inside another may capture its tensors, and pins no size") {
  const auto outer = traced_symbolically(OF_X(traced_symbolically(OF_Z(z * x), x)(x)), ones({4}));
  CHECK(same(outer(counting({3})), square(counting({3}))));
}

TEST_CASE("a symbol means nothing outside its trace") {
  Dim escaped;
  guards_of([&](Dim a, Dim) { escaped = a; });
  CHECK_FAILS(TransformError, std::ignore = escaped.value(), "s0", "inside its trace");
  CHECK_FAILS(TransformError, zeros({escaped}), "s0", "inside its trace");
}

}  // namespace
}  // namespace lamina::test
