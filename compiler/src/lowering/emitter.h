// What all parts of the lowering share: the IR so far, the sizes, and the memory.
#pragma once

#include <map>

#include "loop_ir/builder.h"
#include "lowering/lowering.h"

namespace lamina::detail::compiler {

using codegen::Op, codegen::Reg;
// One register for each axis.
using Index = SmallVector<Reg, 5>;

// A buffer of the generated code's. It is free for reuse once nothing here points to it.
struct Memory {
  Reg pointer;
  bool is_writable;
};

// A tensor in memory. The offset and the strides count elements.
struct Array {
  std::shared_ptr<const Memory> memory;
  Reg offset;
  Index strides;
  Shape shape;
  DType dtype;

  bool is_at(const Array& other) const;
};

enum class Order : std::uint8_t {
  row_major,
  long_axes_last  // so that a vector of consecutive lanes is contiguous
};

class Emitter : public codegen::Builder {
 public:
  Emitter(const Tiling& chosen, bool is_strict, Reuse reuse, Library library)
      : Builder(is_strict), tiling(chosen), reuse_(reuse), library_(library) {}

  const Tiling tiling;

  bool has_library() const { return library_ == Library::linked; }

  void define_symbol(int symbol, Reg value) { symbols_[symbol] = value; }
  Reg extent(Dim size);
  Reg offset_of(const Array& array, const Index& index);

  // The real or the imaginary parts of a complex array.
  Array part_of(Array whole, bool is_imaginary);
  Reg load_from(const Array& array, const Index& index) {
    return load(array.dtype, array.memory->pointer, offset_of(array, index));
  }

  // In memory that belongs to someone else.
  Array array_at(Reg pointer, const TensorType& type, Order order, bool is_writable);
  Array allocate(const TensorType& type, Order order);
  // Takes charge of freeing what `resize` gave.
  std::shared_ptr<const Memory> adopt(Reg pointer);
  Array constant_array(const Tensor& constant);

  void store(const Array& array, const Index& index, Reg value, bool reads_old_value = false);
  // That the position is from 0 to below `count`, wherever it is in scope; and whether that is
  // known.
  void note_below(Reg position, Reg count) { bounds_[position] = count; }
  bool counts_below(Reg position, Reg count) const;
  // Whether the position is from 0 to below `count` in the interior of the open vector loop, which
  // shrinks a little if that makes it so. See Note [edges].
  bool assume_within(Reg position, Dim count);
  // A vector loop, with edges if its body assumed anything.
  void vector_loop(Dim count, FunctionRef<void(Reg counter)> body);
  void check_index(Reg index, Reg lowest, Reg count, HostCall origin);
  void call_host(HostCall call, const std::vector<Array>& arrays, DimSpan attributes);

  void set_arena_argument(std::int64_t argument) { arena_argument_ = argument; }
  Lowered finish(std::vector<int> symbols);

 private:
  Reg rough_extent(Dim size);
  // For a Memory's deleter, which must not throw: `finish` does instead.
  void on_release(FunctionRef<void()> work) noexcept;
  std::int64_t take_from_arena(std::int64_t bytes);
  void return_to_arena(std::int64_t start, std::int64_t bytes);

  struct Interior {
    Reg counter = 0;
    Dim count = 0;
    std::int64_t head = 0, tail = 0;
  };

  Reuse reuse_;
  Library library_;
  std::exception_ptr failure_;
  Interior interior_;
  Lowered lowered_;
  std::map<int, Reg> symbols_;
  std::map<Reg, Reg> bounds_;
  std::int64_t arena_argument_ = 0;
  std::map<std::int64_t, std::int64_t> gaps_;  // the arena's free ranges, from start to end
};

}  // namespace lamina::detail::compiler
