// The ways to run a case. All must give the same answer.
#pragma once

#include "oracle/case.h"

namespace lamina::test::oracle {

using Mode = Answer (*)(const Case&);

// Null if there is no such mode.
Mode mode_named(std::string_view name);

}  // namespace lamina::test::oracle
