#include "modes/reverse_level.h"

#include <algorithm>

#include "checks/boundary.h"
#include "support/messages.h"

namespace lamina::detail {

Tensor ReverseLevel::wrap_at(Position position, Tensor value, Risk risk) const {
  Tensor tensor = wrap(std::move(value));
  mutable_wrapper(tensor).position = position;
  mutable_wrapper(tensor).risk = risk;
  if (is_confined()) mutable_wrapper(tensor).tangent = token_;
  return tensor;
}

Tensor ReverseLevel::wrap_derivative(Tensor value, Positions sources) {
  const Position position = recording_.add_derivative(value, sources);
  Tensor tensor = wrap_at(position, std::move(value), Risk::none);
  mutable_wrapper(tensor).is_derivative = true;
  return tensor;
}

Tensor ReverseLevel::watch(Tensor value, Risk risk) {
  const Position position = recording_.add_input(value, risk);
  return wrap_at(position, std::move(value), risk);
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
  Tensors results;
  {
    struct Restore {
      ~Restore() { flag = previous; }
      bool& flag;
      bool previous;
    } const restore{sweeping_, std::exchange(sweeping_, true)};
    results = recording_.gradients(std::move(seeds), wanted);
  }
  for (Tensor& result : results) {
    result = unwrapped(result);
    result = as_own_derivative(result,
                               [&](Tensor value) { return wrap_derivative(std::move(value), {}); });
  }
  return results;
}

void ReverseLevel::tell_levels_above() const {
  for (Level* level = VisibleLevels::innermost; level && level != this; level = level->below())
    level->note_change_below();
}

void ReverseLevel::set_paused(bool paused) {
  tell_levels_above();
  if (recording_.side) recording_.side->cut();  // so that no thread goes on writing to it
  paused_ = paused;
}

std::uint64_t ReverseLevel::mark() {
  static constinit std::atomic<std::uint64_t> marks_made = 0;
  tell_levels_above();
  marks_.push_back({++marks_made, recording_.next_position(),
                    recording_.side ? recording_.side->cut() : SideTape::Length()});
  try {
    begin_era();
  } catch (...) {
    marks_.pop_back();
    throw;
  }
  return marks_.back().number;
}

bool ReverseLevel::rewind(std::uint64_t mark) {
  const std::size_t era =
      std::ranges::upper_bound(marks_, mark, {}, &Mark::number) - marks_.begin();
  const Mark target = era > 0 ? marks_[era - 1] : Mark{0, not_recorded + 1, {}};
  if (target.number != mark) return false;
  tell_levels_above();
  if (recording_.side) recording_.side->rewind(target.side, target.position);
  restart_era(era, target.position - 1);
  recording_.rewind(target.position);
  marks_.resize(era);
  return true;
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
  Risk risk = Risk::none;
  bool is_derivative = true;
  for (const Operand& input : call.inputs) {
    const Wrapper* wrapper = own_wrapper(*input);
    parents.push_back(wrapper ? wrapper->position : not_recorded);
    if (wrapper) {
      reads |= rule.reads_for(values.size());
      risk = std::max(risk, wrapper->risk);
      is_derivative = is_derivative && wrapper->is_derivative;
    }
    values.emplace_back(unwrapped(input));
  }
  for (std::size_t i = 0; i < readable_inputs; ++i)
    if (includes(reads, i)) values[i].donated = false;
  const Call below{call.primitive, values, call.attributes};
  risk = risk_after(call, risk);
  Tensor output = bind(below);
  if (!rule || !is_recording()) return as_constant(call, std::move(output));
  if (is_derivative) return wrap_derivative(std::move(output), parents);
  const Position position = recording_.add_call(below, reads, parents, output, risk);
  return wrap_at(position, std::move(output), risk);
}

Tensors ReverseLevel::process(const OperationPtr& operation, Tensors inputs) {
  const Operation::Traits traits = operation->traits();
  if (!traits.has_derivatives) return look_through(*operation, std::move(inputs));
  if (traits.is_collective() && is_confined())
    fail_in<TransformError>("checkpoint",
                            "with call_again, its function cannot exchange values with other "
                            "processes. Make the exchange outside it.");
  const WatchedValues given = leave(inputs);
  if (!is_recording()) return call(operation, values_of(given));
  if (has_only_derivatives(inputs) && !traits.is_collective()) {
    Tensors outputs = call(operation, values_of(given));
    for (Tensor& output : outputs)
      if (can_vary(output)) output = wrap_derivative(std::move(output), positions_of(inputs));
    return outputs;
  }

  Operation::Recorded recorded = operation->vjp(given);
  Tensors outputs = values_of(recorded.outputs);
  const bool is_always_pulled = traits.is_collective() && recorded.backward;
  if (!is_always_pulled && std::ranges::none_of(recorded.outputs, &WatchedValue::varies))
    return outputs;
  const Position first = recording_.add_operation(traits, recorded, positions_of(inputs));
  for (Position i = 0; i < outputs.size(); ++i)
    if (recorded.outputs[i].varies)
      outputs[i] = wrap_at(first + i, prim::strong(outputs[i]), recorded.outputs[i].risk);
  return outputs;
}

Tensors ReverseLevel::enter(const WatchedValues& inputs) {
  Tensors tensors;
  for (const auto& [value, varies, risk] : inputs)
    tensors.push_back(varies ? watch(value, risk) : value);
  return tensors;
}

WatchedValues ReverseLevel::leave(Leaves tensors) const {
  WatchedValues values;
  for (const Tensor& tensor : tensors) {
    const Wrapper* wrapper = own_wrapper(tensor);
    values.push_back({unwrapped(tensor), wrapper != nullptr, wrapper ? wrapper->risk : Risk::none});
  }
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

}  // namespace lamina::detail
