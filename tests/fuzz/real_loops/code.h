// Loops over arrays of Reals, as data. Any subscript is valid, so any part may be cut out.
#pragma once

#include "fuzz/real_loops/real_functions.h"

namespace lamina::test::fuzz::real_loops {

// An integer below some size, as a function of the loops' counters.
struct Subscript {
  // stride * ((counter + shift) % period), where a period of 0 is none.
  struct Term {
    int counter, stride = 1, shift = 0, period = 0;
  };
  // How the sum is brought below the size. A table is random, and has repeats.
  enum Kind { wrapped, clamped, table };

  std::vector<Term> terms = {};
  int offset = 0;
  Kind kind = wrapped;
};

struct Formula {
  enum Kind {
    constant,  // number + at / 4, with `at` below `constant_levels`
    cell,      // array[at]
    call
  };
  Kind kind = constant;
  double number = 0;
  int array = 0;
  Subscript at = {};
  const RealFunction* function = nullptr;
  std::vector<Formula> operands = {};
};
inline constexpr int constant_levels = 7;

struct Command;
using Commands = std::vector<Command>;

struct Command {
  enum Kind {
    assign,      // formulas[0] = formulas[1]
    loop,        // runs the body count + at times, with `at` below `size`
    when,        // runs the body if `at`, below `size`, is 0, and otherwise the other
    rotate,      // each of `count` arrays from `array` takes the place of the next
    to_tensor,   // formulas[0] = Real(formulas[0].tensor())
    round_trip,  // array = to_reals(from_reals(array))
    lift,        // the body takes the locals, and returns the first `count`
    // These are only inside a lift, where only locals are assigned.
    branch,  // on formulas[0], which is a test
    leave,
    raise  // throws `count`
  };
  Kind kind = assign;
  std::vector<Formula> formulas = {};
  int array = 0, count = 0, size = 1;
  Subscript at = {};
  Commands body = {}, other = {};
};

// The arrays start as zeros, but for the two inputs, which are never written.
inline constexpr int locals = 0, field = 1, parameters = 2, first_state = 3, array_count = 12;
inline constexpr int local_count = 4;

struct Code {
  // The first `count` cells by from_reals, or for 0 the first by tensor().
  struct Result {
    int array, count;
  };

  Shape grid;  // of the field. Each array from `first_state` has as many cells.
  std::vector<double> field_values, parameter_values;
  Commands commands;
  std::vector<Result> results;
  bool frees_arrays = false;  // before the results become tensors, so that the rest is dead
};

}  // namespace lamina::test::fuzz::real_loops
