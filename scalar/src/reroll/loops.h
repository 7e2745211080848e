// Folds steps that repeat into loops, so that the graph follows the code's text and not the length
// of its run.
#pragma once

#include "reroll/steps.h"

namespace lamina::detail::scalars {

// The steps' columns must be consecutive. `results` are the places that are read afterwards.
Block with_loops(const Listing& listing, Schedule& schedule, std::span<const Step> steps,
                 PlaceSpan results);

}  // namespace lamina::detail::scalars
