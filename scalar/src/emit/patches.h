// A few cells of a grid may get a step of their own, as a point source does. Reading around them
// would cut each slice of the grid into pieces. So they are written into it, as the code did.
#pragma once

#include "emit/columns.h"

namespace lamina::detail::scalars {

// Adds such columns, and makes the inputs read those. They are lists of `width` places.
void patch_columns(Columns& columns, std::span<Place> inputs, Index width);

}  // namespace lamina::detail::scalars
