// The table of what one step of a random program can be. A printed program includes this.
#pragma once

#include "fuzz/scripts.h"
#include "fuzz/states.h"
#include "fuzz/vocabulary.h"
#include "fuzz/windows.h"

namespace lamina::test::fuzz {

enum Trait : unsigned {
  has_axis = 1,         // It names d, e or n, so x must not be 0-d.
  draws = 2,            // It draws random numbers.
  hides_slope = 4,      // Its derivative is not its slope.
  takes_rows = 8,       // Its bodies take x without dimension d. Others take x's shape.
  keeps_shape = 16,     // Its bodies return the shape that they take.
  cannot_draw = 32,     // Nor may its bodies.
  cannot_capture = 64,  // Its bodies see only their argument.
  always_rounds = 128,  // Even a result that looks exact may be rounded.
  runs_eagerly = 256,   // It neither traces nor batches its bodies.
  factorises = 512,     // Its cost is cubic.
  many_lanes = 1024,    // It runs its body for more lanes than a vector has.
  slides = 2048,        // It names `window`.
  convolves = 4096,     // It is a convolution.
  is_transform = 8192,
  // It names `script`, whose statements:
  uses_reals = 16384,
  overwrites = 32768,
  makes_nans = 65536
};

// The names that an expression may use: the operands x, y and z, the bodies f and g, two of x's
// dimensions d and e, the extent n of d, numbers j and k from 0 to 11, a window and a script.
#define LAMINA_FUZZ_NAMES                                                                     \
  [[maybe_unused]] const Flow &flow, [[maybe_unused]] const Tensor &x,                        \
      [[maybe_unused]] const Tensor &y, [[maybe_unused]] const Tensor &z,                     \
      [[maybe_unused]] const Body &f, [[maybe_unused]] const Body &g, [[maybe_unused]] int d, \
      [[maybe_unused]] int e, [[maybe_unused]] Dim n, [[maybe_unused]] int j,                 \
      [[maybe_unused]] int k, [[maybe_unused]] const Window &window,                          \
      [[maybe_unused]] const Script &script

struct Operator {
  // A letter for each operand: real, complex, integer, boolean, or `n` for real or complex and `a`
  // for any. After the first, a small letter broadcasts with it, and a capital has any shape.
  std::string_view operands;
  std::string_view text;
  Tensor (*evaluate)(LAMINA_FUZZ_NAMES);
  unsigned traits = 0;
  int bodies = 0;
};

struct Family {
  std::string_view name;
  int weight;
  std::vector<Operator> operators;
};

using Families = std::vector<Family>;

// Each is finite wherever its operands are, and so are its derivatives.
const Families& leaf_families();
const Family& control_family();
const Family& transform_family();
// Operators that turn reals into the kind with that letter. Null if there is no need.
const Family* sources_of(char letter);
const Operator& blend_operator();
// What the operator's script is drawn from. Empty if it has none.
const std::vector<Statement>& statements_of(const Operator& op);

// Those of the leaves, and all that are not leaves.
std::vector<const Operator*> all_operators(const Families& leaves);

// The text, with each whole name replaced by what `rename` gives for it.
std::string with_names(std::string_view text,
                       const std::function<std::string(std::string)>& rename);

}  // namespace lamina::test::fuzz
