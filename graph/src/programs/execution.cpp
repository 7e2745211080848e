#include "programs/execution.h"

#include "primitives/calls.h"
#include "programs/replacements.h"

namespace lamina::detail {

Execution::Execution(const Program& program, Tensors inputs)
    : program_(program), values_(program.value_count()) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const ValueId id = program.inputs[i];
    if (program.is_symbolic()) sizes_.match(program.type(id).shape, shape_of(inputs[i]));
    if (program.is_read(id)) values_[id] = std::move(inputs[i]);
  }
}

void Execution::restore_provenance(const Instruction& call) {
  const Provenance& outer = provenance_.outer();
  if (call.scope != 0 && std::exchange(scope_index_, call.scope) != call.scope)
    scope_ = joined_paths(outer.scope_path(), program_.origin(call).scope);
  provenance_.set(call.operator_name, call.site ? call.site : outer.site(),
                  call.scope != 0 ? &scope_ : outer.scope);
}

Attributes Execution::attributes(const Instruction& call) const {
  Attributes bound;
  for (const Dim attribute : program_.attributes(call)) bound.push_back(sizes_(attribute));
  return bound;
}

void Execution::run(const Instruction& call) {
  if (call.operation)
    return run_as(call, [&](Tensors inputs) {
      return detail::call(ReplacementScope::current(program_.operation(call)), std::move(inputs));
    });
  restore_provenance(call);
  const ValueIds ids = program_.operands(call);
  const AfterUse* after_uses = program_.after_uses(call);
  Operands operands;
  for (std::size_t i = 0; i < ids.size(); ++i)
    operands.emplace_back(value(ids[i]), after_uses[i] == AfterUse::donated);
  Tensor result = program_.is_symbolic()
                      ? bind(Call{call.primitive, operands, attributes(call)})
                      : bind(Call{call.primitive, operands, program_.attributes(call)});
  for (std::size_t i = 0; i < ids.size(); ++i)
    if (after_uses[i] != AfterUse::kept) values_[ids[i]] = Tensor();
  if (program_.is_read(call.first_result)) values_[call.first_result] = std::move(result);
}

void Execution::run_as(const Instruction& call, FunctionRef<Tensors(Tensors)> replacement) {
  set_results(call, replacement(take_operands(call)));
}

Tensors Execution::take_operands(const Instruction& call) {
  restore_provenance(call);
  const ValueIds ids = program_.operands(call);
  Tensors inputs;
  inputs.reserve(ids.size());
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (program_.after_uses(call)[i] == AfterUse::kept) inputs.push_back(value(ids[i]));
    else inputs.push_back(std::move(values_[ids[i]]));
  }
  return inputs;
}

void Execution::set_results(const Instruction& call, Tensors results) {
  for (std::uint32_t i = 0; i < call.result_count; ++i) {
    const ValueId id = call.first_result + i;
    if (program_.is_symbolic()) sizes_.match(program_.type(id).shape, shape_of(results[i]));
    if (program_.is_read(id)) values_[id] = std::move(results[i]);
  }
}

Tensors Execution::outputs() const {
  Tensors results;
  results.reserve(program_.outputs.size());
  for (const ValueId id : program_.outputs) results.push_back(value(id));
  return results;
}

Tensors run(const Program& program, Tensors inputs) {
  Execution execution(program, std::move(inputs));
  for (const Instruction& call : program.instructions()) execution.run(call);
  return execution.outputs();
}

Tensors owned(Tensors outputs) {
  for (Tensor& output : outputs) output = prim::own(output);
  return outputs;
}

Tensors zeros_of(const Types& types) {
  Tensors zeros;
  for (const TensorType& type : types) zeros.push_back(prim::zeros(type));
  return zeros;
}

}  // namespace lamina::detail
