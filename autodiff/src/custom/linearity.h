// Transposing the user's code. A tape gives the slope at zero, which is the transpose only if the
// code is linear, so a level above the tape follows each value's degree.
#pragma once

#include <lamina/errors.h>

#include "levels/operation.h"

namespace lamina::detail {

struct NotLinear : TransformError {
  using TransformError::TransformError;
};

// What is being transposed.
enum class Code : std::uint8_t {
  jvp_rule,
  vjp_rule,
  function,  // one that a rule applies to its derivative
  variation  // that function's jvp in its other arguments, which has no offset if it has none
};

// `transposed`, but it throws NotLinear unless each output that has a seed is linear. A constant
// term is a TransformError when its value is known, which in a graph is when that runs.
Cotangents transposed_if_linear(Code code, FunctionRef<Tensors(Leaves)> map, Leaves domain,
                                const Cotangents& seeds);

// Says, while it lives, whether a backward pass is that of such a transposition. What that pulls
// was applied to a derivative.
class Transposing {
 public:
  explicit Transposing(bool is_on) : previous_(std::exchange(is_on_, is_on)) {}
  Transposing(const Transposing&) = delete;
  Transposing& operator=(const Transposing&) = delete;
  ~Transposing() { is_on_ = previous_; }

  static bool is_on() { return is_on_; }

 private:
  static constinit thread_local bool is_on_;
  bool previous_;
};

}  // namespace lamina::detail
