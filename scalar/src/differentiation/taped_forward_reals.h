// Forward mode in many directions at once, as under jacfwd. A Real has room for one tangent only,
// so the work is recorded, and the tangents are found when a tensor is put together.
#pragma once

#include "batching/batch_level.h"
#include "differentiation/real_level.h"
#include "modes/forward_level.h"
#include "tape/directions.h"

namespace lamina::detail {

class TapedForwardReals final : public RealLevel {
 public:
  // `dual` is one that it can take.
  TapedForwardReals(ForwardLevel& level, Channel& channel, const Wrapper& dual)
      : RealLevel(level, channel, true), batched_(dual.tangent), tape_(first_id_) {}

  // Whether the tangent is a batch of plain tensors.
  static bool suits(const Level& level, const Wrapper& dual);

  bool can_take(const Wrapper& dual) const override;
  std::vector<RealParts> take_apart(const Tensor& tensor) override;
  RealParts sum(double value, RealParts x, RealParts y) override;

 private:
  std::int64_t finish() noexcept override { return tape_.end_leases(); }
  Tensor put_together(std::span<const RealParts> reals, Tensor values) override;

  const BatchLevel& batch() const;
  Slot slot_of(std::int64_t id) const {
    return id == 0 ? 0 : static_cast<Slot>((id & ~after_read_bit) - first_id_);
  }

  Tensor batched_;  // any tensor of the level whose lanes are the directions
  ScalarTape tape_;
  Directions directions_{tape_};
};

}  // namespace lamina::detail
