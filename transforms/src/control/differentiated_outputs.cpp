#include "control/differentiated_outputs.h"

#include <algorithm>

namespace lamina::detail {

bool holds_custom_rules(const GraphOperation& operation) {
  return std::ranges::any_of(operation.bodies(),
                             [](const ProgramPtr& body) { return holds_custom_rules(*body); });
}

bool holds_custom_rules(const Program& program) {
  return std::ranges::any_of(program.instructions(), [&](const Instruction& call) {
    if (!call.operation) return false;
    const Operation::Traits traits = program.operation(call)->traits();
    const GraphOperation* holder = as_graph_operation(program.operation(call));
    return (traits.has_derivatives && std::string_view(traits.name) == "custom_function") ||
           (holder && holds_custom_rules(*holder));
  });
}

Tensors run_differentiated(const Program& program, const WatchedValues& inputs) {
  return holds_custom_rules(program) ? values_of(record_vjp(runner(program), inputs).outputs)
                                     : run(program, values_of(inputs));
}

}  // namespace lamina::detail
