// A plan says how a program runs: which stages share which loops, which loop has the lanes or the
// threads, and where each value lives. Lowering follows it.
#pragma once

#include <numeric>
#include <variant>

#include "loop_ir/ir.h"
#include "plan/axes/tiling.h"
#include "plan/goal.h"

namespace lamina::detail::compiler {

// ---- Memory

using BufferId = std::uint32_t;

struct Buffer {
  enum class Kind : std::uint8_t {
    input,
    output,
    constant,
    temporary,  // from its Allocation to its last use
    scratch,    // the same, for one block. See Note [blocks]
    lent,       // the step around says where it is, as for a loop's slice
  };

  Kind kind;
  Dim bytes = 0;           // of a temporary or of scratch
  std::size_t number = 0;  // of an input or an output; or a constant's place among the plan's
  // By level: in a tensor with the strides of this scratch, each block would start so many elements
  // after the last.
  Integers block_strides = {};
};

// A tensor in memory. The offset and the strides count elements. A sum's dtype may be wider here
// than its value's.
struct Place {
  BufferId buffer = 0;
  Dim offset = 0;
  Shape strides = {}, shape = {};
  DType dtype = float64;

  bool is_at(const Place& other) const;
  // The same elements, read at `at` by the axes of that shape. The map is affine.
  Place viewed(const IndexMap& at, const Shape& view) const;
};

inline Axes row_major_order(const TensorType& type) { return axis_range(0, rank_of(type.shape)); }
// Its axes lie in that order, outermost first, as they would if it had the extents of `room`.
Place dense_place(BufferId buffer, const TensorType& type, const Axes& order, const Shape& room);
Place row_major_place(BufferId buffer, const TensorType& type);

// ---- Loop nests

// Along this loop or axis, a step covers only the current block. See Note [blocks].
struct Cut {
  int axis, level;
  std::int64_t length, last_length;
};
using Cuts = std::vector<Cut>;

const Cut* cut_along(const Cuts& cuts, int axis);

// Something to do with each element of a value, or for `reduce` with each term of its stage.
struct Job {
  enum class Kind : std::uint8_t { store, add, reduce, scatter };
  // Of a complex target.
  enum class Part : std::uint8_t { whole, real, imaginary };
  enum class Totals : std::uint8_t {
    in_registers,
    in_target,  // which is first filled with the identity
    in_blocks,  // in the target too, going on from the last block
  };

  Kind kind;
  ValueId value;
  const Instruction* call = nullptr;  // the reduction, the write or the concatenation
  Shape extents = {};
  // Its axis for each of the nest's loops, and those that are unrolled. Any other is merged into
  // the loop of the axis inside it, which counts on past its extent.
  Axes axis_of_loop = {}, unrolled = {};
  Axes reduced = {};
  bool defines = false;                  // `value` is read from the target afterwards
  std::optional<std::size_t> slot = {};  // which piece of the concatenation, or else which output

  Place target = {};
  Part part = Part::whole;
  Totals totals = Totals::in_registers;
  DType total_dtype = float64;

  bool reduces(std::size_t loop) const { return contains(reduced, axis_of_loop[loop]); }
  // From here inwards every loop is reduced over, so the totals stay in registers.
  std::size_t first_reducing_loop() const;
  // Whether it reduces across the blocks.
  bool crosses(const Cuts& cuts) const;
  // An argmax or an argmin, whose axis must be the innermost loop's.
  bool is_search() const {
    return kind == Kind::reduce &&
           (call->primitive == Primitive::argmax || call->primitive == Primitive::argmin);
  }
};

struct Nest {
  Shape extents = {};  // of the loops, outermost first
  std::vector<Job> jobs = {};
  std::size_t vector_loop = 0;
  // If threads may share the outermost loop, the fewest iterations that are worth one.
  std::optional<std::int64_t> least_run = {};
  Cuts cuts = {};
};

// ---- Steps

struct Step;

struct Body {
  Tiling tiling;
  std::vector<Step> steps;
};

// Computes these into registers.
struct Scalars {
  std::vector<const Instruction*> calls;
};

struct Allocation {
  BufferId buffer;
};

// From here on, the value is read from that place.
struct Definition {
  ValueId value;
  Place place;
};

struct LibraryCall {
  struct Argument {
    Place place;
    Cuts cuts = {};
  };

  const Instruction* call;  // null for a copy
  std::vector<Argument> operands, results;
  std::optional<BufferId> total = {};  // to which its dense result is then added
};

struct Branching {
  const Instruction* call;
  std::vector<Body> branches;
};

struct Iteration {
  // A carry that is neither in registers nor in one place has two buffers, and the body is lent
  // them as `current` and `next`. After the loop, `current` has the result.
  struct Pair {
    BufferId first, second, current, next;
    bool swaps = true;  // it does not if the body writes in place
  };
  // The body is lent the stack's slice for its step.
  struct Slice {
    Place stack;
    BufferId slice;
  };

  const Instruction* call;
  std::vector<Pair> pairs;
  // In a conditional loop, the stacks that are written are lent too, since they grow.
  std::vector<Slice> read, written;
  Body body;
};

// Note [blocks]. Steps that pass large tensors to each other run on one block of rows after
// another, so that each finds its operands in the cache. What only they read needs just a block of
// scratch. A reduction across the blocks adds up in a total, which is read after them.
//
// Blocks are cut along a few axes, which are their *levels*. All but the last have blocks of one
// row.
struct Blocking {
  Integers counts = {};  // by level, outermost first
  // Threads share out runs of so many blocks. Each has its own totals, whatever the number of
  // threads, so the result does not depend on that.
  std::int64_t run_length = 1;

  std::int64_t count() const {
    return std::reduce(counts.begin(), counts.end(), std::int64_t{1}, std::multiplies());
  }
  std::int64_t runs() const { return count() / run_length; }
};

struct Blocks {
  // `all` has `count` elements for each run, and ends with their combination in its first.
  struct Total {
    BufferId all, own;
    std::int64_t count;
    DType dtype;
    codegen::Combine combine;
  };

  Blocking blocking;
  std::vector<Total> totals;
  std::vector<Step> steps;
};

struct Step {
  std::variant<Scalars, Allocation, Definition, Nest, LibraryCall, Branching, Iteration, Blocks>
      work;
};

// It points into itself, so it stays where it is made.
class Plan {
 public:
  // The program has been simplified.
  Plan(Program simplified, Goal chosen_goal);
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  const Goal goal;
  const Program program;
  const Stages stages;
  const Unrolling unrolling;
  std::vector<Buffer> buffers;
  Tensors constants;  // those that are in memory
  Body body;
};

// Whether a constant is a few numbers in the code. Borrowed memory is read at each call.
bool is_in_the_code(const Tiling& tiling, ValueId constant);

codegen::Combine combine_of(Primitive reduction);

// Its steps, a line or two for each.
std::string to_string(const Plan& plan);
// Throws std::logic_error if lowering could not follow it, or it would give a wrong answer.
void verify(const Plan& plan);

}  // namespace lamina::detail::compiler
