#include "lowering/frame.h"

#include <algorithm>
#include <set>

#include "levels/check.h"
#include "operations/loop.h"
#include "plan/unrolling.h"
#include "primitives/calls.h"
#include "simplify/complex_parts.h"
#include "support/traps.h"

namespace lamina::detail::compiler {
namespace {

// Borrowed memory is read at each call.
Location location_of_constant(Emitter& out, const Tensor& constant) {
  if (!out.tiling.is_scalars(type_of(constant)) || node_of(constant).borrowed)
    return in_memory(out.constant_array(constant));
  Location numbers;
  if (is_floating(constant.dtype()))
    for (const double number : constant.to_vector())
      numbers.scalars.push_back(out.number(number, constant.dtype()));
  else
    for (const std::int64_t number : constant.to_vector<std::int64_t>())
      numbers.scalars.push_back(out.integer(number, constant.dtype()));
  return numbers;
}

}  // namespace

Frame::Frame(Emitter& out, const Program& program, ScopePath scope)
    : out_(out),
      program_(program),
      plan_(out.tiling, program, out.has_library()),
      scope_(std::move(scope)),
      values_(program.value_count()) {
  for (const Tensor& constant : program.constants())
    constants_.push_back(location_of_constant(out, constant));
}

const Instruction* Frame::inlined_maker(ValueId id) const {
  const Step position = is_constant(id) ? Schedule::none : plan_.makers[id];
  return position != Schedule::none && plan_.roles[position] == Role::inlined
             ? &program_.instructions()[position]
             : nullptr;
}

HostCall Frame::origin_of(const Instruction& call) const {
  return {.operator_name = call.operator_name,
          .site = call.site,
          .scope = joined_paths(scope_, program_.origin(call).scope)};
}

Array Frame::in_row_major(const Array& place, ValueId id) {
  Array flat = out_.array_at(place.memory->pointer, type(id), Order::row_major, true);
  flat.memory = place.memory;
  flat.offset = place.offset;
  return flat;
}

// A value that reaches an output by reshapes, writes and concatenations alone is made where it will
// end up. It must not be read after `last`, when something else may write there.
void Frame::plan_destination(ValueId id, Array place, Step last) {
  while (!is_constant(id) && plan_.makers[id] != Schedule::none && plan_.last_uses[id] <= last) {
    const Step position = plan_.makers[id];
    const Instruction& call = program_.instructions()[position];
    const ValueIds operands = program_.operands(call);
    const Role role = plan_.roles[position];
    if (!call.operation && call.primitive == Primitive::reshape &&
        (role == Role::inlined || role == Role::reshaping)) {
      if (!in_row_major(place, id).is_at(place)) return;
      id = operands[0];
      place = in_row_major(place, id);
    } else if (role == Role::write && !is_constant(operands[0]) &&
               plan_.last_uses[operands[0]] == position &&
               plan_.makers[operands[0]] != Schedule::none && !inlined_maker(operands[0])) {
      id = operands[0];
    } else {
      place.memory = std::make_shared<const Memory>(Memory{place.memory->pointer, true});
      if (!destinations_.emplace(id, place).second || role != Role::concatenation ||
          call.primitive == Primitive::complex)
        return;
      for (const Task& piece : pieces_of(call, place))
        plan_destination(piece.value, piece.target, position);
      return;
    }
  }
}

Array Frame::storage_for(ValueId id) {
  if (auto entry = destinations_.extract(id)) return std::move(entry.mapped());
  return out_.allocate(type(id), !is_constant(id) && plan_.is_row_major[id]
                                     ? Order::row_major
                                     : Order::long_axes_last);
}

std::optional<Array> Frame::existing_array(ValueId id) {
  if (at(id).array) return *at(id).array;
  const Instruction* view = inlined_maker(id);
  if (!view || !is_strided_view(program_, *view)) return std::nullopt;
  const ValueId source = program_.operands(*view)[0];
  const std::optional<Array> whole =
      out_.tiling.is_scalars(type(source)) ? array_of(source) : existing_array(source);
  if (!whole) return std::nullopt;
  return viewed(*whole, type(id).shape,
                [&](const Index& index) { return viewed_index(*view, index); });
}

Array Frame::array_of(ValueId id) {
  if (std::optional<Array> array = existing_array(id)) return std::move(*array);
  Array made{};
  out_.before_kernel([&] {
    made = out_.allocate(type(id), Order::row_major);
    run_tasks({{Task::Kind::store, id, made}});
  });
  // Scalars that are indexed by a variable once are likely to be again.
  if (!inlined_maker(id)) at(id).array = std::make_shared<const Array>(made);
  return made;
}

Location Frame::as_argument(ValueId id) {
  return out_.tiling.is_scalars(type(id)) ? Location{scalars_of(id), at(id).array}
                                          : in_memory(array_of(id));
}

// The value's own memory, if nothing reads it after that step.
std::optional<Array> Frame::reusable_buffer(ValueId id, Step step) {
  ValueId owner = id;
  for (const Instruction* view; (view = inlined_maker(owner)); owner = program_.operands(*view)[0])
    if (!is_strided_view(program_, *view) ||
        (view->primitive != Primitive::reshape && view->primitive != Primitive::permute))
      return std::nullopt;
  if (is_constant(owner) || plan_.last_uses[owner] > step) return std::nullopt;
  const std::shared_ptr<const Array>& array = at(owner).array;
  if (!array || array.use_count() > 1 || array->memory.use_count() > 1 ||
      !array->memory->is_writable)
    return std::nullopt;
  return existing_array(id);
}

bool Frame::reads(ValueId id, const Memory* memory, std::vector<ValueId>& seen) {
  if (at(id).array) return at(id).array->memory.get() == memory;
  const Instruction* call = inlined_maker(id);
  if (!call || std::ranges::count(seen, id) > 0) return false;
  seen.push_back(id);
  return std::ranges::any_of(program_.operands(*call),
                             [&](ValueId operand) { return reads(operand, memory, seen); });
}

void Frame::lower_write(const Instruction& call, Step step) {
  const ValueIds operands = program_.operands(call);
  const bool scatters = call.primitive != Primitive::update_slice;
  Task task{scatters ? Task::Kind::scatter : Task::Kind::store, operands.back(), {}, &call};
  // x[range] += y reads only the element that it writes.
  const Instruction* sum = scatters ? nullptr : inlined_maker(task.value);
  for (std::size_t i = 0;
       sum && sum->primitive == Primitive::add && i < 2 && task.kind == Task::Kind::store; ++i) {
    const Instruction* old = inlined_maker(program_.operands(*sum)[i]);
    const ValueId term = program_.operands(*sum)[1 - i];
    if (old && old->primitive == Primitive::slice && program_.operands(*old)[0] == operands[0] &&
        identical(type(term), type(task.value)) &&
        std::ranges::equal(program_.attributes(*old), program_.attributes(call),
                           [](Dim a, Dim b) { return identical(a, b); }))
      task = {Task::Kind::add, term, {}, &call};
  }
  std::optional<Array> whole = reusable_buffer(operands[0], step);
  std::vector<ValueId> seen;
  if (!whole || reads(task.value, whole->memory.get(), seen) ||
      (scatters && reads(operands[1], whole->memory.get(), seen))) {
    whole = storage_for(call.first_result);
    run_tasks({{Task::Kind::store, operands[0], *whole}});
  }
  task.target = scatters ? *whole : sliced(*whole, program_.attributes(call));
  run_tasks({std::move(task)});
  at(call.first_result) = in_memory(std::move(*whole));
}

std::vector<Task> Frame::pieces_of(const Instruction& concatenation, const Array& whole) {
  if (const ValueIds parts = program_.operands(concatenation);
      concatenation.primitive == Primitive::complex)
    return {{Task::Kind::store, parts[0], out_.part_of(whole, false)},
            {Task::Kind::store, parts[1], out_.part_of(whole, true)}};
  const int axis = static_cast<int>(program_.attributes(concatenation)[0].value());
  std::vector<Task> tasks;
  Dim start = 0;
  for (const ValueId piece : program_.operands(concatenation)) {
    const Range range{start, type(piece).shape[axis]};
    tasks.push_back(
        {Task::Kind::store, piece, sliced(whole, prim::ranges_along(whole.shape, axis, range))});
    start = start + range.count;
  }
  return tasks;
}

// Whether the value is in that place already.
bool Frame::is_at(ValueId id, const Array& place) {
  ValueId owner = id;
  while (const Instruction* view = inlined_maker(owner)) {
    if (!is_strided_view(program_, *view)) return false;
    owner = program_.operands(*view)[0];
  }
  const std::optional<Array> existing = at(owner).array ? existing_array(id) : std::nullopt;
  return existing && existing->is_at(place);
}

void Frame::lower_concatenation(const Instruction& call) {
  Array whole = storage_for(call.first_result);
  std::vector<Task> tasks = pieces_of(call, whole);
  std::erase_if(tasks, [&](const Task& task) { return is_at(task.value, task.target); });
  run_tasks(std::move(tasks));
  at(call.first_result) = in_memory(std::move(whole));
}

void Frame::lower_reshaping(const Instruction& call) {
  const ValueId source = program_.operands(call)[0];
  std::optional<Array> array = existing_array(source);
  if (!array || !in_row_major(*array, source).is_at(*array)) {
    array = destinations_.contains(source) ? storage_for(source)
                                           : out_.allocate(type(source), Order::row_major);
    run_tasks({{Task::Kind::store, source, *array}});
  }
  at(call.first_result) = in_memory(in_row_major(*array, call.first_result));
}

void Frame::lower_library_call(const Instruction& call) {
  HostCall host = origin_of(call);
  host.primitive = call.primitive;
  host.operation = program_.operation(call);
  host.operands = program_.types(program_.operands(call));
  std::vector<Array> arrays;
  for (const ValueId id : program_.operands(call)) arrays.push_back(array_of(id));
  for (ValueId id = call.first_result; id < call.first_result + call.result_count; ++id) {
    host.results.push_back(type(id));
    arrays.push_back(destinations_.contains(id) ? storage_for(id)
                                                : out_.allocate(type(id), Order::row_major));
    at(id) = in_memory(arrays.back());
  }
  if (!is_check(host.operation))
    return out_.call_host(std::move(host), arrays, program_.attributes(call));
  out_.nest(Op::branch, element(program_.operands(call).back(), {}), [&](Reg, bool fails) {
    if (fails) out_.call_host(host, arrays, {});
  });
}

void Frame::run_step(std::span<const Step> positions) {
  std::vector<Task> tasks;
  std::vector<ValueId> results;
  for (const Step position : positions) {
    const Instruction& call = program_.instructions()[position];
    const ValueId result = call.first_result;
    switch (plan_.roles[position]) {
      case Role::scalars: at(result).scalars = scalars_of(result); break;
      case Role::stored: tasks.push_back({Task::Kind::store, result, storage_for(result)}); break;
      case Role::reduced:
        tasks.push_back(
            {Task::Kind::reduce, program_.operands(call)[0], storage_for(result), &call});
        break;
      case Role::write: lower_write(call, position); break;
      case Role::concatenation: lower_concatenation(call); break;
      case Role::reshaping: lower_reshaping(call); break;
      case Role::library: lower_library_call(call); break;
      default:
        if (const auto* loop = dynamic_cast<const Loop*>(program_.operation(call).get()))
          lower_loop(call, *loop, position);
        else lower_cond(call, position);
    }
    if (results.size() < tasks.size()) results.push_back(result);
  }
  if (tasks.empty()) return;
  run_tasks(tasks);
  for (std::size_t i = 0; i < tasks.size(); ++i)
    at(results[i]) = in_memory(std::move(tasks[i].target));
}

std::vector<Location> Frame::write_outputs(const std::vector<Destination>& destinations) {
  std::vector<Location> outputs;
  std::vector<Task> tasks;
  for (const ValueId id : program_.outputs) {
    const auto& [array, alternative] = destinations[outputs.size()];
    if (!array) {
      outputs.push_back({scalars_of(id), nullptr});
      continue;
    }
    const bool stays = alternative && is_at(id, *alternative);
    if (!stays && !is_at(id, *array)) tasks.push_back({Task::Kind::store, id, *array});
    outputs.push_back(in_memory(stays ? *alternative : *array));
  }
  run_tasks(std::move(tasks));
  return outputs;
}

std::vector<Location> Frame::run(std::vector<Location> inputs,
                                 const std::vector<Destination>& destinations) {
  for (std::size_t i = 0; i < inputs.size(); ++i) at(program_.inputs[i]) = std::move(inputs[i]);
  for (std::size_t i = 0; i < destinations.size(); ++i)
    if (const std::optional<Array>& place = destinations[i].array)
      plan_destination(program_.outputs[i], *place, Schedule::none);
  std::vector<ValueId> by_last_use(values_.size());
  for (ValueId id = 0; id < by_last_use.size(); ++id) by_last_use[id] = id;
  const auto death = [&](ValueId id) {
    return plan_.makers[id] == Schedule::none || program_.is_read(id)
               ? plan_.last_uses[id]
               : plan_.steps[plan_.makers[id]];
  };
  std::ranges::stable_sort(by_last_use, {}, death);
  auto dying = by_last_use.begin();
  for (std::span rest(plan_.order); !rest.empty();) {
    const Step step = plan_.steps[rest[0]];
    const auto count =
        std::ranges::find_if(rest, [&](Step position) { return plan_.steps[position] != step; }) -
        rest.begin();
    for (; dying != by_last_use.end() && death(*dying) < step; ++dying) values_[*dying] = {};
    run_step(rest.first(count));
    rest = rest.subspan(count);
  }
  return write_outputs(destinations);
}

Lowered lower(const Program& program, const Tiling& tiling, bool is_strict, Reuse reuse,
              Library library) {
  const WithoutTraps quiet;  // it folds constants
  Emitter out(tiling, is_strict, reuse, library);
  std::set<int> symbols;
  for (const TensorType& type : program.types(program.inputs))
    for (const Dim extent : type.shape)
      for_each_symbol(extent, [&](int symbol) { symbols.insert(symbol); });
  std::int64_t argument = 0;
  for (const int symbol : symbols) out.define_symbol(symbol, out.size(argument++));

  argument = 0;
  std::vector<Location> inputs;
  std::vector<Destination> outputs;
  inputs.reserve(program.inputs.size());
  outputs.reserve(program.outputs.size());
  for (const ValueId id : program.inputs)
    inputs.push_back(in_memory(
        out.array_at(out.pointer(argument++), program.type(id), Order::row_major, false)));
  for (const ValueId id : program.outputs)
    outputs.push_back(
        {out.array_at(out.pointer(argument++), program.type(id), Order::row_major, true)});
  out.set_arena_argument(argument);
  Frame(out, program, nullptr).run(std::move(inputs), outputs);
  return out.finish({symbols.begin(), symbols.end()});
}

Lowered lower_for_cpu(const Program& traced, bool is_strict, Library library) {
  const Expansion expansion =
      library == Library::linked ? Expansion::thin_products : Expansion::all_products;
  const Program program =
      !is_strict && has_complex_values(traced)
          ? simplify(with_complex_split(simplify(traced, expansion, Checkpoints::kept), expansion),
                     expansion)
          : simplify(traced, expansion);
  // Some work along a looped axis needs the library.
  const Tiling tiling = library == Library::linked ? choose_tiling(program) : Tiling();
  return lower(program, tiling, is_strict, Reuse::freely, library);
}

}  // namespace lamina::detail::compiler
