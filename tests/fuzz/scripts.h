// A script is a list of statements that change three variables. It says what an expression of
// tensors cannot: code on Reals, last references that are passed on, and NaNs that travel.
#pragma once

#include "fuzz/vocabulary.h"

#define LAMINA_FUZZ_STATEMENT(Type, ...)        \
  [](Type& a, [[maybe_unused]] const Type& b) { \
    using T [[maybe_unused]] = Type;            \
    __VA_ARGS__;                                \
  }
// Each of these changes `a`, and may read `b`. The two may be one variable, and their type is T.
#define ON_TENSORS(...) \
  Statement { "ON_TENSORS(" #__VA_ARGS__ ")", LAMINA_FUZZ_STATEMENT(Tensor, __VA_ARGS__) }
// The plain reading runs the same text on 0-d tensors.
#define ON_REALS(...)                                                         \
  Statement {                                                                 \
    "ON_REALS(" #__VA_ARGS__ ")", LAMINA_FUZZ_STATEMENT(Tensor, __VA_ARGS__), \
        LAMINA_FUZZ_STATEMENT(Real, __VA_ARGS__)                              \
  }
// For what tensors spell in another way.
#define ON_REALS_AS(on_reals, on_tensors)                                                     \
  Statement {                                                                                 \
    "ON_REALS_AS(" #on_reals ", " #on_tensors ")", LAMINA_FUZZ_STATEMENT(Tensor, on_tensors), \
        LAMINA_FUZZ_STATEMENT(Real, on_reals)                                                 \
  }

namespace lamina::test::fuzz {

struct Statement {
  std::string_view text;
  void (*on_tensors)(Tensor& a, const Tensor& b);
  void (*on_reals)(Real& a, const Real& b) = nullptr;
};

struct Line {
  Statement statement;
  int target, source;
};

struct Script {
  std::vector<Line> lines;
  Body add_noise = {};  // to each tensor that a line has changed
};

enum class Loop {
  apart,     // No element depends on another's result.
  mapped,    // The same, by vmap.
  chained,   // Each element's result is a variable of the next.
  scanned,   // The same, by scan.
  summed,    // The results add up to one number.
  assembled  // Each adds to one accumulator, and takes from another.
};

// Runs the script on Reals, once for each element of x.
Tensor scalar_code(const Flow& flow, Loop loop, const Script& script, const Tensor& x,
                   const Tensor& y);

// So that a row does not fit in a node, and its buffer can be reused.
inline constexpr int overwritten_side = 12;
// Runs it on square matrices of that side. The plain reading keeps a copy of every value, so that
// no buffer is reused.
Tensor overwritten(const Flow& flow, const Script& script, const Tensor& x);

inline constexpr double hidden_nan = -1;
// Runs it on 3×3 matrices, and puts that number, which no other element can be, for each NaN. In
// forward mode `where` just drops the tangent that it does not choose, so that mode says what the
// cotangents' masks must give.
Tensor with_nans_hidden(const Script& script, const Tensor& x);

}  // namespace lamina::test::fuzz
