// What all parts of the lowering share: the IR so far, the sizes, and the plan's buffers.
#pragma once

#include <map>

#include "loop_ir/builder.h"
#include "lowering/lowering.h"

namespace lamina::detail::compiler {

using codegen::Op, codegen::Reg;
// One register for each axis.
using Index = SmallVector<Reg, 5>;

// A Place in registers.
struct Array {
  Reg pointer, offset;
  Index strides;
  DType dtype;
};

// Where a loop starts, and how long it is.
struct Stretch {
  Reg first, count;
};

class Emitter : public codegen::Builder {
 public:
  Emitter(const Plan& followed, bool is_strict);

  const Plan& plan;

  void define_symbol(int symbol, Reg value) { symbols_[symbol] = value; }
  Reg extent(Dim size);

  // ---- Memory

  // Memory that lives until its last use.
  Reg temporary(Dim bytes);
  void allocate(BufferId id);
  // Says where a buffer starts. The offset counts elements.
  void bind_buffer(BufferId buffer, Reg pointer, Reg offset) {
    bindings_[buffer] = {pointer, offset};
  }
  void bind_buffer(BufferId buffer, Reg pointer) { bind_buffer(buffer, pointer, integer(0)); }
  Reg pointer_of(BufferId buffer) const { return bindings_[buffer].first; }
  // Takes charge of freeing what `resize` gave.
  void adopt(Reg pointer) { owned_.push_back(pointer); }

  Array array_at(const Place& place);
  // A dense buffer's elements, as one row.
  Array row_at(BufferId id, DType dtype);
  // The real or the imaginary parts of a complex array.
  Array part_of(Array whole, bool is_imaginary);
  Reg offset_of(const Array& array, const Index& index);
  Reg load_from(const Array& array, const Index& index) {
    return load(array.dtype, array.pointer, offset_of(array, index));
  }
  void store(const Array& array, const Index& index, Reg value, bool reads_old_value = false);

  // ---- Loops

  // A kernel for threads to share, whose loop goes over the blocks. `start_run` gets the run's
  // number.
  void for_each_block(const Blocks& blocks, FunctionRef<void(Reg run)> start_run,
                      FunctionRef<void()> body);
  // Of the current block.
  Stretch stretch_of(const Cut& cut);

  // That the position is from 0 to below `count`, wherever it is in scope; and whether that is
  // known.
  void note_below(Reg position, Reg count) { bounds_[position] = count; }
  bool counts_below(Reg position, Reg count) const;
  // Whether the position is from 0 to below `count` in the interior of the open vector loop, which
  // shrinks a little if that makes it so. See Note [edges].
  bool assume_within(Reg position, Dim count);
  // A vector loop, with edges if its body assumed anything. `count` is `whole` unless it is cut.
  void vector_loop(Reg count, Dim whole, FunctionRef<void(Reg counter)> body);
  // A kernel of one vector loop.
  void for_each_in_row(std::int64_t count, FunctionRef<void(Reg counter)> body);

  // ---- The host

  struct Argument {
    Array array;
    Index extents;
  };
  void check_index(Reg index, Reg lowest, Reg count, HostCall origin);
  void call_host(HostCall call, const std::vector<Argument>& arguments, DimSpan attributes);

  Lowered finish(std::vector<int> symbols);

 private:
  Reg rough_extent(Dim size);

  struct Interior {
    Reg counter = 0;
    Dim count = 0;
    std::int64_t head = 0, tail = 0;
  };
  struct OpenBlock {
    Integers counts = {};
    Index numbers = {};  // by level
    Reg arena = 0;
  };

  Interior interior_;
  OpenBlock block_;
  Lowered lowered_;
  std::map<int, Reg> symbols_;
  std::map<Reg, Reg> bounds_;
  Reg arena_;
  std::vector<std::pair<Reg, Reg>> bindings_;  // by buffer
  std::vector<Reg> owned_;
};

}  // namespace lamina::detail::compiler
