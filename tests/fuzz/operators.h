// The table of what one step of a random program can be.
#pragma once

#include "fuzz/vocabulary.h"

namespace lamina::test::fuzz {

enum Trait : unsigned {
  has_axis = 1,         // It names d, e or n, so x must not be 0-d.
  draws = 2,            // It draws random numbers.
  hides_slope = 4,      // Its derivative is not its slope.
  takes_rows = 8,       // Its bodies take x without dimension d. Others take x's shape.
  keeps_shape = 16,     // Its bodies return the shape that they take.
  cannot_draw = 32,     // Nor may its bodies.
  cannot_capture = 64,  // Its bodies see only their argument.
  always_rounds = 128   // Even a result that looks exact may be rounded.
};

// The names that an expression may use: the operands x, y and z, the bodies f and g, two of x's
// dimensions d and e, the extent n of d, and a number k from 0 to 11.
#define LAMINA_FUZZ_NAMES                                                                     \
  [[maybe_unused]] const Flow &flow, [[maybe_unused]] const Tensor &x,                        \
      [[maybe_unused]] const Tensor &y, [[maybe_unused]] const Tensor &z,                     \
      [[maybe_unused]] const Body &f, [[maybe_unused]] const Body &g, [[maybe_unused]] int d, \
      [[maybe_unused]] int e, [[maybe_unused]] Dim n, [[maybe_unused]] int k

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
  int weight;
  std::vector<Operator> operators;
};

// Each is finite wherever its operands are, and so are its derivatives.
const std::vector<Family>& leaf_families();
const Family& stencil_family();  // one of those
const Family& control_family();
const Family& transform_family();
// Operators that turn reals into the kind with that letter. Null if there is no need.
const Family* sources_of(char letter);
const Operator& blend_operator();

// The text, with each whole name replaced by what `rename` gives for it.
std::string with_names(std::string_view text,
                       const std::function<std::string(std::string)>& rename);

}  // namespace lamina::test::fuzz
