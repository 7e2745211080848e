#include "operations/cond.h"

#include "programs/execution.h"
#include "programs/extraction.h"

namespace lamina::detail {

std::optional<GraphOperation::Pruned> Cond::pruned(const Flags& wanted) const {
  Program on_true = with_outputs(*bodies()[0], wanted),
          on_false = with_outputs(*bodies()[1], wanted);
  Flags kept(on_true.inputs.size());
  mark_needed_inputs(on_true, kept);
  mark_needed_inputs(on_false, kept);
  return Pruned{with_bodies({shared(with_inputs(std::move(on_true), kept)),
                             shared(with_inputs(std::move(on_false), kept))}),
                chained(Flags{true}, kept), wanted};
}

Tensors Cond::evaluate(Tensors inputs) const {
  const Program& taken = *bodies()[inputs[0] ? 0 : 1];
  inputs.erase(inputs.begin());
  return owned(run(taken, std::move(inputs)));
}

Degrees Cond::degrees(const Degrees& inputs) const {
  if (is_dependent(inputs[0])) return {Degree::nonlinear};
  Degrees either = degrees_of(*bodies()[0], sublist(inputs, 1));
  const Degrees other = degrees_of(*bodies()[1], sublist(inputs, 1));
  for (std::size_t i = 0; i < either.size(); ++i) either[i] = either[i] | other[i];
  return either;
}

}  // namespace lamina::detail
