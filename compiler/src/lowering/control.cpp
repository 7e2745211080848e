// Branches and loops. Scalars cross them in variables.
#include "cpu/runtime/buffers.h"
#include "lowering/body_writer.h"
#include "operations/loop.h"

namespace lamina::detail::compiler {
namespace {

Registers variables_for(Emitter& out, const Registers& first) {
  Registers variables;
  for (const Reg value : first) variables.push_back(out.variable(value));
  return variables;
}

Registers read_all(Emitter& out, const Registers& variables) {
  Registers values;
  for (const Reg variable : variables) values.push_back(out.read(variable));
  return values;
}

// Empty for a value that is in memory alone.
Registers registers_of(Elements& elements, ValueId id) {
  return elements.tiling.in_registers(id) ? elements.scalars_of(id) : Registers();
}

// Writes a body, and gives its first outputs to their variables.
void write_body(Emitter& out, const Body& body, const ScopePath& scope,
                const std::vector<Registers>& inputs, const std::vector<Registers>& variables) {
  BodyWriter writer(out, body, scope);
  const Program& program = body.tiling.program;
  for (std::size_t i = 0; i < inputs.size(); ++i)
    writer.elements.define(program.inputs[i], inputs[i]);
  writer.write();
  for (std::size_t i = 0; i < variables.size(); ++i) {
    if (variables[i].empty()) continue;
    const Registers values = writer.elements.scalars_of(program.outputs[i]);
    for (std::size_t j = 0; j < values.size(); ++j) out.assign(variables[i][j], values[j]);
  }
}

// A reverse loop goes down a stack, but up through each slice, which defeats the processor's own
// fetching.
void fetch_ahead(Emitter& out, const Place& stack, const Array& slice) {
  constexpr std::int64_t cache_line = cpu::cache_line;
  const std::int64_t size = size_of(stack.dtype),
                     length = stack.strides[0].is_symbolic() ? 0 : stack.strides[0].value();
  const bool is_small =
      is_at_most(stack.shape.numel() * size, static_cast<std::int64_t>(costs.cached_bytes));
  const std::int64_t most = is_small ? costs.most_fetched_cached_bytes : costs.most_fetched_bytes;
  if (!codegen::is_native(stack.dtype) || length * size <= cache_line || length * size > most ||
      !identical(tail(stack.shape, 1).numel(), length))
    return;
  for (std::int64_t i = 0; i < length; i += cache_line / size)
    out.emit({.op = Op::prefetch,
              .dtype = stack.dtype,
              .a = slice.pointer,
              .b = out.add(slice.offset, out.integer(i - costs.steps_fetched_ahead * length))});
}

Array lend_slice(Emitter& out, const Iteration::Slice& slice, Reg position) {
  Array stack = out.array_at(slice.stack);
  stack.offset = out.add(stack.offset, out.mul(position, stack.strides[0]));
  out.bind_buffer(slice.slice, stack.pointer, stack.offset);
  return stack;
}

// The stack of a conditional loop, which doubles when it is full.
struct GrowingStack {
  GrowingStack(Emitter& out, const Place& whole)
      : stack(whole),
        pointer(out.variable(out.emit(
            {.op = Op::resize, .is_pointer = true, .b = out.integer(codegen::arena_alignment)}))),
        room(out.variable(out.integer(0))) {}

  void make_room(Emitter& out, Reg position) const {
    out.nest(Op::branch, out.binary(Op::eq, position, out.read(room)), [&](Reg, bool is_full) {
      if (!is_full) return;
      const Reg count = out.add(out.add(position, position), out.integer(16));
      const Reg bytes = out.add(out.mul(count, out.extent(stack.strides[0] * size_of(stack.dtype))),
                                out.integer(codegen::arena_alignment));
      out.assign(
          pointer,
          out.emit({.op = Op::resize, .is_pointer = true, .a = out.read(pointer), .b = bytes}));
      out.assign(room, count);
    });
    out.bind_buffer(stack.buffer, out.read(pointer));
  }

  const Place& stack;
  Reg pointer, room;
};

class LoopWriter {
 public:
  LoopWriter(Elements& outer, const Iteration& step)
      : outer_(outer),
        out_(outer.out),
        step_(step),
        loop_(dynamic_cast<const Loop&>(*outer.program.operation(*step.call))),
        operands_(outer.program.operands(*step.call)),
        inputs_(operands_.size()) {
    for (const ValueId id : operands_.subspan(1, loop_.carry_count()))
      variables_.push_back(variables_for(out_, registers_of(outer, id)));
    for (const Iteration::Pair& pair : step.pairs)
      pointers_.push_back(
          variables_for(out_, {out_.pointer_of(pair.first), out_.pointer_of(pair.second)}));
    for (std::size_t i = loop_.first_shared(); i < operands_.size(); ++i)
      if (loop_.body().is_read(loop_.body().inputs[i]))
        inputs_[i] = registers_of(outer, operands_[i]);
  }

  void write() {
    if (loop_.plan().is_conditional) write_conditional();
    else write_counted();
    for (std::size_t i = 0; i < variables_.size(); ++i)
      outer_.define(step_.call->first_result + i, read_all(out_, variables_[i]));
    lend_pairs();
  }

 private:
  void lend_pairs() {
    for (std::size_t i = 0; i < pointers_.size(); ++i) {
      out_.bind_buffer(step_.pairs[i].current, out_.read(pointers_[i][0]));
      out_.bind_buffer(step_.pairs[i].next, out_.read(pointers_[i][1]));
    }
  }

  void write_step(Reg position) {
    inputs_[0] = {position};
    for (std::size_t i = 0; i < variables_.size(); ++i)
      inputs_[1 + i] = read_all(out_, variables_[i]);
    lend_pairs();
    if (loop_.plan().is_conditional) out_.emit({.op = Op::leave_unless, .a = inputs_[1][0]});
    for (const Iteration::Slice& slice : step_.read)
      if (const Array lent = lend_slice(out_, slice, position); loop_.plan().reverse)
        fetch_ahead(out_, slice.stack, lent);
    for (const GrowingStack& stack : growing_) stack.make_room(out_, position);
    for (const Iteration::Slice& slice : step_.written) lend_slice(out_, slice, position);
    write_body(out_, step_.body, outer_.origin_of(*step_.call).scope, inputs_, variables_);
    for (std::size_t i = 0; i < pointers_.size(); ++i) {
      if (!step_.pairs[i].swaps) continue;
      out_.assign(pointers_[i][0], out_.pointer_of(step_.pairs[i].next));
      out_.assign(pointers_[i][1], out_.pointer_of(step_.pairs[i].current));
    }
  }

  void write_conditional() {
    for (const Iteration::Slice& slice : step_.written) growing_.emplace_back(out_, slice.stack);
    const Reg counter = out_.variable(out_.integer(0));
    out_.nest(Op::repeat, 0, [&](Reg, bool) {
      const Reg position = out_.read(counter);
      write_step(position);
      out_.assign(counter, out_.add(position, out_.integer(1)));
    });
    for (const GrowingStack& grown : growing_) {
      out_.define_symbol(lone_symbol(grown.stack.shape[0]), out_.read(counter));
      const Reg pointer = out_.read(grown.pointer);
      out_.bind_buffer(grown.stack.buffer, pointer);
      out_.adopt(pointer);
    }
  }

  void write_counted() {
    const Reg count = out_.extent(outer_.program.type(operands_[0]).shape[0]),
              last = out_.sub(count, out_.integer(1));
    out_.nest(Op::loop, count, [&](Reg counter, bool) {
      const Reg position = loop_.plan().reverse ? out_.sub(last, counter) : counter;
      out_.note_below(position, count);
      write_step(position);
    });
  }

  Elements& outer_;
  Emitter& out_;
  const Iteration& step_;
  const Loop& loop_;
  ValueIds operands_;
  std::vector<Registers> inputs_;
  std::vector<Registers> variables_;  // by carry
  std::vector<Registers> pointers_;   // by pair: to the current buffer, and to the next
  std::vector<GrowingStack> growing_;
};

}  // namespace

void BodyWriter::write(const Branching& step) {
  const Instruction& call = *step.call;
  const ValueIds operands = elements.program.operands(call);
  const Reg predicate = elements.element(operands[0], {});
  std::vector<Registers> inputs, variables(call.result_count);
  for (const ValueId id : operands.subspan(1)) inputs.push_back(registers_of(elements, id));
  for (std::uint32_t i = 0; i < call.result_count; ++i) {
    const TensorType& result = elements.program.type(call.first_result + i);
    if (elements.tiling.in_registers(call.first_result + i))
      variables[i] = variables_for(
          out_, Registers(result.shape.numel().value(), out_.number(0, result.dtype)));
  }
  out_.nest(Op::branch, predicate, [&](Reg, bool holds) {
    write_body(out_, step.branches[holds ? 0 : 1], elements.origin_of(call).scope, inputs,
               variables);
  });
  for (std::uint32_t i = 0; i < call.result_count; ++i)
    elements.define(call.first_result + i, read_all(out_, variables[i]));
}

void BodyWriter::write(const Iteration& step) { LoopWriter(elements, step).write(); }

}  // namespace lamina::detail::compiler
