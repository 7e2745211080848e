// What DetectAnomaly turns on.
#pragma once

#include "levels/operation.h"

namespace lamina::detail {

// How many DetectAnomaly scopes are open on this thread.
extern constinit thread_local int anomaly_scopes;
inline bool detects_anomalies() { return anomaly_scopes > 0; }

// Whether there is a NaN inside the mask, in any of vmap's lanes.
bool has_nan(const Cotangent& derivative);
[[noreturn]] void throw_anomaly(const char* operator_name, const char* what);

}  // namespace lamina::detail
