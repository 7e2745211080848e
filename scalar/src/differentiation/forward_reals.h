// Dual numbers: all have one identifier, and each one's weight is its tangent.
#pragma once

#include "differentiation/real_level.h"
#include "modes/forward_level.h"

namespace lamina::detail {

class ForwardReals final : public RealLevel {
 public:
  ForwardReals(ForwardLevel& level, Channel& channel) : RealLevel(level, channel, true) {}

  // Whether the tangent is plain.
  static bool suits(const Wrapper& dual) {
    return is_plain_on_cpu(dual.tangent) && (!dual.mask.defined() || is_plain_on_cpu(dual.mask));
  }

  bool can_take(const Wrapper& dual) const override { return suits(dual); }
  std::vector<RealParts> take_apart(const Tensor& tensor) override;
  RealParts sum(double value, RealParts x, RealParts y) override;

 private:
  std::int64_t finish() noexcept override { return 1; }
  Tensor put_together(std::span<const RealParts> reals, Tensor values) override;
};

}  // namespace lamina::detail
