#include "lowering/emitter.h"

#include <algorithm>
#include <exception>

#include "loop_ir/formulas.h"
#include "plan/tiling.h"

namespace lamina::detail::compiler {

bool Array::is_at(const Array& other) const {
  for (int axis = 0; axis < rank_of(shape); ++axis)
    if (!is_one(shape[axis]) && strides[axis] != other.strides[axis]) return false;
  return memory->pointer == other.memory->pointer && offset == other.offset;
}

Reg Emitter::extent(Dim size) {
  if (!size.is_symbolic()) return integer(size.value());
  Reg sum = integer(0);
  for (const auto& [factors, coefficient] : SizeAccess::polynomial(size)) {
    Reg term = integer(coefficient);
    for (const Atom& atom : factors) {
      if (atom.symbol >= 0) {
        term = mul(term, symbols_.at(atom.symbol));
        continue;
      }
      const Reg parts[] = {extent(atom.numerator), extent(atom.denominator)};
      term = mul(term, codegen::emit_formula(*this, Primitive::floor_divide, parts));
    }
    sum = add(sum, term);
  }
  return sum;
}

// As a double, which does not wrap.
Reg Emitter::rough_extent(Dim size) {
  if (!size.is_symbolic()) return number(static_cast<double>(size.value()), float64);
  Reg sum = number(0, float64);
  for (const auto& [factors, coefficient] : SizeAccess::polynomial(size)) {
    Reg term = number(static_cast<double>(coefficient), float64);
    for (const Atom& atom : factors) {
      term = mul(term, atom.symbol >= 0 ? convert(symbols_.at(atom.symbol), float64)
                                        : rough_extent(atom.numerator));
      if (atom.symbol < 0) term = binary(Op::div, term, rough_extent(atom.denominator));
    }
    sum = add(sum, term);
  }
  return sum;
}

// The constants are added last, so that neighbouring elements share the rest.
Reg Emitter::offset_of(const Array& array, const Index& index) {
  Reg varying = integer(0), fixed = varying;
  const auto include = [&](Reg term) {
    Reg& sum = known(term) ? fixed : varying;
    sum = add(sum, term);
  };
  const auto [base, shift] = as_shifted(array.offset);
  if (base != 0) include(base);
  include(integer(shift));
  for (std::size_t axis = 0; axis < index.size(); ++axis)
    include(mul(index[axis], array.strides[axis]));
  return add(varying, fixed);
}

Array Emitter::part_of(Array whole, bool is_imaginary) {
  const Reg two = integer(2), doubled = mul(whole.offset, two);
  whole.offset = add(doubled, integer(is_imaginary ? 1 : 0));
  for (Reg& stride : whole.strides) stride = mul(stride, two);
  whole.dtype = real_dtype(whole.dtype);
  return whole;
}

Array Emitter::array_at(Reg pointer, const TensorType& type, Order order, bool is_writable) {
  const int rank = rank_of(type.shape);
  const Axes inner = order == Order::row_major ? Axes() : tiling.long_axes(type.shape),
             axes = joined(other_axes(inner, rank), inner);
  Array array{std::make_shared<const Memory>(Memory{pointer, is_writable}), integer(0),
              Index(rank, 0), type.shape, type.dtype};
  Dim stride = 1;
  for (std::size_t i = axes.size(); i-- > 0; stride = stride * type.shape[axes[i]])
    array.strides[axes[i]] = extent(stride);
  return array;
}

// The first gap that is large enough, or else the end.
std::int64_t Emitter::take_from_arena(std::int64_t bytes) {
  std::int64_t& size = lowered_.arena_bytes;
  const auto gap = std::ranges::find_if(gaps_, [&](const auto& each) {
    return each.second - each.first >= bytes || each.second == size;
  });
  const auto [start, end] =
      gap != gaps_.end() ? std::pair(gap->first, gap->second) : std::pair(size, size);
  gaps_.erase(start);
  const std::int64_t taken = (Dim(start) + bytes).value();
  if (taken < end) gaps_[taken] = end;
  size = std::max(size, taken);
  return start;
}

void Emitter::return_to_arena(std::int64_t start, std::int64_t bytes) {
  std::int64_t end = start + bytes;
  if (const auto after = gaps_.extract(end)) end = after.mapped();
  const auto next = gaps_.lower_bound(start);
  if (next != gaps_.begin() && std::prev(next)->second == start) std::prev(next)->second = end;
  else gaps_[start] = end;
}

void Emitter::on_release(FunctionRef<void()> work) noexcept {
  try {
    work();
  } catch (...) {
    failure_ = std::current_exception();
  }
}

std::shared_ptr<const Memory> Emitter::adopt(Reg pointer) {
  return {new Memory{pointer, true}, [this](const Memory* memory) {
            const std::unique_ptr<const Memory> owned(memory);
            if (std::uncaught_exceptions() == 0)
              on_release([&] {
                emit({.op = Op::resize, .is_pointer = true, .a = memory->pointer, .b = integer(0)});
              });
          }};
}

Array Emitter::allocate(const TensorType& type, Order order) {
  const Dim used = type.shape.numel() * size_of(type.dtype),
            bytes = (used / arena_alignment + 1) * arena_alignment;
  std::shared_ptr<const Memory> memory;
  if (bytes.is_symbolic()) {
    // The code's integers wrap, and `resize` refuses a negative size.
    const Reg limit = number(0x1p62, float64),
              overflows = binary(Op::lt, limit, rough_extent(bytes));
    const Reg exact = extent(bytes);
    memory = adopt(
        emit({.op = Op::resize, .is_pointer = true, .b = select(overflows, integer(-1), exact)}));
  } else {
    const std::int64_t start = take_from_arena(bytes.value());
    const Reg arena = pointer(arena_argument_);
    memory = {new Memory{buffer(arena, start, used.value()), true},
              [this, start, bytes](const Memory* done) {
                const std::unique_ptr<const Memory> owned(done);
                if (reuse_ == Reuse::freely)
                  on_release([&] { return_to_arena(start, bytes.value()); });
              }};
  }
  Array array = array_at(memory->pointer, type, order, true);
  array.memory = std::move(memory);
  return array;
}

Array Emitter::constant_array(const Tensor& constant) {
  lowered_.constants.push_back(bind(Primitive::contiguous, {constant}));
  return array_at(pointer(arena_argument_ + std::ssize(lowered_.constants)), type_of(constant),
                  Order::row_major, false);
}

void Emitter::store(const Array& array, const Index& index, Reg value, bool reads_old_value) {
  emit({.op = Op::store,
        .dtype = array.dtype,
        .a = array.memory->pointer,
        .b = offset_of(array, index),
        .c = value,
        .number = reads_old_value ? 1 : 0});
}

bool Emitter::counts_below(Reg position, Reg count) const {
  const auto bound = bounds_.find(position);
  const auto number = known(position), limit = known(count);
  if (number) return limit && *number >= 0 && *number < *limit;
  if (bound == bounds_.end()) return false;
  const auto own_limit = known(bound->second);
  return bound->second == count || (limit && own_limit && *own_limit <= *limit);
}

bool Emitter::assume_within(Reg position, Dim count) {
  constexpr std::int64_t longest_edges = 64;
  const auto [base, shift] = as_shifted(position);
  if (base == 0 || base != interior_.counter) return false;
  const Dim tail = interior_.count + shift - count;
  if (!is_at_most(tail, longest_edges) || -shift > longest_edges) return false;
  interior_.head = std::max(interior_.head, -shift);
  interior_.tail = std::max(interior_.tail, tail.value());
  return true;
}

void Emitter::vector_loop(Dim count, FunctionRef<void(Reg)> body) {
  const Interior outer = interior_;
  nest(Op::vector_loop, extent(count), [&](Reg counter, bool) {
    interior_ = {counter, count};
    body(counter);
  });
  const Interior own = std::exchange(interior_, {});
  if (own.head + own.tail > 0)
    add_edges(own.counter, own.head, own.tail, [&] { body(own.counter); });
  interior_ = outer;
}

void Emitter::check_index(Reg index, Reg lowest, Reg count, HostCall origin) {
  const auto number = known(index), least = known(lowest);
  if (counts_below(index, count) || (number && least && *number >= *least && *number < 0)) return;
  if (emit_once({.op = Op::check_index, .a = index, .b = lowest, .c = count},
                std::ssize(lowered_.checks)))
    lowered_.checks.push_back(std::move(origin));
}

void Emitter::call_host(HostCall call, const std::vector<Array>& arrays, DimSpan attributes) {
  std::vector<Reg> words;
  for (const Array& array : arrays) {
    words.push_back(
        address(array.memory->pointer, mul(array.offset, integer(size_of(array.dtype)))));
    for (const Dim size : array.shape) words.push_back(extent(size));
    words.insert(words.end(), array.strides.begin(), array.strides.end());
  }
  for (const Dim attribute : attributes) words.push_back(extent(attribute));
  call.attribute_count = attributes.size();
  lowered_.calls.push_back(std::move(call));
  library(std::move(words));
}

Lowered Emitter::finish(std::vector<int> symbols) {
  if (failure_) std::rethrow_exception(failure_);
  lowered_.module = Builder::finish();
  lowered_.symbols = std::move(symbols);
  return std::move(lowered_);
}

}  // namespace lamina::detail::compiler
