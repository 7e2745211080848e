// A trace that notes a transform, and applies it only later. See Note [outlines].
#pragma once

#include <lamina/detail/derivative_calls.h>

#include "checks/anomaly.h"
#include "levels/level.h"

namespace lamina::detail {

// Each call stands for the transform of its name.
class Deferral {
 public:
  virtual FlatGradient grad(const char* caller, const Arguments& primals, FlatBody body) = 0;
  virtual FlatJvp jvp(const char* caller, const Arguments& primals, const FlatTree& tangents,
                      FlatBody body) = 0;
  // These have no chunks.
  virtual FlatTree jacrev(const Arguments& primals, FlatBody body) = 0;
  virtual FlatTree jacfwd(const Arguments& primals, FlatBody body) = 0;
  // Maps dim 0 of each batch to dim 0 of each output. The body must not draw.
  virtual FlatTree vmap(Leaves batches, FlatBody body) = 0;

  // Null unless the innermost level is one.
  static Deferral* innermost() {
    Level* level = VisibleLevels::innermost;
    return level && level->is_trace() && !detects_anomalies() ? dynamic_cast<Deferral*>(level)
                                                              : nullptr;
  }

 protected:
  ~Deferral() = default;
};

}  // namespace lamina::detail
