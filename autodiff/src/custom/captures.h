// Finding the tensors of other levels that the user's code holds. See Note [stand-ins].
#pragma once

#include "levels/stand_ins.h"

namespace lamina::detail {

// What the code uses before it returns or throws. Nothing, unless a stage is visible.
Tensors captured_by(Leaves examples, FunctionRef<void(Leaves)> code);

// The captures of one operation, which are its last operands.
class Captures {
 public:
  // A function's captures show when it runs. A rule's must be known before then, if it may run
  // after a stage has ended. `by_function` is for code that makes the outputs.
  void expect(Leaves inputs, FunctionRef<void(Leaves)> rules, bool by_function = false);
  // Calls `make()` on the inputs and the captures, and again whenever that shows one more.
  Tensors call(FunctionRef<OperationPtr()> make, Leaves inputs);

  std::size_t size() const { return tensors_.size(); }
  Leaves all() const { return tensors_; }
  // These come first. The outputs depend on them.
  Leaves of_function() const { return all().first(function_count_); }

 private:
  // Whether it is news.
  bool add(const Tensor& tensor, bool by_function);

  Tensors tensors_;
  std::size_t function_count_ = 0;
};

}  // namespace lamina::detail
