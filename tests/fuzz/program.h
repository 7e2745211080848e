// Random programs as data, so that they can be run in several ways, shrunk and printed.
#pragma once

#include "fuzz/operators.h"

namespace lamina::test::fuzz {

// Each value of a program has its own number. The inputs come first.
using Value = int;

struct Step;

// A function of one real tensor, which may capture the values before it.
struct Block {
  Value argument = 0;
  std::vector<Step> steps;
  Value result = 0;
};

struct Step {
  const Operator* op = nullptr;
  std::vector<Value> operands;
  std::vector<Block> bodies;
  int d = 0, e = 0, k = 0;
  Value result = 0;
};

struct Input {
  Shape shape;
  Layout layout;
  bool has_ties;
  std::uint64_t seed;
};

struct Program {
  std::vector<Input> inputs;
  std::vector<Step> steps;
  std::vector<Value> outputs;
  std::vector<DType> dtypes;  // of each value
};

struct Manner {
  Reading reading = Reading::as_written;
  // Unless it is 0, it seeds small errors in each result that may have been rounded.
  std::uint64_t noise = 0;
};

// `values` is indexed by Value.
Tensor run(const Step& step, const Tensors& values, Manner manner);
Tensors run(const Program& program, const Tensors& inputs, Manner manner = {});
Tensors inputs_of(const Program& program);

// Each step, before those of its bodies.
std::vector<Step*> all_steps(std::vector<Step>& steps);
bool has_trait(const std::vector<Step>& steps, Trait trait);

std::string as_cpp(const Program& program);

}  // namespace lamina::test::fuzz
