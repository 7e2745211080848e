#pragma once

#include "fuzz/program.h"

namespace lamina::test::fuzz {

// A smaller program of which `still_fails` holds, found in at most that many tries.
Program shrunk(Program program, const std::function<bool(const Program&)>& still_fails, int tries);

}  // namespace lamina::test::fuzz
