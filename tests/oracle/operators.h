// How each of the oracle's operators is called: one entry an operator, in a table for each topic.
#pragma once

#include <lamina/lamina.h>

#include "oracle/arguments.h"

// The expression takes the case's arguments from `a`.
#define ENTRY(name, ...)                                             \
  {                                                                  \
    #name, [](const Arguments& a) -> Outputs { return __VA_ARGS__; } \
  }

namespace lamina::test::oracle {

using Operator = Outputs (*)(const Arguments&);
using OperatorTable = std::vector<std::pair<std::string_view, Operator>>;

OperatorTable basic_operators();
OperatorTable linalg_operators();
OperatorTable nn_operators();
// The groups special and complex.
OperatorTable special_operators();

// Throws std::invalid_argument if no table has such an operator.
inline Operator operator_named(const std::string& name) {
  for (const auto table : {basic_operators, linalg_operators, nn_operators, special_operators})
    for (const auto& [each, call] : table())
      if (each == name) return call;
  throw std::invalid_argument("the runner has no operator " + name);
}

}  // namespace lamina::test::oracle
