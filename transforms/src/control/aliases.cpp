#include "control/aliases.h"

#include <algorithm>
#include <unordered_set>

#include "operations/indexing.h"
#include "primitives/calls.h"

namespace lamina::detail {

bool has_long_twins(Leaves operands) {
  std::unordered_set<const TensorNode*> seen;
  return std::ranges::any_of(operands, [&](const Tensor& each) {
    return wrapper_of(each) && is_long(type_of(each)) && !seen.insert(&node_of(each)).second;
  });
}

std::optional<std::size_t> long_input_at(const Program& program, std::size_t output) {
  const ValueId id = program.outputs[output];
  if (!is_long(program.type(id))) return {};
  const auto input = std::ranges::find(program.inputs, id);
  if (input == program.inputs.end()) return {};
  return input - program.inputs.begin();
}

Tensors call_past(const OperationPtr& operation, const std::vector<ProgramPtr>& bodies,
                  Tensors operands) {
  const Program& first = *bodies[0];
  Tensors unchanged(first.outputs.size());
  for (std::size_t i = 0; i < unchanged.size(); ++i) {
    const std::optional<std::size_t> input = long_input_at(first, i);
    if (input && long_input_at(*bodies.back(), i) == input)
      unchanged[i] = prim::own(operands[operands.size() - first.inputs.size() + *input]);
  }
  Tensors results = call(operation, std::move(operands));
  for (std::size_t i = 0; i < results.size(); ++i)
    if (unchanged[i].defined()) results[i] = std::move(unchanged[i]);
  return results;
}

}  // namespace lamina::detail
