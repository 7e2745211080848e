// Dual numbers: all have one identifier, and each one's weight is its tangent.
#pragma once

#include "differentiation/real_level.h"
#include "modes/forward_level.h"

namespace lamina::detail {

class ForwardReals final : public RealLevel {
 public:
  ForwardReals(ForwardLevel& level, Channel& channel) : RealLevel(level, channel, true) {}

  std::vector<RealParts> take_apart(const Tensor& tensor) override;
  RealParts sum(double value, RealParts x, RealParts y) override;

 private:
  std::int64_t finish() noexcept override { return 1; }
  Tensor put_together(std::span<const RealParts> reals, Tensor values) override;
};

}  // namespace lamina::detail
