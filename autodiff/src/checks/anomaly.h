// What DetectAnomaly turns on.
#pragma once

#include "levels/operation.h"

namespace lamina::detail {

// How many DetectAnomaly scopes are open on this thread.
extern constinit thread_local int anomaly_scopes;
inline bool detects_anomalies() { return anomaly_scopes > 0; }

// Compares the derivatives that go into one rule with those that come out. A NaN outside a mask
// does not count, and neither does an undefined value.
class AnomalyCheck {
 public:
  void before(const Cotangent& derivative);
  void after(const Cotangent& derivative);
  // Throws if the rule made a NaN. In a trace, the graph does when it runs.
  void finish(const char* operator_name, const char* what) const;

 private:
  Tensor had_nan_ = false, has_nan_ = false;
};

}  // namespace lamina::detail
