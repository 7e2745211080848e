// What jit and aot_function differ in: who turns a program into something that runs.
#pragma once

#include "control/linearization.h"

namespace lamina::detail {

class Executable {
 public:
  virtual ~Executable() = default;
  // The inputs are plain, and fit the program. Many threads may call it at once.
  virtual Tensors run(Tensors inputs) const = 0;
};

enum class Pass : std::uint8_t { forward, backward };

class Toolchain {
 public:
  Toolchain(const char* caller, Saving stored, bool symbolic)
      : name(caller), saving(stored), is_dynamic(symbolic) {}
  virtual ~Toolchain() = default;

  virtual std::unique_ptr<const Executable> compile(const ProgramPtr& program, Pass pass) const = 0;

  const char* name;
  Saving saving;    // when a compiled call is differentiated from outside
  bool is_dynamic;  // it traces with symbolic sizes
};

using ToolchainPtr = std::shared_ptr<const Toolchain>;

}  // namespace lamina::detail
