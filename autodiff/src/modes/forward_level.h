// Forward mode: each of this level's tensors carries its tangent.
#pragma once

#include "checks/boundary.h"
#include "rules/rule.h"

namespace lamina::detail {

class ForwardLevel final : public Level {
 public:
  ForwardLevel() : Level(LevelKind::forward) {}

  // The two must be of one type, and both admitted.
  Tensor make_dual(Tensor value, Tangent tangent, Risk risk = Risk::none) const;
  // The same for the user's trees, which it checks.
  Tensors make_duals(const char* caller, const FlatTree& primals, const FlatTree& tangents,
                     LeafName name) const;
  // Zeros for a tensor that is not this level's.
  Tensor tangent_of(const Tensor& tensor) const;
  // Unwraps admitted tensors, and returns their tangents as the user gets them.
  Tensors strip_tangents(Tensors& duals) const;
  // Tangents that are handed out while the level stays open. See Note [a scope's own derivatives].
  Tensors marked(Tensors tangents) const;

  // To this level's tensors and back, for those that have a tangent.
  Tensors enter(const DualValues& parts) const;
  DualValues leave(Leaves duals) const;

  bool lets_work_wait() const override { return true; }
  Tensor process(const Call& call) override;
  Tensors process(const OperationPtr& operation, Tensors inputs) override;

 private:
  // A tensor of this level with no tangent, since it depends on one that was handed out.
  Tensor make_unknown(Tensor value, bool is_derivative) const;
};

}  // namespace lamina::detail
