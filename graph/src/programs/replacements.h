// Note [replacements]. The user's functions cannot be compared, and each trace makes new copies of
// them, which may hold new values. Code that was compiled for one trace serves another like it, if
// it calls the new trace's opaque functions in place of its own.
#pragma once

#include "levels/operation.h"

namespace lamina::detail {

struct Replacement {
  const Operation* old;
  OperationPtr now;
};

// They apply to the programs that this thread runs while it lives.
class ReplacementScope {
 public:
  explicit ReplacementScope(std::span<const Replacement> replacements)
      : outer_(std::exchange(active, replacements)) {}
  ReplacementScope(const ReplacementScope&) = delete;
  ReplacementScope& operator=(const ReplacementScope&) = delete;
  ~ReplacementScope() { active = outer_; }

  static const OperationPtr& current(const OperationPtr& operation) {
    for (const Replacement& each : active)
      if (each.old == operation.get()) return each.now;
    return operation;
  }

 private:
  static inline constinit thread_local std::span<const Replacement> active;
  std::span<const Replacement> outer_;
};

}  // namespace lamina::detail
