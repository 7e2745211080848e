// Running a program through `bind`, so that every transform applies to it. Each value is freed
// after its last use, and donated to that use.
#pragma once

#include "programs/program.h"

namespace lamina::detail {

// One run, for a caller that handles some of the instructions itself.
class Execution {
 public:
  // It trusts the inputs to fit.
  Execution(const Program& program, Tensors inputs);

  void run(const Instruction& call);
  // Runs the instruction as `replacement(operands)`.
  void run_as(const Instruction& call, FunctionRef<Tensors(Tensors)> replacement);
  // The two halves of that.
  Tensors take_operands(const Instruction& call);
  void set_results(const Instruction& call, Tensors results);
  // The call's attributes, with this run's sizes.
  Attributes attributes(const Instruction& call) const;
  // Undefined before it is computed, and after its last use.
  const Tensor& value(ValueId id) const {
    return is_constant(id) ? program_.constant(id) : values_[id];
  }
  Tensors outputs() const;
  const SizeBindings& sizes() const { return sizes_; }

 private:
  void restore_provenance(const Instruction& call);

  const Program& program_;
  Tensors values_;
  SizeBindings sizes_;
  std::uint32_t scope_index_ = 0;
  ScopePath scope_;
  const ProvenanceScope provenance_{};
};

Tensors run(const Program& program, Tensors inputs);

// A program that was traced on tensors of its own may be run on borrowed ones, and return them.
Tensors owned(Tensors outputs);
Tensors zeros_of(const Types& types);

}  // namespace lamina::detail
