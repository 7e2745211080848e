// Lowered code as a user reads it: its structure, without its arithmetic.
#pragma once

#include <string>

#include "lowering/lowering.h"

namespace lamina::detail::compiler {

std::string summary_of(const Lowered& lowered);

}  // namespace lamina::detail::compiler
