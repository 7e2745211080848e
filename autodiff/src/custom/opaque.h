// Running code that reads raw memory.
#pragma once

#include "levels/level.h"

namespace lamina::detail {

// While it lives, the derivative levels that are open now refuse reads. A rule that hands its
// tensors to raw code would otherwise give a silent zero for the next derivative.
class ReadGuard {
 public:
  explicit ReadGuard(bool is_needed);
  ReadGuard(const ReadGuard&) = delete;
  ReadGuard& operator=(const ReadGuard&) = delete;
  ~ReadGuard();

 private:
  std::vector<Level*> guarded_;
};

// The tensors in row-major memory, so that `data()` works.
Tensors in_row_major(Leaves tensors);

// Calls `function` on each index of dim 0, and stacks its outputs. For an empty batch, `like` is
// called on zeros to learn their types.
FlatTree loop_over_batch(Leaves inputs, FlatBody function, FlatBody like);

// Zeros with the types of one index of dim 0.
Tensors zero_lane(Leaves batched);

}  // namespace lamina::detail
