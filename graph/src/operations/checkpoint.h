// What a checkpoint is and computes. The transforms give it its rules.
#pragma once

#include "operations/graph_operation.h"
#include "programs/execution.h"
#include "programs/extraction.h"

namespace lamina::detail {

// A call whose backward pass runs its body again.
class Checkpoint : public GraphOperation {
 public:
  const Program& body() const { return *bodies()[0]; }

  Traits traits() const final { return {.name = "checkpoint", .effects = effects()}; }
  std::optional<Pruned> pruned(const Flags& wanted) const final {
    Program less = with_outputs(body(), wanted);
    Flags kept(less.inputs.size());
    mark_needed_inputs(less, kept);
    return Pruned{with_bodies({shared(with_inputs(std::move(less), kept))}), kept, wanted};
  }
  Tensors evaluate(Tensors inputs) const final { return owned(run(body(), std::move(inputs))); }

 protected:
  explicit Checkpoint(ProgramPtr body) : GraphOperation({std::move(body)}) {}
};

inline bool is_checkpoint(const GraphOperation& holder) {
  return dynamic_cast<const Checkpoint*>(&holder) != nullptr;
}

}  // namespace lamina::detail
