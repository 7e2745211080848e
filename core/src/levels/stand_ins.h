// Note [stand-ins]. A custom function or a rule may hold a tensor of a level that is hidden, or has
// ended, by the time that it runs. Its operation takes that tensor as one more operand, and while
// the user's code runs, what has become of the operand stands in for the tensor.
#pragma once

#include <lamina/errors.h>

#include "levels/level.h"

namespace lamina::detail {

// The use of such a tensor, when nothing stands in for it.
struct CaptureError : TransformError {
  CaptureError(const std::string& message, Tensor used)
      : TransformError(message), tensor(std::move(used)) {}

  Tensor tensor;
  bool is_by_rule = false;  // so no output depends on it
};

// A level whose tensors may be gone before a rule runs, which is vmap or a trace.
class Stage {
 public:
  // Runs the code on tensors that have the examples' types and no values, and lists the other
  // levels' tensors that it uses.
  virtual Tensors rehearse(Leaves examples, FunctionRef<void(Leaves)> code) const = 0;

  // Whether an operation may hold some of its tensors, which have then not escaped.
  bool has_captives = false;

 protected:
  ~Stage() = default;
};

// While it lives, and the levels that are visible now stay so, each value stands in for its
// captured tensor.
class StandIns {
 public:
  StandIns(Leaves captured, Leaves values);
  StandIns(const StandIns&) = delete;
  StandIns& operator=(const StandIns&) = delete;
  ~StandIns() { innermost_ = outer_; }

  // Null if nothing stands in for it.
  static const Tensor* find(const Tensor& tensor) { return innermost_ ? search(tensor) : nullptr; }
  // The tensors that something stands in for.
  static Tensors replaced();

 private:
  static const Tensor* search(const Tensor& tensor);
  bool applies() const;

  static constinit thread_local const StandIns* innermost_;
  const StandIns* outer_ = innermost_;
  const Level* top_ = VisibleLevels::innermost;
  Leaves captured_;
  Tensors values_;
};

}  // namespace lamina::detail
