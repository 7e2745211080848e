// cond as a branch, and the loops as loops. Scalars cross them in variables, and the rest in
// memory.
#include "lowering/frame.h"
#include "operations/indexing.h"
#include "operations/loop.h"

namespace lamina::detail::compiler {
namespace {

using Scalars = SmallVector<Reg, 2>;

Scalars variables_for(Emitter& out, const Scalars& first) {
  Scalars variables;
  for (const Reg value : first) variables.push_back(out.variable(value));
  return variables;
}

Location read_all(Emitter& out, const Scalars& variables) {
  Location values;
  for (const Reg variable : variables) values.scalars.push_back(out.read(variable));
  return values;
}

void assign_all(Emitter& out, const Scalars& variables, const Location& values) {
  for (std::size_t i = 0; i < variables.size(); ++i) out.assign(variables[i], values.scalars[i]);
}

Array slice_of(Emitter& out, Array stack, Reg position) {
  stack.offset = out.add(stack.offset, out.mul(position, stack.strides[0]));
  stack.strides.erase(0);
  stack.shape = tail(stack.shape, 1);
  return stack;
}

// A reverse loop goes down a stack, but up through each slice, which defeats the processor's own
// fetching.
void fetch_ahead(Emitter& out, const Array& stack, Reg position) {
  constexpr std::int64_t cache_line = 64, most_bytes = 2048, steps_ahead = 4;
  const std::int64_t size = size_of(stack.dtype), length = out.known(stack.strides[0]).value_or(0);
  if (length * size <= cache_line || length * size > most_bytes ||
      !identical(tail(stack.shape, 1).numel(), length))
    return;
  const Reg start = out.add(stack.offset, out.mul(position, stack.strides[0]));
  for (std::int64_t i = 0; i < length; i += cache_line / size)
    out.emit({.op = Op::prefetch,
              .dtype = stack.dtype,
              .a = stack.memory->pointer,
              .b = out.add(start, out.integer(i - steps_ahead * length))});
}

// The same memory, as a body's own, so that it may write there.
Array lent(Array array) {
  array.memory = std::make_shared<const Memory>(*array.memory);
  return array;
}

// A carry in memory has two buffers, which change places unless the body writes in place. One that
// is only indexed stays in its operand's memory if it can, and has one buffer to spare.
struct Carry {
  TensorType type;
  Scalars variables = {};
  std::vector<Array> buffers = {};
  Reg current = 0, next = 0;  // variables that point to them
  Order order = Order::long_axes_last;
  std::optional<Array> home = {};

  Array array_at(Emitter& out, Reg variable) const {
    return out.array_at(out.read(variable), type, order, true);
  }
};

// The stack of a conditional loop, which doubles when it is full.
struct GrowingStack {
  GrowingStack(Emitter& out, const TensorType& slice_type)
      : slice(slice_type),
        pointer(out.variable(
            out.emit({.op = Op::resize, .is_pointer = true, .b = out.integer(arena_alignment)}))),
        room(out.variable(out.integer(0))) {}

  void make_room(Emitter& out, Reg position) const {
    out.nest(Op::branch, out.binary(Op::eq, position, out.read(room)), [&](Reg, bool is_full) {
      if (!is_full) return;
      const Reg count = out.add(out.add(position, position), out.integer(16));
      const Reg bytes =
          out.add(out.mul(count, out.extent(slice.shape.numel() * size_of(slice.dtype))),
                  out.integer(arena_alignment));
      out.assign(
          pointer,
          out.emit({.op = Op::resize, .is_pointer = true, .a = out.read(pointer), .b = bytes}));
      out.assign(room, count);
    });
  }

  TensorType slice;
  Reg pointer, room;
};

// A stack whose slices each have their long axes last.
Array stack_at(Emitter& out, Reg pointer, const TensorType& slice, Dim length) {
  Array stack = out.array_at(pointer, slice, Order::long_axes_last, true);
  stack.strides.insert(0, out.extent(slice.shape.numel()));
  stack.shape = joined(Shape{length}, slice.shape);
  return stack;
}

}  // namespace

// A result that is an operand but for a few writes takes over that operand's memory.
void Frame::lower_cond(const Instruction& call, Step step) {
  const ValueIds operands = program_.operands(call).subspan(1);
  const std::vector<ProgramPtr>& branches = as_graph_operation(program_.operation(call))->bodies();
  const Reg predicate = element(program_.operands(call)[0], {});
  std::vector<Location> inputs;
  for (const ValueId id : operands) inputs.push_back(as_argument(id));
  std::vector<Destination> destinations(call.result_count);
  std::vector<Scalars> variables(call.result_count);
  std::vector<std::optional<Array>> taken_over(operands.size());
  const Indexing uses[] = {indexing_of(*branches[0]), indexing_of(*branches[1])};
  for (std::uint32_t i = 0; i < call.result_count; ++i) {
    const TensorType& result = type(call.first_result + i);
    if (out_.tiling.is_scalars(result)) {
      variables[i] =
          variables_for(out_, Scalars(result.shape.numel().value(), out_.number(0, result.dtype)));
      continue;
    }
    for (const Indexing& use : uses) {
      const std::optional<std::size_t> origin = use.outputs[i];
      if (!origin || !use.inputs[*origin].is_written || destinations[i].alternative ||
          taken_over[*origin] || !identical(type(operands[*origin]), result))
        continue;
      Location& input = inputs[*origin];
      if (!existing_array(operands[*origin])) continue;
      input = {};
      destinations[i].alternative = taken_over[*origin] = reusable_buffer(operands[*origin], step);
      if (!taken_over[*origin]) input = as_argument(operands[*origin]);
    }
    destinations[i].array = storage_for(call.first_result + i);
  }
  out_.nest(Op::branch, predicate, [&](Reg, bool holds) {
    std::vector<Location> given = inputs;
    for (std::size_t i = 0; i < given.size(); ++i)
      if (const std::optional<Array>& array = taken_over[i]) given[i] = in_memory(lent(*array));
    Frame branch(out_, *branches[holds ? 0 : 1], origin_of(call).scope);
    const std::vector<Location> outputs = branch.run(std::move(given), destinations);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      assign_all(out_, variables[i], outputs[i]);
      if (const std::optional<Array>& home = destinations[i].alternative)
        copy_home(call.first_result + i, outputs[i], *home);
    }
  });
  for (std::uint32_t i = 0; i < call.result_count; ++i) {
    auto& [array, alternative] = destinations[i];
    if (alternative) array = std::move(alternative);
    at(call.first_result + i) = array ? in_memory(std::move(*array)) : read_all(out_, variables[i]);
  }
}

// For a result that a body could not make in place after all.
void Frame::copy_home(ValueId result, const Location& made, const Array& home) {
  if (made.array->is_at(home)) return;
  at(result) = made;
  run_tasks({{Task::Kind::store, result, home}});
  at(result) = {};
}

void Frame::lower_loop(const Instruction& call, const Loop& loop, Step step) {
  const ValueIds operands = program_.operands(call);
  const Program& body = loop.body();
  const bool is_conditional = loop.plan().is_conditional;
  const std::size_t carried = loop.carry_count();

  std::vector<Carry> carries;
  std::vector<Task> first_values;
  const std::vector<Access> accesses = indexing_of(loop, program_.types(operands)).inputs;
  for (const ValueId id : operands.subspan(1, carried)) {
    Carry& carry = carries.emplace_back(Carry{type(id)});
    if (out_.tiling.is_scalars(carry.type)) {
      carry.variables = variables_for(out_, scalars_of(id));
      continue;
    }
    if (const Access& access = accesses[carries.size()]; !access.is_whole) {
      if (access.is_flattened) carry.order = Order::row_major;
      carry.home = reusable_buffer(id, step);
      // Another operand may be the same memory.
      for (std::size_t i = 1; carry.home && i < operands.size(); ++i) {
        std::vector<ValueId> seen;
        if (i != carries.size() && reads(operands[i], carry.home->memory.get(), seen))
          carry.home.reset();
      }
    }
    if (carry.home) {
      carry.buffers = {out_.allocate(carry.type, carry.order)};
      continue;
    }
    for (Reg* variable : {&carry.current, &carry.next})
      *variable = out_.variable(
          carry.buffers.emplace_back(out_.allocate(carry.type, carry.order)).memory->pointer);
    first_values.push_back({Task::Kind::store, id, carry.buffers[0]});
  }
  run_tasks(std::move(first_values));
  std::vector<Location> inputs(operands.size());
  for (std::size_t i = loop.first_stack(); i < operands.size(); ++i)
    if (body.is_read(body.inputs[i]))
      inputs[i] =
          i < loop.first_shared() ? in_memory(array_of(operands[i])) : as_argument(operands[i]);

  std::vector<Array> stacks;
  std::vector<GrowingStack> growing;
  for (std::size_t i = carried; i < body.outputs.size(); ++i) {
    const ValueId id = call.first_result + i;
    const TensorType& slice = body.type(body.outputs[i]);
    if (is_conditional) {
      growing.emplace_back(out_, slice);
    } else if (destinations_.contains(id) || plan_.is_row_major[id]) {
      stacks.push_back(storage_for(id));
    } else {
      const Array room = out_.allocate(type(id), Order::row_major);
      stacks.emplace_back(stack_at(out_, room.memory->pointer, slice, room.shape[0])).memory =
          room.memory;
    }
  }

  const auto write_step = [&](Reg position) {
    std::vector<Location> given = inputs;
    std::vector<Destination> destinations(carried);
    given[0].scalars = {position};
    for (std::size_t i = 0; i < carried; ++i) {
      if (carries[i].buffers.empty()) {
        given[1 + i] = read_all(out_, carries[i].variables);
        continue;
      }
      const Carry& carry = carries[i];
      const Array current = carry.home ? *carry.home : carry.array_at(out_, carry.current);
      destinations[i] = {carry.home ? carry.buffers[0] : carry.array_at(out_, carry.next), current};
      given[1 + i] = in_memory(lent(current));
    }
    if (is_conditional) out_.emit({.op = Op::leave_unless, .a = given[1].scalars[0]});
    for (std::size_t i = loop.first_stack(); i < loop.first_shared(); ++i) {
      if (!given[i].array) continue;
      if (loop.plan().reverse && codegen::is_native(given[i].array->dtype))
        fetch_ahead(out_, *given[i].array, position);
      given[i] = in_memory(slice_of(out_, *given[i].array, position));
    }
    for (const Array& stack : stacks) destinations.push_back({slice_of(out_, stack, position)});
    for (const GrowingStack& stack : growing) {
      stack.make_room(out_, position);
      destinations.push_back(
          {slice_of(out_, stack_at(out_, out_.read(stack.pointer), stack.slice, 0), position)});
    }
    const std::vector<Location> outputs =
        Frame(out_, body, origin_of(call).scope).run(std::move(given), destinations);
    for (std::size_t i = 0; i < carried; ++i) {
      assign_all(out_, carries[i].variables, outputs[i]);
      const std::optional<Array>& before = destinations[i].alternative;
      if (const std::optional<Array>& home = carries[i].home) {
        copy_home(call.first_result + i, outputs[i], *home);
        continue;
      }
      if (!before || outputs[i].array->memory->pointer == before->memory->pointer) continue;
      out_.assign(carries[i].current, outputs[i].array->memory->pointer);
      out_.assign(carries[i].next, before->memory->pointer);
    }
  };

  if (is_conditional) {
    const Reg counter = out_.variable(out_.integer(0));
    out_.nest(Op::repeat, 0, [&](Reg, bool) {
      const Reg position = out_.read(counter);
      write_step(position);
      out_.assign(counter, out_.add(position, out_.integer(1)));
    });
    for (const GrowingStack& stack : growing) {
      const Dim length = type(call.first_result + carried).shape[0];
      out_.define_symbol(lone_symbol(length), out_.read(counter));
      const Reg pointer = out_.read(stack.pointer);
      stacks.emplace_back(stack_at(out_, pointer, stack.slice, length)).memory =
          out_.adopt(pointer);
    }
  } else {
    const Reg count = out_.extent(type(operands[0]).shape[0]),
              last = out_.sub(count, out_.integer(1));
    out_.nest(Op::loop, count, [&](Reg counter, bool) {
      const Reg position = loop.plan().reverse ? out_.sub(last, counter) : counter;
      out_.note_below(position, count);
      write_step(position);
    });
  }

  ValueId result = call.first_result;
  for (const Carry& carry : carries) {
    if (carry.buffers.empty()) {
      at(result++) = read_all(out_, carry.variables);
      continue;
    }
    if (carry.home) {
      at(result++) = in_memory(*carry.home);
      continue;
    }
    // It is in one of the two, so it keeps both.
    Array last = carry.array_at(out_, carry.current);
    const auto both =
        std::make_shared<std::pair<Memory, std::vector<Array>>>(*last.memory, carry.buffers);
    last.memory = {both, &both->first};
    at(result++) = in_memory(std::move(last));
  }
  for (Array& stack : stacks) at(result++) = in_memory(std::move(stack));
}

}  // namespace lamina::detail::compiler
