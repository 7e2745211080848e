// Settles which regions share a form, once all of them are known.
#pragma once

#include "reroll/regions.h"

namespace lamina::detail::scalars {

// What a region's form does not say.
struct Setting {
  Index last_call;
  // A hash of the distances to its neighbours, which tells a vector's components apart.
  std::uint32_t variant;
};

// Before, a formula has an input for each operand from outside, and all sums have one form.
void refine_forms(Regions& regions, std::span<const Setting> settings);

}  // namespace lamina::detail::scalars
