// A program that has been made ready to run, by jit or by a user's compiler.
#pragma once

#include "levels/operation.h"

namespace lamina::detail {

class Executable {
 public:
  virtual ~Executable() = default;
  // The inputs are plain, and fit the program. Many threads may call it at once.
  virtual Tensors run(Tensors inputs) const = 0;
};

}  // namespace lamina::detail
