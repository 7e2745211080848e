#pragma once

#include "fuzz/real_loops/code.h"

namespace lamina::test::fuzz::real_loops {

// Much like C++. A subscript is taken modulo its array's size, unless it says `clamp` or `table`.
std::string as_text(const Code& code);

}  // namespace lamina::test::fuzz::real_loops
