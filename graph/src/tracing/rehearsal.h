// What makes vmap's level and a trace's into stages.
#pragma once

#include "levels/stand_ins.h"

namespace lamina::detail {

// It rehearses in a trace of its own, which it throws away.
class TracingStage : public Stage {
 public:
  Tensors rehearse(Leaves examples, FunctionRef<void(Leaves)> code) const final;

 protected:
  ~TracingStage() = default;
};

}  // namespace lamina::detail
