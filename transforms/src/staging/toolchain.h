// What jit and aot_function differ in: who turns a program into something that runs.
#pragma once

#include "control/linearization.h"
#include "programs/executable.h"
#include "programs/replacements.h"
#include "support/locks.h"

namespace lamina::detail {

enum class Pass : std::uint8_t { forward, backward };

// Each cache of compiled programs keeps this many, and drops the one that it used least recently.
inline constexpr std::size_t most_cached_programs = 64;

class Toolchain {
 public:
  struct Built {
    std::shared_ptr<const Executable> executable;
    std::vector<Replacement> replacements;
  };

  Toolchain(const char* caller, Saving stored, bool symbolic)
      : name(caller), saving(stored), is_dynamic(symbolic) {}
  virtual ~Toolchain() = default;

  // Programs that differ only in their copies of the user's functions share one compilation. See
  // Note [replacements].
  Built build(const ProgramPtr& program, Pass pass) const;

  const char* name;
  Saving saving;    // when a compiled call is differentiated from outside
  bool is_dynamic;  // it traces with symbolic sizes

 private:
  struct Kept {
    ProgramPtr program;
    Pass pass;
    std::shared_ptr<const Executable> executable;
  };

  virtual std::unique_ptr<const Executable> compile(const ProgramPtr& program, Pass pass) const = 0;

  mutable SlowMutex lock_;
  mutable std::vector<Kept> kept_;  // the latest used first
};

using ToolchainPtr = std::shared_ptr<const Toolchain>;

}  // namespace lamina::detail
