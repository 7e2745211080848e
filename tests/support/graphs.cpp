#include "support/graphs.h"

namespace lamina::test {

Traced<Tensor, Tensor> traced(const Function& f, const Tensor& example, TraceOptions options) {
  return make_graph(f, std::move(options))(example);
}

Traced<Tensor, Tensor> traced_symbolically(const Function& f, const Tensor& example) {
  return traced(f, example, {.mode = TraceMode::symbolic});
}

std::vector<Node> nodes_named(const Graph& graph, std::string_view op) {
  std::vector<Node> found;
  for (const Node& node : graph.nodes()) {
    if (node.op() == op) found.push_back(node);
    for (const Graph& body : node.subgraphs())
      for (const Node& inner : nodes_named(body, op)) found.push_back(inner);
  }
  return found;
}

Verdict has_slopes_in_lanes(const Function& f, const Tensor& points, const Tensor& expected) {
  const auto mapped = [](const Function& each) -> Function { return vmap(each); };
  const Function total = OF_X(sum(mapped(f)(x)));
  Tensors one_by_one;
  for (const Tensor& point : unbind(points)) one_by_one.push_back(gradient_of(f)(point));
  const Tensors slopes = {stack(one_by_one),
                          mapped(gradient_of(f))(points),
                          gradient_of(total)(points),
                          mapped(slope_of(f))(points),
                          slope_of(mapped(f))(points),
                          mapped(traced(gradient_of(f), points[0]))(points),
                          gradient_of(traced_symbolically(total, cat({points, points})))(points)};
  return all_near(slopes, Tensors(slopes.size(), expected));
}

}  // namespace lamina::test
