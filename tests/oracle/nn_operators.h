#pragma once

#include "oracle/operators.h"

namespace lamina::test::oracle {

// Null if it is not in the group nn.
Operator nn_operator_named(const std::string& name);

}  // namespace lamina::test::oracle
