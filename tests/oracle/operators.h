#pragma once

#include "oracle/arguments.h"

namespace lamina::test::oracle {

using Operator = Outputs (*)(const Arguments&);
using OperatorTable = std::vector<std::pair<std::string_view, Operator>>;

OperatorTable linalg_operators();

// Throws std::invalid_argument if the table has no such operator.
Operator operator_named(const std::string& name);

}  // namespace lamina::test::oracle
