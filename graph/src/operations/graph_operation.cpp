#include "operations/graph_operation.h"

#include <algorithm>

#include "primitives/calls.h"
#include "tracing/trace_level.h"

namespace lamina::detail {

Tensor size_carrier(Dim extent) { return prim::zeros({{extent, 0}, boolean, Device::cpu()}); }

Degrees degrees_of(const Program& program, const Degrees& inputs) {
  Degrees values(program.value_count());
  for (std::size_t i = 0; i < inputs.size(); ++i) values[program.inputs[i]] = inputs[i];
  const auto look_up = [&](ValueIds ids) {
    Degrees found;
    for (const ValueId id : ids)
      found.push_back(is_constant(id) ? degree_of_constant(program.constant(id)) : values[id]);
    return found;
  };
  for (const Instruction& call : program.instructions()) {
    const Degrees operands = look_up(program.operands(call));
    Types types;
    for (std::uint32_t i = 0; i < call.result_count; ++i)
      types.push_back(program.type(call.first_result + i));
    std::ranges::copy(call.operation ? degrees_of(*program.operation(call), operands, types)
                                     : Degrees{degree_of(call.primitive, program.attributes(call),
                                                         operands, types[0].dtype)},
                      values.begin() + call.first_result);
  }
  return look_up(program.outputs);
}

Degrees GraphOperation::degrees(const Degrees& inputs) const {
  return degrees_of(*bodies_[0], inputs);
}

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
