// Sending calls and reads through the levels. See Note [levels].
#include <lamina/detail/inline_gate.h>

#include <algorithm>

#include "levels/level.h"
#include "levels/nesting.h"
#include "levels/stand_ins.h"
#include "random/generator.h"
#include "support/messages.h"

namespace lamina::detail {
namespace {

bool is_open(const Wrapper& wrapper) {
  return wrapper.level.slot->generation.load(std::memory_order_acquire) == wrapper.level.generation;
}

[[noreturn, gnu::cold]] void throw_captured(const Tensor& tensor, const std::string& message) {
  throw CaptureError(with_caller(here.operator_name, {message}), tensor);
}

Operand unwrap_closed_levels(Operand operand) {
  while (const Wrapper* wrapper = wrapper_of(*operand)) {
    if (const Tensor* stand_in = StandIns::find(*operand)) return *stand_in;
    if (is_open(*wrapper)) break;
    if (wrapper->kind == LevelKind::batch)
      throw_captured(
          *operand,
          "a tensor escaped from a vmap (or a Jacobian) that has ended. Return it from the mapped "
          "function instead of storing it outside.");
    if (wrapper->kind == LevelKind::trace)
      throw_captured(
          *operand,
          "a tensor escaped from a trace (make_graph, jit, cond or a loop) that has ended. Return "
          "it from the traced function instead of storing it outside.");
    operand = Operand(wrapper->value, operand.is_expendable());
  }
  return operand;
}

bool is_on_this_thread(const Wrapper& wrapper) {
  return wrapper.level.slot->thread.load(std::memory_order_relaxed) == &VisibleLevels::innermost;
}

// The wrapper's level is open, but not among the visible ones.
[[noreturn]] void throw_out_of_reach(const Tensor& tensor) {
  const Wrapper& wrapper = *wrapper_of(tensor);
  const char* transform = wrapper.kind == LevelKind::batch   ? "vmap"
                          : wrapper.kind == LevelKind::trace ? "a trace"
                                                             : "a derivative";
  if (!is_on_this_thread(wrapper))
    fail<TransformError>("a tensor belongs to ", transform,
                         " that is running on another thread. Do this work on that thread, or "
                         "start the transform inside the worker.");
  throw_captured(
      tensor,
      concat("a custom function or one of its rules captured a tensor that belongs to ", transform,
             ". Pass it as an argument. (Draw random numbers outside, and pass them too.)"));
}

template <class Inputs, class Get>
Level* taker_of(const Inputs& inputs, Get get) {
  for (Level* level = VisibleLevels::innermost; level; level = level->below()) {
    if (level->is_trace()) return level;
    for (const auto& input : inputs)
      if (level->own_wrapper(get(input))) return level;
  }
  for (const auto& input : inputs)
    if (wrapper_of(get(input))) throw_out_of_reach(get(input));
  return nullptr;
}

// An operation hides levels, and its code may have captured their Reals. See Note [stand-ins].
class RunningOperation {
 public:
  RunningOperation() {
    ++VisibleLevels::operation_depth;
    for (const Level* level = VisibleLevels::innermost; level && !closes_gate_;
         level = level->below())
      closes_gate_ = level->companion != nullptr;
    if (closes_gate_) InlineGate::close();
  }
  RunningOperation(const RunningOperation&) = delete;
  RunningOperation& operator=(const RunningOperation&) = delete;
  ~RunningOperation() {
    --VisibleLevels::operation_depth;
    if (closes_gate_) InlineGate::reopen();
  }

 private:
  bool closes_gate_ = false;
};

[[gnu::noinline]] Tensor bind_without_closed_levels(const Call& call) {
  Operands inputs;
  for (const Operand& input : call.inputs) inputs.push_back(unwrap_closed_levels(input));
  return bind(Call{call.primitive, inputs, call.attributes});
}

}  // namespace

Tensor bind(const Call& call) {
  bool wrapped = false;
  for (const Operand& input : call.inputs) {
    const Wrapper* wrapper = wrapper_of(*input);
    if (wrapper && (!is_open(*wrapper) || StandIns::find(*input)))
      return bind_without_closed_levels(call);
    wrapped = wrapped || wrapper;
  }
  Level* level =
      wrapped || VisibleLevels::trace_count > 0
          ? taker_of(call.inputs, [](const Operand& input) -> const Tensor& { return *input; })
          : nullptr;
  if (!level) return evaluate(call);
  const VisibleLevels hidden(level->below());
  return level->process(call);
}

Tensors call(const OperationPtr& operation, Tensors inputs) {
  require_room_to_nest(VisibleLevels::operation_depth);
  // Its code may hold Reals, whose levels will be busy or hidden.
  if (VisibleLevels::trace_count > 0)
    for (const Level* level = VisibleLevels::innermost; level; level = level->below())
      level->settle();
  const RunningOperation running;
  const TickRefund refund;
  const ProvenanceScope provenance;
  const Operation::Traits traits = operation->traits();
  provenance.set(traits.operator_name(), here.site(), here.scope);
  for (Tensor& input : inputs) input = without_closed_levels(input);
  Level* level = taker_of(inputs, std::identity());
  if (traits.is_collective()) level = VisibleLevels::innermost;  // see Note [collectives]
  if (level) {
    const VisibleLevels hidden(level->below());
    return level->process(operation, std::move(inputs));
  }
  // With every level hidden, a wrapped tensor that the operation captured is caught, not ignored.
  const VisibleLevels hidden(nullptr);
  Tensors outputs = operation->evaluate(std::move(inputs));
  for (Tensor& output : outputs) output = readable(output);
  return outputs;
}

Tensor Level::read(const Tensor& tensor) {
  if (read_refusal) fail<TransformError>(read_refusal);
  return unwrapped(tensor);
}

Tensors Level::look_through(const Operation& operation, Tensors inputs) {
  const VisibleLevels shown(this);
  Tensors outputs = operation.evaluate(std::move(inputs));
  for (Tensor& output : outputs) output = admit(output, operation.traits().name);
  return outputs;
}

bool is_tracing() {
  for (const Level* level = VisibleLevels::innermost; level; level = level->below())
    if (level->is_trace()) return true;
  return false;
}

Tensor without_closed_levels(const Tensor& tensor) {
  return tensor.defined() ? *unwrap_closed_levels(tensor) : tensor;
}

Tensor Level::admit(const Tensor& tensor, const char* caller) const {
  const OperatorScope scope(caller, nullptr);
  if (id_.slot->thread.load(std::memory_order_relaxed) != &VisibleLevels::innermost)
    fail<TransformError>(
        "this scope belongs to another thread. Use it on the thread that made it.");
  Tensor current = without_closed_levels(tensor);
  const Wrapper* wrapper = wrapper_of(current);
  if (!wrapper) return current;
  for (const Level* level = this; level; level = level->below_)
    if (level->own_wrapper(current)) return current;
  if (wrapper->is_derivative) return admit(wrapper->value, caller);
  for (const Level* level = VisibleLevels::innermost; level; level = level->below_)
    if (level->own_wrapper(current))
      fail<TransformError>(
          "a tensor belongs to a Tape, DualLevel or transform that was opened after this one and "
          "is still open. End that one first, take the tensor out of it, or open the two in the "
          "other order.");
  throw_out_of_reach(current);
}

Tensor readable(const Tensor& tensor, bool takes_numbers) {
  Tensor current = *unwrap_closed_levels(tensor);
  const Wrapper* wrapper = wrapper_of(current);
  if (!wrapper) return current;
  if (wrapper->is_derivative) return readable(wrapper->value, takes_numbers);
  for (Level* level = VisibleLevels::innermost; level; level = level->below()) {
    if (!level->own_wrapper(current)) {
      // A trace may be able to answer for a condition that it captures.
      if (!level->is_trace() || current.dtype() != boolean) continue;
      const VisibleLevels shown(level);
      current = bind(Primitive::detach, {current});
    }
    const VisibleLevels hidden(level->below());
    const Tensor below = level->read(current);
    if (takes_numbers && is_inexact(current.dtype())) level->note_read(here.operator_name, current);
    return readable(below, takes_numbers);
  }
  throw_out_of_reach(current);
}

const Tensor& innermost_value(const Tensor& tensor) {
  const Wrapper* wrapper = tensor.defined() ? wrapper_of(tensor) : nullptr;
  return wrapper ? innermost_value(wrapper->value) : tensor;
}

bool is_differentiated(const Tensor& tensor) {
  const Wrapper* wrapper = wrapper_of(tensor);
  if (!wrapper) return false;
  if (wrapper->kind == LevelKind::trace) return true;
  return (wrapper->kind <= LevelKind::forward && !wrapper->is_derivative && is_open(*wrapper)) ||
         is_differentiated(wrapper->value);
}

}  // namespace lamina::detail
