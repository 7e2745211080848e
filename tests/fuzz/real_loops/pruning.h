// Makes failing loops over Reals smaller.
#pragma once

#include "fuzz/real_loops/code.h"

namespace lamina::test::fuzz::real_loops {

Code pruned(Code code, const std::function<bool(const Code&)>& still_fails, int tries);

}  // namespace lamina::test::fuzz::real_loops
