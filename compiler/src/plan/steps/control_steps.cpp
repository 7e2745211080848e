// cond as a branch, and the loops as loops. Scalars cross them in registers, and the rest in
// memory.
#include <algorithm>

#include "operations/indexing.h"
#include "operations/loop.h"
#include "plan/steps/steps.h"

namespace lamina::detail::compiler {
namespace {

Given as_argument(Storage& storage, ValueId id) {
  if (!storage.tiling.in_registers(id)) return {put_in_memory(storage, id).place};
  const std::optional<Held> held = storage.find(id);
  return {held ? std::optional(held->place) : std::nullopt};
}

// An operand's memory, if nothing else will read it: no later task, and no other operand.
std::optional<Held> taken_over(const Storage& storage, ValueIds operands, std::size_t operand) {
  std::optional<Held> held = storage.reusable(operands[operand]);
  for (std::size_t i = 0; held && i < operands.size(); ++i)
    if (i != operand && storage.reads(operands[i], held->region)) return std::nullopt;
  return held;
}

// A result that is an operand but for a few writes takes over that operand's memory.
void plan_cond(Storage& storage, const Instruction& call) {
  const Program& program = storage.program;
  const ValueIds operands = program.operands(call).subspan(1);
  const Tiling branches[] = {storage.tiling.body(call, 0), storage.tiling.body(call, 1)};
  const Indexing uses[] = {indexing_of(branches[0].program), indexing_of(branches[1].program)};
  std::vector<Given> inputs;
  for (const ValueId id : operands) inputs.push_back(as_argument(storage, id));
  std::vector<Destination> destinations(call.result_count);
  std::vector<std::pair<ValueId, Held>> results;
  for (std::uint32_t i = 0; i < call.result_count; ++i) {
    const ValueId id = call.first_result + i;
    if (storage.tiling.in_registers(id)) continue;
    std::optional<Held> home;
    for (const Indexing& use : uses) {
      const std::optional<std::size_t> origin = use.outputs[i];
      if (home || !origin || !use.inputs[*origin].is_written || inputs[*origin].is_writable ||
          !identical(program.type(operands[*origin]), program.type(id)))
        continue;
      home = taken_over(storage, operands, *origin);
      if (home) inputs[*origin] = {home->place, true};
    }
    const Held own = storage.storage_for(id, storage.order_for(id));
    destinations[i] = {own.place, home ? std::optional(home->place) : std::nullopt, true};
    results.emplace_back(id, home.value_or(own));
  }
  Branching step{&call, {}};
  for (const Tiling& branch : branches)
    step.branches.push_back(plan_body(storage.plan, branch, inputs, destinations).body);
  storage.add({std::move(step)});
  for (auto& [id, held] : results) storage.define(id, std::move(held));
}

class LoopPlanner {
 public:
  LoopPlanner(Storage& storage, const Instruction& call, const Loop& loop)
      : storage_(storage),
        program_(storage.program),
        call_(call),
        loop_(loop),
        body_(storage.tiling.body(call, 0)),
        operands_(program_.operands(call)),
        inputs_(operands_.size()),
        destinations_(call.result_count) {}

  void run() {
    plan_carries();
    for (std::size_t i = loop_.first_stack(); i < operands_.size(); ++i) {
      if (!body_.program.is_read(body_.program.inputs[i])) continue;
      inputs_[i] = i < loop_.first_shared()
                       ? Given{slice_of(put_in_memory(storage_, operands_[i]).place, read_)}
                       : as_argument(storage_, operands_[i]);
    }
    for (std::size_t i = loop_.carry_count(); i < call_.result_count; ++i) plan_stack(i);
    PlannedBody planned = plan_body(storage_.plan, body_, inputs_, destinations_);
    std::vector<Iteration::Pair> pairs;
    for (const auto& [carry, pair] : pairs_) pairs.emplace_back(pair).swaps = !planned.stays[carry];
    storage_.add({Iteration{&call_, std::move(pairs), std::move(read_), std::move(written_),
                            std::move(planned.body)}});
    for (auto& [id, held] : results_) storage_.define(id, std::move(held));
  }

 private:
  // One that is only indexed stays in its operand's memory if it can, and has one buffer to spare.
  void plan_carries() {
    const std::vector<Access> accesses = indexing_of(loop_, program_.types(operands_)).inputs;
    std::vector<std::pair<ValueId, Place>> first_values;
    for (std::size_t i = 0; i < loop_.carry_count(); ++i) {
      const ValueId id = operands_[1 + i];
      if (storage_.tiling.in_registers(id)) continue;
      const Access& access = accesses[1 + i];
      const Axes order = !access.is_whole && access.is_flattened
                             ? row_major_order(program_.type(id))
                             : storage_.tiling.space_of(id).loops_last();
      const Place first = storage_.allocate(program_.type(id), order).place;
      std::optional<Held> home =
          access.is_whole ? std::nullopt : taken_over(storage_, operands_, 1 + i);
      if (home) {
        destinations_[i] = {first, home->place, true};
      } else {
        Place current = first, next = first;
        current.buffer = storage_.lend();
        next.buffer = storage_.lend();
        pairs_[i] = {first.buffer, storage_.allocate(program_.type(id), order).place.buffer,
                     current.buffer, next.buffer};
        first_values.emplace_back(id, first);
        destinations_[i] = {next, current};
        home = storage_.in_new_region(current, true);
      }
      inputs_[1 + i] = {home->place, true};
      results_.emplace_back(call_.first_result + i, *home);
    }
    plan_copies(storage_, first_values);
  }

  Place slice_of(const Place& stack, std::vector<Iteration::Slice>& slices) {
    slices.push_back({stack, storage_.lend()});
    return {slices.back().slice, 0, tail(stack.strides, 1), tail(stack.shape, 1), stack.dtype};
  }

  // Each of its slices has its loops last.
  void plan_stack(std::size_t output) {
    const ValueId id = call_.first_result + output;
    const TensorType& type = program_.type(id);
    const Space slice = body_.space_of(body_.program.outputs[output]);
    Axes order{0};
    for (const int axis : slice.loops_last()) order.push_back(axis + 1);
    const Held stack =
        loop_.plan().is_conditional
            ? storage_.in_new_region(dense_place(storage_.lend(), type, order, type.shape), true)
            : storage_.storage_for(
                  id, storage_.fusion.is_row_major[id] ? storage_.order_for(id) : order);
    destinations_[output] = {slice_of(stack.place, written_)};
    results_.emplace_back(id, stack);
  }

  Storage& storage_;
  const Program& program_;
  const Instruction& call_;
  const Loop& loop_;
  const Tiling body_;
  const ValueIds operands_;
  std::vector<Given> inputs_;
  std::vector<Destination> destinations_;
  std::map<std::size_t, Iteration::Pair> pairs_;  // by carry
  std::vector<Iteration::Slice> read_, written_;
  std::vector<std::pair<ValueId, Held>> results_;
};

}  // namespace

void plan_control(Storage& storage, const Instruction& call) {
  if (const auto* loop = dynamic_cast<const Loop*>(storage.program.operation(call).get()))
    LoopPlanner(storage, call, *loop).run();
  else plan_cond(storage, call);
}

}  // namespace lamina::detail::compiler
