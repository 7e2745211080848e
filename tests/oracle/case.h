// One question to the runner, and its answer.
#pragma once

#include <map>
#include <string>
#include <variant>

#include "support/tensors.h"

namespace lamina::test::oracle {

// Where a tensor argument is among a case's tensors. Modes replace those, and nothing else.
struct Slots {
  std::vector<std::size_t> positions;
  bool is_list = false;
};

using Integers = std::vector<std::int64_t>;
using IntegerLists = std::vector<std::vector<int>>;
// The Tensor is a scalar, so it is weak.
using Argument = std::variant<Slots, Tensor, std::string, Integers, IntegerLists>;

// Every tensor of a case.
struct Operands {
  Tensors arguments;
  Tensors tangents;                               // parallel to Case::differentiated
  std::vector<std::optional<Tensor>> cotangents;  // parallel to the outputs
  LAMINA_PYTREE(Operands, arguments, tangents, cotangents);
};

struct Case {
  std::string op;
  std::map<std::string, Argument> arguments;
  Operands operands;
  std::vector<std::string> wrt;
  std::vector<std::size_t> differentiated;  // the positions of the tensors that `wrt` names
  bool wants_jvp = false, wants_vjp = false, wants_hvp = false;
};

struct Answer {
  Tensors out;
  Tensors jvp;       // one for each floating-point or complex output
  Tensors vjp, hvp;  // parallel to Case::differentiated
  LAMINA_PYTREE(Answer, out, jvp, vjp, hvp);
};

}  // namespace lamina::test::oracle
