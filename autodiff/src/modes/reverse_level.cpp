#include "modes/reverse_level.h"

#include <algorithm>

#include "checks/boundary.h"

namespace lamina::detail {

Tensor ReverseLevel::wrap_at(Position position, Tensor value) const {
  Tensor tensor = wrap(std::move(value));
  fresh(tensor).position = position;
  return tensor;
}

Tensor ReverseLevel::watch(Tensor value) {
  const Position position = recording_.add_input(value);
  return wrap_at(position, std::move(value));
}

Position ReverseLevel::position_of(const Tensor& tensor) const {
  const Wrapper* wrapper = own_wrapper(tensor);
  return wrapper ? wrapper->position : not_recorded;
}

std::vector<Position> ReverseLevel::positions_of(Leaves tensors) const {
  std::vector<Position> positions;
  positions.reserve(tensors.size());
  for (const Tensor& tensor : tensors) positions.push_back(position_of(tensor));
  return positions;
}

Tensors ReverseLevel::gradients(std::vector<Seed> seeds, Positions wanted) {
  struct Restore {
    ~Restore() { flag = previous; }
    bool& flag;
    bool previous;
  } const restore{sweeping_, std::exchange(sweeping_, true)};
  Tensors results = recording_.gradients(std::move(seeds), wanted);
  for (Tensor& result : results) result = unwrapped(result);
  return results;
}

Recording ReverseLevel::finish() {
  close();
  return std::move(recording_);
}

Tensor ReverseLevel::process(const Call& call) {
  const Rule& rule = rule_of(call);
  Operands values;
  SmallVector<Position, 3> parents;
  Reads reads = 0;
  for (const Operand& input : call.inputs) {
    if (parents.emplace_back(position_of(*input)) != not_recorded)
      reads |= rule.reads_for(values.size());
    values.emplace_back(unwrapped(input));
  }
  for (std::size_t i = 0; i < readable_inputs; ++i)
    if (includes(reads, i)) values[i].donated = false;
  const Call below{call.primitive, values, call.attributes};
  Tensor output = bind(below);
  if (!rule || sweeping_) return output;
  const Position position = recording_.add_call(below, reads, parents, output);
  return wrap_at(position, std::move(output));
}

Tensors ReverseLevel::process(const OperationPtr& operation, Tensors inputs) {
  const Operation::Traits traits = operation->traits();
  if (!traits.has_derivatives) return look_through(*operation, std::move(inputs));
  const WatchedValues given = leave(inputs);
  if (sweeping_) return call(operation, values_of(given));

  Operation::Recorded recorded = operation->vjp(given);
  Tensors outputs = values_of(recorded.outputs);
  const bool is_always_pulled = traits.is_collective() && recorded.backward;
  if (!is_always_pulled && std::ranges::none_of(recorded.outputs, &WatchedValue::varies))
    return outputs;
  const Position first = recording_.add_operation(traits, recorded, positions_of(inputs));
  for (Position i = 0; i < outputs.size(); ++i)
    if (recorded.outputs[i].varies) outputs[i] = wrap_at(first + i, prim::strong(outputs[i]));
  return outputs;
}

Tensors ReverseLevel::enter(const WatchedValues& inputs) {
  Tensors tensors;
  for (const auto& [value, varies] : inputs) tensors.push_back(varies ? watch(value) : value);
  return tensors;
}

WatchedValues ReverseLevel::leave(Leaves tensors) const {
  WatchedValues values;
  for (const Tensor& tensor : tensors)
    values.push_back({unwrapped(tensor), own_wrapper(tensor) != nullptr});
  return values;
}

RecordedRun record(const char* caller, const Arguments& primals, FlatBody body) {
  ReverseLevel level;
  Tensors watched = admitted_primals(caller, level, primals);
  for (Tensor& leaf : watched) leaf = level.watch(std::move(leaf));
  FlatTree output = admitted_output(caller, level, body(watched));
  std::vector<Position> outputs = level.positions_of(output.leaves);
  for (Tensor& leaf : output.leaves) leaf = level.unwrapped(leaf);
  return {std::move(output), level.positions_of(watched), std::move(outputs), level.finish()};
}

std::vector<Seed> seeds_at(Positions positions, Leaves cotangents) {
  std::vector<Seed> seeds;
  seeds.reserve(positions.size());
  for (std::size_t i = 0; i < positions.size(); ++i)
    seeds.push_back({positions[i], {cotangents[i]}});
  return seeds;
}

}  // namespace lamina::detail
