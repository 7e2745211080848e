#include "control/body_transforms.h"

#include <algorithm>

#include "batching/batch_level.h"
#include "modes/forward_level.h"
#include "modes/reverse_level.h"
#include "operations/indexing.h"
#include "support/messages.h"

namespace lamina::detail {

DualValues push_forward(TensorFunction function, const DualValues& inputs) {
  const ForwardLevel level;
  return level.leave(function(level.enter(inputs)));
}

BatchedValues over_lanes(TensorFunction function, Dim size, const BatchedValues& inputs) {
  const BatchLevel level(size, BatchLevel::running_kind());
  return level.leave(function(level.enter(inputs)));
}

Pullback::Pullback(TensorFunction function, const WatchedValues& inputs, WatchedValues& outputs,
                   Tensors& saved) {
  ReverseLevel level;
  Tensors entered = level.enter(inputs);
  inputs_ = level.positions_of(entered);
  const Tensors results = function(std::move(entered));
  outputs_ = level.positions_of(results);
  outputs = level.leave(results);
  tape_ = level.finish();
  saved = tape_.take_saved();
}

Cotangents Pullback::operator()(Leaves saved, Cotangents of_outputs, Cotangents so_far) const {
  std::vector<Seed> seeds;
  for (std::size_t i = 0; i < so_far.size(); ++i)
    seeds.push_back({inputs_[i], std::move(so_far[i])});
  for (std::size_t i = 0; i < of_outputs.size(); ++i)
    seeds.push_back({outputs_[i], std::move(of_outputs[i])});
  return tape_.pull(std::move(seeds), inputs_, saved);
}

Operation::Recorded record_vjp(TensorFunction function, const WatchedValues& inputs) {
  Operation::Recorded recorded;
  const auto pullback =
      std::make_shared<const Pullback>(function, inputs, recorded.outputs, recorded.saved);
  recorded.backward = AddingBackward{
      long_and_varying(inputs), [pullback](Leaves saved, Cotangents of_outputs, Cotangents so_far) {
        return (*pullback)(saved, std::move(of_outputs), std::move(so_far));
      }};
  return recorded;
}

Cotangents pull_by_replay(TensorFunction function, const WatchedValues& inputs,
                          Cotangents of_outputs, Cotangents so_far) {
  WatchedValues outputs;
  Tensors saved;
  const Pullback pullback(function, inputs, outputs, saved);
  return pullback(saved, std::move(of_outputs), std::move(so_far));
}

void require_repeatable(const Operation& operation) {
  if (operation.traits().effects == Effects::ordered)
    fail_in<TransformError>(
        operation.traits().name,
        "its derivative runs its function again, but that has effects. Move them outside.");
}

Variations varying_outputs(const Program& program, const WatchedValues& inputs) {
  TraceLevel scratch;
  const WatchedValues traced =
      watched(scratch.add_inputs(types_of(values_of(inputs))), varies_of(inputs));
  return varies_of(record_vjp(runner(program), traced).outputs);
}

Flags long_and_varying(const WatchedValues& inputs) {
  Flags flags;
  for (const auto& [value, varies, risk] : inputs)
    flags.push_back(varies && is_long(type_of(value)));
  return flags;
}

bool adds_at_once(const Cotangents& so_far) {
  return !is_tracing() &&
         std::ranges::any_of(so_far, [](const Cotangent& each) { return each.value.defined(); });
}

Variations varies_of(const WatchedValues& values) {
  Variations varies;
  for (const WatchedValue& each : values) varies.push_back(variation_of(each));
  return varies;
}

WatchedValues watched(Leaves values, const Variations& varies) {
  WatchedValues items;
  for (const Tensor& value : values)
    items.push_back(
        watched(value, items.size() < varies.size() ? varies[items.size()] : Variation()));
  return items;
}

}  // namespace lamina::detail
