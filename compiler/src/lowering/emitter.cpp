#include "lowering/emitter.h"

#include <algorithm>

#include "loop_ir/formulas.h"

namespace lamina::detail::compiler {

Emitter::Emitter(const Plan& followed, bool is_strict)
    : Builder(is_strict), plan(followed), bindings_(plan.buffers.size()) {
  const std::size_t inputs = plan.program.inputs.size(),
                    arena = inputs + plan.program.outputs.size();
  arena_ = pointer(static_cast<std::int64_t>(arena));
  for (BufferId id = 0; id < bindings_.size(); ++id) {
    const Buffer& each = plan.buffers[id];
    if (each.kind > Buffer::Kind::constant) continue;
    const std::size_t first = each.kind == Buffer::Kind::input    ? 0
                              : each.kind == Buffer::Kind::output ? inputs
                                                                  : arena + 1;
    bind_buffer(id, pointer(static_cast<std::int64_t>(first + each.number)));
  }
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

Array Emitter::array_at(const Place& place) {
  const auto [start, offset] = bindings_[place.buffer];
  Array array{start, add(offset, extent(place.offset)), {}, place.dtype};
  for (const Dim stride : place.strides) array.strides.push_back(extent(stride));
  return array;
}

Array Emitter::row_at(BufferId id, DType dtype) {
  return {bindings_[id].first, bindings_[id].second, {integer(1)}, dtype};
}

// The offset in the arena comes later, from the lifetimes.
Reg Emitter::temporary(Dim bytes) {
  if (!bytes.is_symbolic()) return buffer(arena_, 0, bytes.value());
  // The code's integers wrap, and `resize` refuses a negative size. It takes 0 for freeing.
  const Dim room = bytes + codegen::arena_alignment;
  const Reg overflows = binary(Op::lt, number(0x1p62, float64), rough_extent(room)),
            exact = extent(room);
  return owned_.emplace_back(
      emit({.op = Op::resize, .is_pointer = true, .b = select(overflows, integer(-1), exact)}));
}

void Emitter::allocate(BufferId id) {
  const Buffer& wanted = plan.buffers[id];
  if (wanted.kind != Buffer::Kind::scratch) return bind_buffer(id, temporary(wanted.bytes));
  Reg offset = integer(0);
  for (std::size_t level = 0; level < wanted.block_strides.size(); ++level)
    offset = add(offset, mul(block_.numbers[level], integer(-wanted.block_strides[level])));
  bind_buffer(id, buffer(block_.arena, 0, wanted.bytes.value()), offset);
}

void Emitter::for_each_block(const Blocks& blocks, FunctionRef<void(Reg)> start_run,
                             FunctionRef<void()> body) {
  const bool has_scratch = std::ranges::any_of(
      blocks.steps, [](const Step& step) { return std::holds_alternative<Allocation>(step.work); });
  nest(Op::kernel, 0, [&](Reg kernel, bool) {
    share_kernel(kernel, integer(blocks.blocking.run_length), !blocks.totals.empty());
    start_run(kernel);
    // Its size comes from the lifetimes too.
    const Reg scratch =
        has_scratch ? emit({.op = Op::resize, .is_pointer = true, .b = integer(0)}) : 0;
    nest(Op::loop, integer(blocks.blocking.count()), [&](Reg counter, bool) {
      const Integers& counts = blocks.blocking.counts;
      block_ = {counts, Index(counts.size(), counter), scratch};
      for (std::size_t level = counts.size() - 1; level > 0; --level) {
        const Reg rest = block_.numbers[level], count = integer(counts[level]);
        block_.numbers[level] = binary(Op::mod, rest, count);
        block_.numbers[level - 1] = binary(Op::div, rest, count);
      }
      body();
    });
  });
  block_ = {};
}

Stretch Emitter::stretch_of(const Cut& cut) {
  const Reg number = block_.numbers[cut.level], usual = integer(cut.length),
            first = mul(number, usual),
            is_last = binary(Op::eq, number, integer(block_.counts[cut.level] - 1));
  return {first, select(is_last, integer(cut.last_length), usual)};
}

void Emitter::store(const Array& array, const Index& index, Reg value, bool reads_old_value) {
  emit({.op = Op::store,
        .dtype = array.dtype,
        .a = array.pointer,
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
  const auto [base, shift] = as_shifted(position);
  if (base == 0 || base != interior_.counter) return false;
  const Dim tail = interior_.count + shift - count;
  if (!is_at_most(tail, costs.longest_edges) || -shift > costs.longest_edges) return false;
  interior_.head = std::max(interior_.head, -shift);
  interior_.tail = std::max(interior_.tail, tail.value());
  return true;
}

void Emitter::vector_loop(Reg count, Dim whole, FunctionRef<void(Reg)> body) {
  const Interior outer = interior_;
  nest(Op::vector_loop, count, [&](Reg counter, bool) {
    interior_ = {counter, whole};
    body(counter);
  });
  const Interior own = std::exchange(interior_, {});
  if (own.head + own.tail > 0)
    add_edges(own.counter, own.head, own.tail, [&] { body(own.counter); });
  interior_ = outer;
}

void Emitter::for_each_in_row(std::int64_t count, FunctionRef<void(Reg)> body) {
  nest(Op::kernel, 0, [&](Reg, bool) { vector_loop(integer(count), count, body); });
  forget_loads();
}

void Emitter::check_index(Reg index, Reg lowest, Reg count, HostCall origin) {
  const auto number = known(index), least = known(lowest);
  if (counts_below(index, count) || (number && least && *number >= *least && *number < 0)) return;
  if (emit_once({.op = Op::check_index, .a = index, .b = lowest, .c = count},
                std::ssize(lowered_.checks)))
    lowered_.checks.push_back(std::move(origin));
}

void Emitter::call_host(HostCall call, const std::vector<Argument>& arguments, DimSpan attributes) {
  std::vector<Reg> words;
  for (const auto& [array, extents] : arguments) {
    words.push_back(address(array.pointer, mul(array.offset, integer(size_of(array.dtype)))));
    words.insert(words.end(), extents.begin(), extents.end());
    words.insert(words.end(), array.strides.begin(), array.strides.end());
  }
  for (const Dim attribute : attributes) words.push_back(extent(attribute));
  call.attribute_count = attributes.size();
  lowered_.calls.push_back(std::move(call));
  library(std::move(words));
}

Lowered Emitter::finish(std::vector<int> symbols) {
  lowered_.module = Builder::finish(owned_);
  // A GPU's kernels may each compute again what came before them.
  const codegen::ArenaBytes bytes =
      assign_memory(lowered_.module, owned_,
                    plan.goal == Goal::gpu ? codegen::Reuse::never : codegen::Reuse::freely);
  lowered_.arena_bytes = bytes.shared;
  lowered_.scratch_bytes = bytes.per_thread;
  lowered_.constants = plan.constants;
  lowered_.symbols = std::move(symbols);
  return std::move(lowered_);
}

}  // namespace lamina::detail::compiler
