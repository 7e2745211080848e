// Which short extents of a program are better as loops. Unrolling needs a reason: indices that are
// constants, zeros that fold, or a place inside the lanes. Without one, it only multiplies the text
// and the streams of memory, as the batch and the heads of a network would.
#pragma once

#include "plan/tiling.h"
#include "programs/program.h"

namespace lamina::detail::compiler {

Tiling choose_tiling(const Program& program);

}  // namespace lamina::detail::compiler
