#include "checks/anomaly.h"

#include <lamina/operators/elementwise.h>
#include <lamina/operators/reduce.h>
#include <lamina/scopes.h>

#include "levels/level.h"
#include "support/messages.h"

namespace lamina {

DetectAnomaly::DetectAnomaly() { ++detail::anomaly_scopes; }
DetectAnomaly::~DetectAnomaly() { --detail::anomaly_scopes; }

namespace detail {

constinit thread_local int anomaly_scopes = 0;

bool has_nan(const Cotangent& derivative) {
  if (!derivative.value.defined()) return false;
  const Tensor found = derivative.mask.defined() ? isnan(derivative.value) && derivative.mask
                                                 : isnan(derivative.value);
  return any(innermost_value(found)).item<bool>();
}

void throw_anomaly(const char* operator_name, const char* what) {
  fail_in<ValueError>(
      operator_name, "its derivative made a NaN ", what,
      ". Keep its input away from the singular point, or choose another value there with where().");
}

}  // namespace detail
}  // namespace lamina
