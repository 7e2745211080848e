// Choosing the values that a forward pass stores, so that the backward pass can recompute the rest.
#pragma once

#include "programs/program.h"

namespace lamina::detail {

// The fewest bytes of values from which the `needed` ones follow without a `lost` one. A value is
// lost if it cannot be had again, unless it is stored. Of equal choices it takes the one that
// leaves the least to recompute. A `shunned` value is stored only as a last resort.
std::vector<ValueId> cheapest_to_store(const Program& program, const Flags& lost,
                                       const Flags& shunned, ValueIds needed);

}  // namespace lamina::detail
