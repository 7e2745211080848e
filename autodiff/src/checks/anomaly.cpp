#include "checks/anomaly.h"

#include <lamina/operators/elementwise.h>
#include <lamina/operators/reduce.h>
#include <lamina/scopes.h>

#include "levels/check.h"
#include "support/messages.h"

namespace lamina {

DetectAnomaly::DetectAnomaly() { ++detail::anomaly_scopes; }
DetectAnomaly::~DetectAnomaly() { --detail::anomaly_scopes; }

namespace detail {

constinit thread_local int anomaly_scopes = 0;

namespace {

void note_nan(Tensor& found, const Cotangent& derivative) {
  if (!derivative.value.defined()) return;
  const Tensor marks = isnan(derivative.value);
  found = found || any(derivative.mask.defined() ? marks && derivative.mask : marks);
}

}  // namespace

void AnomalyCheck::before(const Cotangent& derivative) { note_nan(had_nan_, derivative); }
void AnomalyCheck::after(const Cotangent& derivative) { note_nan(has_nan_, derivative); }

void AnomalyCheck::finish(const char* operator_name, const char* what) const {
  raise_if(has_nan_ && !had_nan_, [operator_name, what](const Shape&) {
    const Site site = here.site();
    const std::string line = source_lines({&site, 1})[0];
    fail_in<ValueError>(operator_name, "its derivative made a NaN ", what,
                        line.empty() ? "" : " at ", line,
                        ". Keep its input away from the singular point, or choose another value "
                        "there with where().");
  });
}

}  // namespace detail
}  // namespace lamina
