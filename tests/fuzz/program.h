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
  int d = 0, e = 0, j = 0, k = 0;
  Window window = {};
  std::vector<Line> lines = {};
  Value result = 0;
};

struct Input {
  Shape shape;
  Layout layout;
  bool has_ties;
  std::uint64_t seed;
};

// What a value was when it was drawn.
struct Example {
  DType dtype;
  std::int64_t elements;
};

struct Program {
  std::vector<Input> inputs;
  std::vector<Step> steps;
  std::vector<Value> outputs;
  std::vector<Example> examples;  // of each value
};

struct Manner {
  Reading reading = Reading::as_written;
  DType precision = float64;  // of the inputs
  bool can_read = true;       // False if they are traced or batched.
  // The relative size of the errors that are added to each value that may have been rounded.
  double noise = 0;
  std::uint64_t noise_seed = 0;
};

// `values` is indexed by Value.
Tensor run(const Step& step, const Tensors& values, Manner manner);
Tensors run(const Program& program, const Tensors& inputs, Manner manner = {});
Tensors inputs_of(const Program& program, DType precision = float64);

inline constexpr std::int64_t huge_size = 100'000;
bool is_huge(const Program& program);

// Each step, before those of its bodies.
std::vector<Step*> all_steps(std::vector<Step>& steps);
bool has_trait(const std::vector<Step>& steps, Trait trait);

std::string as_cpp(const Program& program);

}  // namespace lamina::test::fuzz
