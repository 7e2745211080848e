// A quicker way to lift a function of Reals, which a layer above provides.
#pragma once

#include <lamina/lift_branches.h>

#include "levels/level.h"

namespace lamina::detail {

class PathMerger : public LevelCompanion {
 public:
  // Runs the paths and finishes the call, or else returns false.
  virtual bool merge(const LiftedCall& call) = 0;
};

}  // namespace lamina::detail
