#include "tracing/graph_operation.h"

#include "primitives/calls.h"
#include "tracing/trace_level.h"

namespace lamina::detail {

Tensor blank(Dim extent) { return prim::zeros({{extent, 0}, boolean, Device::cpu()}); }

Effects GraphOperation::effects() const {
  Effects most = Effects::none;
  for (const ProgramPtr& body : bodies_) most = std::max(most, body->effects());
  return most;
}

Tensors call_rewritten(const GraphOperation& operation, const Tensors& operands,
                       FunctionRef<Tensors(const ProgramPtr&, Tensors)> run_body) {
  const Types types = operation.body_types(types_of(operands));
  std::vector<Closure> closures;
  for (const ProgramPtr& body : operation.bodies())
    closures.push_back(
        trace(types, [&](Tensors inputs) { return run_body(body, std::move(inputs)); }));
  auto [bodies, captures] = with_common_captures(std::move(closures));
  return call(operation.with_bodies(std::move(bodies)), chained(operands, captures));
}

}  // namespace lamina::detail
