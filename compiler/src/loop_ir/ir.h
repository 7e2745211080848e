// The loop IR: scalar statements in nested blocks, each defining at most one register. It says
// nothing of vectors: a printer may run a loop that is marked for it on several lanes at once.
#pragma once

#include <bit>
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
  // On int64, as unsigned bits.
  bits_and,
  bits_xor,
  shift_right,  // by less than 64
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
  load,      // element b at pointer a; `number` tells apart loads that a write may separate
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

struct Module {
  std::vector<Statement> statements{Statement{Op::constant}};
  // The first is the whole. Constants are in none.
  std::vector<Block> blocks{Block()};
  std::vector<std::vector<Reg>> lists;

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
  const char* name;
  int arity;
  bool is_exact;  // the rest are approximated, and have vector forms in libmvec
  double (*on_doubles)(double, double);
  float (*on_floats)(float, float);
};
const std::vector<Function>& functions();

void remove_dead_code(Module& module);

}  // namespace lamina::detail::codegen
