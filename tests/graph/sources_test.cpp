// Where a node came from. This file is built with debug information.
#include "support/graphs.h"

namespace lamina::test {
namespace {

constexpr int root_line = __LINE__ + 4;
Tensor named_root(const Tensor& x) {
  const NameScope outer("encoder");
  const NameScope inner("root");
  return sqrt(x);
}

Tensor named_steps(const Tensor& x) {
  const NameScope scope("steps");
  const auto step = [](const Tensor&, const Tensor& y) { return named_root(y); };
  return fori_loop(2, step, x);
}

std::string at_line(int line) { return "sources_test.cpp:" + std::to_string(line); }

TEST_CASE("a node keeps its scope and its line through differentiation and batching") {
  const Function root = named_root;
  for (const Function& f : {root, slope_of(root), Function(vmap(gradient_of(root))),
                            Function(traced(vmap(slope_of(root)), ones({2})))}) {
    const Graph graph = traced(f, ones({2})).graph();
    CHECK(!nodes_named(graph, "sqrt").empty());
    for (const char* op : {"sqrt", "div", "mul"})
      for (const Node& node : nodes_named(graph, op)) {
        CHECK(node.source().starts_with("encoder/root at "));
        CHECK(mentions(node.source(), {at_line(root_line)}));
      }
  }
}

TEST_CASE("a body's nodes have the whole path, once") {
  const Function steps = named_steps;
  for (const Function& f : {steps, slope_of(steps), Function(vmap(gradient_of(steps)))}) {
    const Graph graph = traced(f, ones({2})).graph();
    CHECK(!nodes_named(graph, "sqrt").empty());
    for (const char* op : {"sqrt", "div", "mul"})
      for (const Node& node : nodes_named(graph, op)) {
        INFO(node.source());
        CHECK(node.source().starts_with("steps/encoder/root at "));
        CHECK(mentions(node.source(), {at_line(root_line)}));
      }
    for (const Node& node : nodes_named(graph, "fori_loop"))
      CHECK(mentions(node.source(), {"steps at ", at_line(root_line + 6)}));
  }
}

TEST_CASE("a scope ends with its block") {
  const Graph graph = traced(OF_X(sin(named_root(x))), ones({2})).graph();
  CHECK(mentions(graph.nodes().back().source(), {at_line(__LINE__ - 1)}));
  CHECK(!mentions(graph.nodes().back().source(), {"encoder"}));
}

TEST_CASE("DetectAnomaly reports the scope and the line, from inside bodies and graphs") {
  const Function root = named_root;
  const DetectAnomaly detect;
  for (const Function& f :
       {root, Function(named_steps), Function(checkpoint(root)), Function(aot_function(root)),
        Function(traced(named_steps, tensor(1.0))), OF_X(cond(x < 5, root, OF_Z(z), x)),
        OF_X(while_loop(OF_Z(z < 0 || z > 3), root, x, {2}))}) {
    const std::string line = at_line(root_line);
    CHECK_FAILS(ValueError, gradient_of(f)(tensor(-1.0)), "sqrt", "NaN", "encoder/root", line);
    CHECK_FAILS(ValueError, slope_of(f)(tensor(-1.0)), "sqrt", "NaN", "encoder/root", line);
    CHECK_FAILS(ValueError, vmap(gradient_of(f))(tensor({4.0, -1.0})), "sqrt", "encoder/root",
                line);
    CHECK(all(vmap(gradient_of(f))(tensor({4.0, 16.0})) > 0));
  }
}

TEST_CASE("DetectAnomaly ignores the lanes that do not take a branch or a step") {
  const DetectAnomaly detect;
  const Tensor points = tensor({-1.0, 4.0});
  CHECK(has_slopes_in_lanes(OF_X(cond(x > 0, named_root, OF_Z(-z), x)), points,
                            tensor({-1.0, 0.25})));
  CHECK(has_slopes_in_lanes(OF_X(while_loop(OF_Z(z > 3), named_root, x)), points,
                            tensor({1.0, 0.25})));
}

}  // namespace
}  // namespace lamina::test
