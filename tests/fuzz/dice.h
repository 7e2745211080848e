#pragma once

#include "support/sampler.h"

namespace lamina::test::fuzz {

// Compilers evaluate a call's arguments in different orders, so no call may have two that use one.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : sampler_(seed) {}

  int below(std::int64_t count) { return static_cast<int>(sampler_.integer(0, count)); }
  bool one_in(int count) { return below(count) == 0; }
  int one_of(std::initializer_list<int> options) {
    return options.begin()[below(std::ssize(options))];
  }
  template <class T>
  const T& pick(const std::vector<T>& options) {
    return options[below(std::ssize(options))];
  }

 private:
  Sampler sampler_;
};

}  // namespace lamina::test::fuzz
