// Brings evenly spaced runs of memory into the second-level cache, a few lines at each turn, so
// that the loop which gives the turns never waits for them.
#pragma once

#include "cpu/math/vectors.h"

namespace lamina::detail::cpu {
namespace {  // see Note [Private copies]

class Lookahead {
 public:
  Lookahead() = default;
  // It will be done after so many turns.
  Lookahead(const void* first, std::int64_t runs, std::int64_t run_bytes, std::int64_t stride_bytes,
            std::int64_t turns)
      : run_(static_cast<const char*>(first)), runs_(runs), stride_(stride_bytes) {
    const bool is_aligned = (reinterpret_cast<std::intptr_t>(first) | stride_bytes) % line == 0;
    run_lines_ = (run_bytes + line - 1) / line + (is_aligned ? 0 : 1);
    lines_per_turn_ = (runs * run_lines_ + turns - 1) / turns;
  }

  bool is_done() const { return runs_ == 0; }

  [[gnu::always_inline]] void take_turn() {
    for (std::int64_t i = 0; i < lines_per_turn_ && !is_done(); ++i) {
      __builtin_prefetch(run_ + next_line_ * line, 0, 2);
      if (++next_line_ < run_lines_) continue;
      next_line_ = 0;
      run_ += stride_;
      --runs_;
    }
  }

 private:
  static constexpr std::int64_t line = cache_line;

  const char* run_ = nullptr;
  std::int64_t runs_ = 0, stride_ = 0, run_lines_ = 0, lines_per_turn_ = 0, next_line_ = 0;
};

}  // namespace
}  // namespace lamina::detail::cpu
