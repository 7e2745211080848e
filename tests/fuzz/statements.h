// The tables of what one line of a script can be.
#pragma once

#include "fuzz/scripts.h"

namespace lamina::test::fuzz {

// Each is finite wherever its operands are, and so are its derivatives.
const std::vector<Statement>& scalar_statements();
const std::vector<Statement>& overwriting_statements();
// Some are NaN in part of their range, with NaN slopes there.
const std::vector<Statement>& singular_statements();

}  // namespace lamina::test::fuzz
