// The trace of a checkpoint's function, where nothing else is traced. If the function needs a
// value, the trace ends there, and the function goes on with values. So it is called only once.
#pragma once

#include "tracing/trace_level.h"

namespace lamina::detail {

class TentativeTrace final : public TraceLevel {
 public:
  // `values` is what the inputs become if it ends.
  explicit TentativeTrace(Tensors values);

  // Whether every visible trace is tentative.
  static bool is_possible();
  // Ends the innermost traces before that many Reals are made, if those are a function's state, and
  // would then be numbers. A graph of their operations would be larger than their tape.
  static void end_for_reals(std::int64_t count);

  const Tensors& inputs() const { return inputs_; }
  bool has_ended() const { return !is_trace(); }
  // For a function that has returned, if the trace has not ended.
  Closure finish_with(const char* caller, Tensors outputs);

  bool lets_work_wait() const override { return false; }
  Tensor process(const Call& call) override;
  Tensors process(const OperationPtr& operation, Tensors inputs) override;
  Tensor read(const Tensor& tensor) override;
  // What it has traced would now be recorded in the wrong place.
  void note_change_below() override { must_go_on_ = true; }

 private:
  void keep(const Tensor& tensor);
  bool can_end() const;
  void end();

  Tensors values_, inputs_;
  Tensors made_;  // those that may still be in use
  bool has_read_ = false, must_go_on_ = false;
  int operation_depth_ = VisibleLevels::operation_depth;
};

// Whether Reals that are made of these tensors are numbers: one derivative level at most sees them.
bool suit_numbers(Leaves tensors);

}  // namespace lamina::detail
