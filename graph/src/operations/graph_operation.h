// An operation whose work is in programs: a cond, a loop, a checkpoint, a compiled call.
#pragma once

#include <map>

#include "levels/degrees.h"
#include "programs/program.h"

namespace lamina::detail {

using NamedAttributes = std::map<std::string, std::vector<Dim>>;

// Note [closed bodies]. A body is closed: every tensor that it captured from another level is an
// operand, and each of its symbols is alone in an extent of some input. A symbol that no operand
// shows gets a size carrier, of shape [symbol, 0]. So an operation knows nothing of the graph
// around it.
Tensor size_carrier(Dim extent);

Degrees degrees_of(const Program& program, const Degrees& inputs);

class GraphOperation : public Operation, public HasDegrees {
 public:
  struct Pruned {
    OperationPtr operation;
    Flags inputs, outputs;  // those that it keeps
  };

  const std::vector<ProgramPtr>& bodies() const { return bodies_; }

  virtual NamedAttributes attributes() const { return {}; }
  // The types that its bodies get from operands of these.
  virtual Types body_types(Types operands) const { return operands; }
  // `run_time_size` makes a symbol for an extent that depends on values.
  virtual Types result_types(const Types& operands, FunctionRef<Dim()> /*run_time_size*/) const {
    return output_types(*bodies_[0], body_types(operands));
  }
  // The same operation on other bodies. They may take more operands, after the others.
  virtual OperationPtr with_bodies(std::vector<ProgramPtr> bodies) const = 0;
  // A cheaper operation that has at least the wanted outputs, if it can make one.
  virtual std::optional<Pruned> pruned(const Flags& /*wanted*/) const { return {}; }
  // Whether its one body may run in its place, under any transform.
  virtual bool is_plain_call() const { return false; }
  // This one is for a body that takes the operands as they are.
  Degrees degrees(const Degrees& inputs) const override;

 protected:
  explicit GraphOperation(std::vector<ProgramPtr> bodies) : bodies_(std::move(bodies)) {}

  Effects effects() const;

 private:
  std::vector<ProgramPtr> bodies_;
};

// Calls the operation with each body traced again, as `run_body` runs it on these operands' types.
Tensors call_rewritten(const GraphOperation& operation, const Tensors& operands,
                       FunctionRef<Tensors(const ProgramPtr&, Tensors)> run_body);

inline const GraphOperation* as_graph_operation(const OperationPtr& operation) {
  return dynamic_cast<const GraphOperation*>(operation.get());
}

}  // namespace lamina::detail
