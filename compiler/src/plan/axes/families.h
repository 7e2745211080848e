// Finding the families of axes. See Note [loops and unrolled axes].
#pragma once

#include "stages/stages.h"

namespace lamina::detail::compiler {

// For the number of each axis, the least number in its family.
std::vector<std::uint32_t> families_of(const Stages& stages);

}  // namespace lamina::detail::compiler
