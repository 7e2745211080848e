#include "control/tentative_trace.h"

#include <algorithm>

#include "control/checkpoint.h"
#include "support/messages.h"
#include "tracing/user_function.h"

namespace lamina::detail {

bool suit_numbers(Leaves tensors) {
  return std::ranges::all_of(tensors, [](const Tensor& tensor) {
    const Wrapper* wrapper = wrapper_of(tensor);
    // A traced one is of a tentative trace around this one.
    return !wrapper || wrapper->kind == LevelKind::trace ||
           (wrapper->kind <= LevelKind::forward && !wrapper_of(wrapper->value));
  });
}

TentativeTrace::TentativeTrace(Tensors values)
    : values_(std::move(values)), inputs_(add_inputs(types_of(values_))) {}

bool TentativeTrace::is_possible() {
  for (const Level* level = VisibleLevels::innermost; level; level = level->below())
    if (level->is_trace() && !dynamic_cast<const TentativeTrace*>(level)) return false;
  return true;
}

void TentativeTrace::end_for_reals(std::int64_t count) {
  if (VisibleLevels::trace_count == 0) return;
  for (Level* level = VisibleLevels::innermost; auto* trace = dynamic_cast<TentativeTrace*>(level);
       level = level->below()) {
    if (trace->has_ended()) continue;
    // A few Reals may be the parameters of code on large tensors.
    const auto is_larger = [&](const Tensor& value) { return value.numel() / 4 > count; };
    if (count < 8 || std::ranges::any_of(trace->values_, is_larger)) return;
    if (!suit_numbers(trace->values_) || !trace->can_end()) return;
    trace->end();
  }
}

Closure TentativeTrace::finish_with(const char* caller, Tensors outputs) {
  add_outputs(outputs);
  for (Tensors* list : {&outputs, &inputs_, &made_}) list->clear();
  return finish_body(caller, *this);
}

void TentativeTrace::keep(const Tensor& tensor) {
  if (made_.size() == made_.capacity()) {
    std::erase_if(made_, is_sole_owner);
    made_.reserve(2 * made_.size());
  }
  made_.push_back(tensor);
}

Tensor TentativeTrace::process(const Call& call) {
  Tensor result = TraceLevel::process(call);
  keep(result);
  return result;
}

Tensors TentativeTrace::process(const OperationPtr& operation, Tensors inputs) {
  if (operation->traits().is_collective()) {
    // Processes may read at different places, and would then repeat different exchanges.
    if (has_read_)
      fail_in<TransformError>("checkpoint",
                              "its function cannot both read values and exchange them with other "
                              "processes. Make the exchange outside it.");
    if (has_ended()) return call(operation, std::move(inputs));
    must_go_on_ = true;
  }
  Tensors results = TraceLevel::process(operation, std::move(inputs));
  for (const Tensor& result : results) keep(result);
  return results;
}

Tensor TentativeTrace::read(const Tensor& tensor) {
  try {
    return TraceLevel::read(tensor);
  } catch (const TransformError&) {
    if (!can_end()) throw;
  }
  end();
  has_read_ = true;
  return tensor;
}

// An operation that is running may be half recorded.
bool TentativeTrace::can_end() const {
  return operation_depth_ == VisibleLevels::operation_depth && !has_run_time_sizes() &&
         !must_go_on_;
}

// What has been traced is a checkpoint, whose outputs are the tensors that are still in use.
void TentativeTrace::end() {
  const VisibleLevels hidden(below());
  std::erase_if(made_, is_sole_owner);
  add_outputs(made_);
  Closure so_far = take_closure();
  stop_tracing();
  const auto settle = [](Tensors traced, const Tensors& values) {
    for (std::size_t i = 0; i < traced.size(); ++i) {
      Wrapper& wrapper = mutable_wrapper(traced[i]);
      wrapper.kind = LevelKind::reverse;  // so that, having ended, it acts as its value
      wrapper.value = values[i];
      wrapper.borrowed = node_of(values[i]).borrowed;
    }
  };
  settle(inputs_, values_);
  if (!so_far.program.instructions().empty() || !made_.empty())
    settle(std::move(made_), call_checkpoint(values_, std::move(so_far)));
}

}  // namespace lamina::detail
