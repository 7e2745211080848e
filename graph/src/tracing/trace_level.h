// The trace's level, which records every call that reaches it. Small calls on constants are done at
// once, so that rules still see numbers as numbers.
#pragma once

#include <unordered_map>

#include "tracing/closure.h"
#include "tracing/rehearsal.h"

namespace lamina::detail {

// The reading of a tensor that depends on the trace's inputs.
struct NoValueError : TransformError {
  using TransformError::TransformError;
};

struct TraceSettings {
  // Otherwise every capture is a constant, and the symbols of an outer trace stay as they are.
  bool closes = true;
  bool computes_values = false;
  bool drops_dead_code = false;
};

class TraceLevel : public Level, public TracingStage {
 public:
  explicit TraceLevel(TraceSettings settings = {});

  // `value` is for a trace that computes values.
  Tensor add_input(const TensorType& type, Tensor value = {});
  Tensors add_inputs(const Types& types);
  // The type with a new symbol for each extent.
  TensorType generalised(TensorType type);
  void add_outputs(Leaves outputs);
  // Closes the level.
  Closure finish();

  // Whether any of this level's tensors is still alive, where no operation accounts for that.
  bool has_tensors() const { return !has_captives && !is_sole_owner(token_); }
  // The tensors that will be inputs, so far.
  Tensors captures() const;
  std::vector<SizeCondition> guards() const { return symbols_.guards(); }
  bool computes_values() const { return settings_.computes_values; }
  bool has_run_time_sizes() const { return has_run_time_sizes_; }

  bool lets_work_wait() const override { return !settings_.computes_values; }
  Tensor process(const Call& call) override;
  Tensors process(const OperationPtr& operation, Tensors inputs) override;
  Tensor read(const Tensor& tensor) override;
  void note_read(const char* reader, const Tensor& tensor) override;

 protected:
  const Program& program_so_far() const { return program_; }
  // `finish`, for a level that stays on the stack. It must be hidden or closed.
  Closure take_closure();
  Tensor traced(ValueId id, Tensor value) const;
  ValueId id_of(const Operand& operand);
  // Appends the operation as it is, with results of those types.
  Tensors record(OperationPtr operation, Leaves inputs, const Types& types);

 private:
  ValueId capture(const Tensor& tensor, bool is_temporary);
  ValueId add_constant(const Tensor& tensor);
  Program::Origin origin();
  Tensor folded(const Call& call, ValueIds operands, const TensorType& type) const;
  Tensor from_constants(ValueId wanted);
  void guard_value(const Tensor& tensor);
  void simplify_sizes(Program& program) const;

  TraceSettings settings_;
  Program program_;
  SymbolScope symbols_;
  bool has_run_time_sizes_ = false;
  SizeBindings computed_sizes_;
  const Tensor token_ = false;

  struct Capture {
    Tensor tensor;  // keeps its address from being reused
    ValueId id;
  };
  std::unordered_map<const TensorNode*, Capture> captures_;
  std::vector<const Capture*> lifted_;  // those that will be inputs
  std::array<std::unordered_map<std::uint64_t, ValueId>, 2 * dtype_count> numbers_;
  std::unordered_map<ValueId, Tensor> known_values_;

  const ScopePath first_scope_ = here.scope_path();
  ScopePath scope_, relative_scope_;
};

using TensorFunction = FunctionRef<Tensors(Tensors)>;

// Traces the library's own code, and drops what is dead.
Closure trace(const Types& inputs, TensorFunction function, bool closes = true);

}  // namespace lamina::detail
