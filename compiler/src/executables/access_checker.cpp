#include "executables/access_checker.h"

#include <algorithm>

#include "loop_ir/printer.h"
#include "support/messages.h"

namespace lamina::detail::compiler {

using codegen::Op, codegen::Statement;

AccessChecker::AccessChecker(const Lowered& code, const std::int64_t* registers, Leaves inputs,
                             Leaves outputs)
    : code_(code), registers_(registers), targets_(code.module.statements.size()) {
  const auto add = [&](Leaves tensors, bool is_read_only) {
    for (const Tensor& tensor : tensors)
      arguments_.push_back(
          std::make_shared<Buffer>(Buffer{.bytes = tensor.numel() * size_of(tensor.dtype()),
                                          .is_read_only = is_read_only,
                                          .dtype = real_dtype(tensor.dtype())}));
  };
  add(inputs, true);
  add(outputs, false);
  arguments_.emplace_back();
  add(code.constants, true);
  outputs_ = std::span(arguments_).subspan(inputs.size(), outputs.size());
}

void AccessChecker::fault(Reg reg, const std::string& problem) const {
  throw_compiler_fault(code_.module, reg, problem);
}

AccessChecker::Buffer& AccessChecker::buffer_of(Reg reg, Reg pointer) const {
  const BufferPtr& buffer = targets_[pointer];
  if (!buffer) fault(reg, "uses a pointer that belongs to no buffer");
  if (buffer->ended_by != 0)
    fault(reg, concat("uses a buffer that was ended by %", buffer->ended_by));
  return *buffer;
}

void AccessChecker::touch(Reg reg, Reg pointer, DType dtype, std::int64_t offset, Touch how) {
  if (is_complex(dtype)) {
    for (const int part : {0, 1}) touch(reg, pointer, real_dtype(dtype), 2 * offset + part, how);
    return;
  }
  Buffer& buffer = buffer_of(reg, pointer);
  const DType own = buffer.dtype.value_or(dtype);
  if (dtype != own) fault(reg, concat("takes a buffer of ", own, " for ", dtype));
  buffer.dtype = own;
  const std::int64_t size = size_of(dtype), count = buffer.bytes / size,
                     position = (registers_[pointer] - buffer.start) / size + offset;
  if (position < 0 || position >= count)
    fault(reg, concat("reaches element ", position, " of a buffer of ", count));
  if (buffer.is_read_only) {
    if (how != Touch::read) fault(reg, "writes to an input or a constant");
    return;
  }
  buffer.elements.resize(count);
  Element& element = buffer.elements[position];
  if (element.written < buffer.birth) element = {};
  if (how != Touch::write && element.written == 0)
    fault(reg, concat("reads element ", position, ", which was never written"));
  check_order(reg, element, how);
  if (how != Touch::read) element.written = clock_;
  // An earlier iteration's read is the one that a write would conflict with.
  else if (loops_.empty() || element.read < loops_.back().start) element.read = clock_;
}

// Lowering cannot always tell that two symbolic offsets are equal, and so that a value is in place.
bool AccessChecker::copies_onto_itself(const Statement& store) const {
  const Statement& source = code_.module[store.c];
  return source.op == Op::load && registers_[source.a] == registers_[store.a] &&
         registers_[source.b] == registers_[store.b];
}

// Lanes write one after another, so only threads conflict in writing the same element.
void AccessChecker::check_order(Reg reg, const Element& element, Touch how) const {
  const Statement& s = code_.module[reg];
  for (const OpenLoop& loop : loops_) {
    const bool follows_write = loop.ran_earlier(element.written);
    if (how == Touch::read
            ? follows_write
            : loop.ran_earlier(element.read) || (follows_write && loop.freedom.on_threads))
      fault(reg, concat("shares an element with another iteration of a loop that runs on ",
                        loop.freedom.on_threads ? "threads" : "lanes"));
    if (how == Touch::write && loop.freedom.on_lanes && s.number != 1 &&
        element.read >= loop.iteration && !copies_onto_itself(s))
      fault(reg, "overwrites what its iteration read, but may be repeated");
  }
}

void AccessChecker::touch_views(Reg reg) {
  const std::int64_t number = code_.module[reg].number;
  const HostCall& call = code_.calls.at(number);
  const Reg* words = code_.module.lists[number].data();
  for (const Types* types : {&call.operands, &call.results}) {
    for (const TensorType& type : *types) {
      const std::size_t rank = type.shape.size();
      const Reg pointer = words[0], *extents = words + 1, *strides = extents + rank;
      const auto walk = [&](const auto& self, std::size_t axis, std::int64_t offset) -> void {
        if (axis == rank)
          return touch(reg, pointer, type.dtype, offset,
                       types == &call.operands ? Touch::read : Touch::write);
        for (std::int64_t i = 0; i < registers_[extents[axis]]; ++i)
          self(self, axis + 1, offset + i * registers_[strides[axis]]);
      };
      walk(walk, 0, 0);
      words = strides + rank;
    }
  }
}

void AccessChecker::before(Reg reg) {
  const Statement& s = code_.module[reg];
  switch (s.op) {
    case Op::load: return touch(reg, s.a, s.dtype, registers_[s.b], Touch::read);
    case Op::store: return touch(reg, s.a, s.dtype, registers_[s.b], Touch::write);
    case Op::store_add: return touch(reg, s.a, s.dtype, registers_[s.b], Touch::add);
    case Op::library: return touch_views(reg);
    case Op::pointer:
      if (s.number >= std::ssize(arguments_)) fault(reg, "names no argument");
      return;
    case Op::resize:
      if (s.a != 0 && buffer_of(reg, s.a).start != registers_[s.a])
        fault(reg, "is not given the start of a buffer");
      return;
    default: return;
  }
}

void AccessChecker::begin_in_arena(Reg reg) {
  const Statement& s = code_.module[reg];
  if (registers_[s.b] + s.number > (targets_[s.a] ? buffer_of(reg, s.a).bytes : code_.arena_bytes))
    fault(reg, "is outside the arena");
  const auto made = std::make_shared<Buffer>(
      Buffer{.bytes = s.number, .start = registers_[reg], .birth = ++clock_});
  // In a loop, clearing them at each step might cost more than the step.
  if (targets_[reg]) made->elements = std::move(targets_[reg]->elements);
  targets_[reg] = made;
  if (made->bytes == 0) return;
  for (auto next = live_in_arena_.lower_bound(made->start + made->bytes);
       next != live_in_arena_.begin();) {
    Buffer& old = *(--next)->second;
    if (old.start + old.bytes <= made->start) break;
    old.ended_by = reg;
    next = live_in_arena_.erase(next);
  }
  live_in_arena_[made->start] = made;
}

void AccessChecker::resize(Reg reg) {
  const Statement& s = code_.module[reg];
  Buffer made{.bytes = registers_[s.b], .start = registers_[reg]};
  if (s.a != 0) {
    Buffer& old = *targets_[s.a];
    made.dtype = old.dtype;
    made.elements = std::exchange(old.elements, {});
    old.ended_by = reg;
    --unfreed_count_;
  }
  if (made.bytes != 0) ++unfreed_count_;
  targets_[reg] = made.bytes != 0 ? std::make_shared<Buffer>(std::move(made)) : nullptr;
}

void AccessChecker::after(Reg reg) {
  const Statement& s = code_.module[reg];
  if (s.op == Op::assign) targets_[s.a] = targets_[s.b];
  if (!s.is_pointer) return;
  switch (s.op) {
    case Op::pointer:
      targets_[reg] = arguments_[s.number];
      if (targets_[reg]) targets_[reg]->start = registers_[reg];
      return;
    case Op::buffer: return begin_in_arena(reg);
    case Op::resize: return resize(reg);
    default: targets_[reg] = targets_[s.a];
  }
}

void AccessChecker::finish() const {
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    const Buffer& output = *outputs_[i];
    if (output.bytes != 0 && (output.elements.empty() ||
                              std::ranges::count(output.elements, Time{0}, &Element::written) != 0))
      fault(0, concat("some of output ", i, " is never written"));
  }
  if (unfreed_count_ != 0) fault(0, "some memory is never freed");
}

}  // namespace lamina::detail::compiler
