// The loop IR: statements in nested blocks, each defining at most one register. Lowering writes
// scalar statements, and marks the loops that may run on several lanes at once. For C, they are
// then rewritten. See Note [vector form].
#pragma once

#include <bit>
#include <string>
#include <string_view>
#include <vector>

#include "codegen/entry_point.h"
#include "tensor/dtypes.h"

namespace lamina::detail::codegen {

// The position of the statement that defines it. 0 is none.
using Reg = std::uint32_t;

// The dtypes that statements compute in.
constexpr bool is_native(DType dtype) { return !is_half(dtype) && !is_complex(dtype); }

// The operands are a, b and c, and `number` is the statement's own.
enum class Op : std::uint8_t {
  // These depend on their operands alone.
  constant,  // `number`, or its bits as a double
  pointer,   // argument `number`
  size,      // argument `number`
  address,   // pointer a, b bytes on
  buffer,  // the same, where a new buffer of `number` bytes begins. It ends those that it overlaps
  add,
  sub,
  mul,
  neg,
  div,
  mod,  // for integers as in C, but they never trap; mod is fmod for the rest
  // On int64, as unsigned bits. Vectors of int32 take the first three too.
  bits_and,
  bits_xor,
  shift_right,  // by less than the width
  mul_words,    // the low 32 bits of each
  eq,
  ne,
  lt,
  le,
  both,
  either,
  invert,
  select,
  convert,   // between numbers that fit
  function,  // Function `number`
  // Only the vector form has these, up to `load`.
  shift_left,
  reinterpret,  // the same bits
  scale,        // a times 2 to the power of floor(b)
  exponent,     // floor(log2 |a|)
  mantissa,     // a over a power of two, from 3/4 to below 3/2. 1 for 0 and infinity; NaN below 0
  look_up,      // in tables[number], by the low four bits of a
  call,         // routines[number]
  argument,     // of the routine that it begins
  splat,        // scalar a in each lane
  ramp,         // scalar a, plus `number` times the lane's number
  lane,         // lane b of a
  with_first_lane,  // a, with scalar b in its first lane
  shuffle,          // the lanes tables[number] of a, counting on into b
  widen,            // half `number` of the lanes of a, converted to 64 bits
  narrow,           // the lanes of a and then b, converted to 32 bits
  any,              // whether mask a has a lane that is true
  run_begin,        // the iterations of a shared kernel's outermost loop that this call is to run
  run_end,
  load,  // element b at pointer a; `number` tells apart loads that a write may separate
  // These have a place in the order.
  variable,     // starts as a. `number` is its Lanes
  read,         // of variable a
  total,        // of accumulator a over its lanes, by Combine `number`
  assign,       // variable a = b
  store,        // element b at pointer a = c. With `number` 1, doing it twice would be wrong
  store_add,    // element b at pointer a += c, where lanes may share an element
  prefetch,     // element b at pointer a will soon be read, if there is one
  check_index,  // fails unless b <= a < c; `number` names the check
  resize,       // new memory of b bytes, with what pointer a held; it frees a, and 0 bytes is null
  library,      // the host's call `number`, on lists[number]
  result,       // a is that of the routine that it ends
  // These hold blocks[number].
  loop,         // its register goes from 0 to below a
  vector_loop,  // the same, and its iterations are independent but for accumulators and store_add.
                // With b, see Note [edges]
  repeat,       // until `leave_unless`
  leave_unless,
  branch,  // if a; or else the next block
  kernel,  // a nest of loops. With a, threads may share the outermost, in runs of a or more.
           // With b, each run but the last is exactly a long, and its register is the run's number
};

constexpr bool is_pure(Op op) { return op <= Op::load; }
constexpr bool compares(Op op) { return op >= Op::eq && op <= Op::le; }
constexpr bool holds_block(Op op) { return op >= Op::loop && op != Op::leave_unless; }

// What a variable holds in a vector loop.
enum class Lanes : std::uint8_t {
  one,     // one value
  shares,  // it is an accumulator: each lane has a share of its total
  own      // each iteration has a value of its own
};

enum class Combine : std::uint8_t { sum, product, maximum, minimum };

struct Statement {
  Op op;
  DType dtype = int64;
  bool is_pointer = false;
  std::uint8_t lanes = 1;
  Reg a = 0, b = 0, c = 0;
  std::int64_t number = 0;

  double real() const { return std::bit_cast<double>(number); }
  bool operator==(const Statement&) const = default;
};

// Note [edges]. A stencil asks at each element whether a neighbour is past the end. So a vector
// loop may have two bodies: the first is for all but its first b and last c iterations, and has no
// such tests. The next block is right for any iteration.
inline bool has_edges(const Statement& loop) { return loop.op == Op::vector_loop && loop.b != 0; }
inline std::int64_t general_body(const Statement& loop) {
  return loop.number + (has_edges(loop) ? 1 : 0);
}
// The blocks from `number` on that the statement holds.
inline int block_count(const Statement& s) {
  return !holds_block(s.op) ? 0 : s.op == Op::branch || has_edges(s) ? 2 : 1;
}

using Block = std::vector<Reg>;

// An integer, as a register plus a constant. The register is 0 if it is all constant.
struct Shifted {
  Reg base;
  std::int64_t shift;
};

// Note [vector form]. In it a statement has `lanes`, and a vector fits one register. There is no
// `vector_loop` or `total`, and these statements say more:
//
// - A comparison gives a *mask*: integers as wide as its operands, with all bits set for true.
//   `both`, `either`, `invert` and `select` take masks. A vector of booleans is bytes, as in
//   memory, and converts to and from a mask.
// - A `load` or `store` of a vector moves the neighbours from element b on. If b is a vector, a
//   load gathers.
// - A `loop` goes from b, if it has one, in steps of c.
// - A `branch` with b is seldom taken.
// - A `kernel` that threads share has the count of its outermost loop in c.
// - A `mul` with `number` 1 is never fused with an addition.
constexpr bool is_of_vector_form(Op op) {
  return (op >= Op::shift_left && op < Op::load) || op == Op::result;
}

// A function from one vector to another.
struct Routine {
  std::string name;
  std::uint32_t block;
};

struct Module {
  std::vector<Statement> statements{Statement{Op::constant}};
  // The first is the whole. Constants are in none.
  std::vector<Block> blocks{Block()};
  std::vector<std::vector<Reg>> lists;

  bool is_vector_form = false;
  std::vector<std::vector<std::int64_t>> tables;  // as a constant's `number`
  std::vector<Routine> routines;

  const Statement& operator[](Reg reg) const { return statements[reg]; }
  Shifted as_shifted(Reg reg) const {
    const Statement& s = statements[reg];
    if (s.op == Op::constant) return {0, s.number};
    return s.op == Op::add && statements[s.b].op == Op::constant
               ? Shifted{s.a, statements[s.b].number}
               : Shifted{reg, 0};
  }
};

// A function of libm's.
struct Function {
  std::string_view name;
  int arity;
  bool is_exact;  // the rest are approximated, and have vector forms in libmvec
  double (*on_doubles)(double, double);
  float (*on_floats)(float, float);
};
const std::vector<Function>& functions();
std::int64_t function_named(std::string_view name);

void remove_dead_code(Module& module, const std::vector<Reg>& kept = {});

}  // namespace lamina::detail::codegen
