// Puts independent regions of one form into a step, and the steps in order.
#pragma once

#include "reroll/steps.h"

namespace lamina::detail::scalars {

// It fills in the schedule. The steps' columns are consecutive.
std::vector<Step> batched(const Listing& listing, Regions regions, Approach approach,
                          Schedule& schedule);

}  // namespace lamina::detail::scalars
