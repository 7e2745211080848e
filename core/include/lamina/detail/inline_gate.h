// Real computes on a differentiated number inline, where no level sees it. A level that must see
// such work, as a trace must, closes the thread's gate, and Real then calls compiled code.
#pragma once

#include <cstdint>

namespace lamina::detail {

class InlineGate {
 public:
  static constexpr std::int64_t open_limit = INT64_MIN / 2, closed_limit = INT64_MIN;

  // A number, so that one comparison asks both whether the gate is open and whether a Real's
  // identifier is of the kind that folds.
  [[gnu::always_inline]] static std::int64_t limit() { return limit_; }
  [[gnu::always_inline]] static bool is_open() { return limit_ != closed_limit; }

  // The identifier of slot 0 of the tape that the thread may write on inline. Closing the gate
  // sets it to one that is far from any Real's, which saves each entry a test.
  [[gnu::always_inline]] static std::uint64_t tape_base() { return tape_base_; }
  static void admit_tape(std::uint64_t base) {
    if (is_open()) tape_base_ = base;
  }

  // These nest.
  static void close();
  static void reopen();

 private:
  static constinit thread_local std::int64_t limit_;
  static constinit thread_local std::uint64_t tape_base_;
};

}  // namespace lamina::detail
