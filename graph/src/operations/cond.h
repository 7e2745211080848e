// What a cond is and computes. The transforms give it its rules.
#pragma once

#include "operations/graph_operation.h"

namespace lamina::detail {

// Its operands are a 0-d boolean, and then the inputs of both branches. The first is for true.
class Cond : public GraphOperation {
 public:
  Traits traits() const final { return {.name = "cond", .effects = effects()}; }
  Types body_types(Types operands) const final { return sublist(operands, 1); }
  std::optional<Pruned> pruned(const Flags& wanted) const final;
  Degrees degrees(const Degrees& inputs) const final;
  Tensors evaluate(Tensors inputs) const final;

 protected:
  using GraphOperation::GraphOperation;
};

}  // namespace lamina::detail
