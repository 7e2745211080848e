// Which families of short axes are better as loops. Unrolling needs a reason: indices that are
// constants, zeros that fold, or a place inside the lanes. Without one, it only multiplies the text
// and the streams of memory, as the batch and the heads of a network would.
#pragma once

#include "plan/axes/tiling.h"
#include "plan/goal.h"

namespace lamina::detail::compiler {

Unrolling choose_unrolling(const Stages& stages, Goal goal);

}  // namespace lamina::detail::compiler
