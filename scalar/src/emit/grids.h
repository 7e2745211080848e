// Finds the nest of loops that a step's lanes came from, by where their inputs lie.
#pragma once

#include "emit/columns.h"

namespace lamina::detail::scalars {

// The grid on which they are read with the fewest gathers and slices. `inputs` is one or more
// lists, each with a place for every lane.
Grid best_grid(const Columns& columns, PlaceSpan inputs, Index width);

}  // namespace lamina::detail::scalars
