#pragma once

#include "fuzz/program.h"

namespace lamina::test::fuzz {

// The same program for the same seed.
Program draw_program(std::uint64_t seed, const Families& leaves);

// A step that throws is left out of its program, so no comparison would notice an operator or a
// statement that always does. This tries each alone, in both precisions, and describes those.
std::vector<std::string> what_always_throws(const Families& leaves);

}  // namespace lamina::test::fuzz
