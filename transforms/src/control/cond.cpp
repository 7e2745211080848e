#include "control/cond.h"

#include <lamina/operators/elementwise.h>
#include <lamina/operators/reduce.h>

#include <algorithm>

#include "batching/batch_level.h"
#include "checks/anomaly.h"
#include "control/body_transforms.h"
#include "primitives/calls.h"
#include "tracing/extraction.h"

namespace lamina::detail {
namespace {

// Whether a lane that does not take the branch may run it anyway: it cannot throw or hang, it is
// cheap, and masks keep what it computes out of the derivatives.
bool is_harmless(const Program& branch) {
  return std::ranges::all_of(branch.instructions(), [&](const Instruction& call) {
    if (call.operation) {
      const auto* inner = dynamic_cast<const Cond*>(branch.operation(call).get());
      return inner && is_harmless(*inner->bodies()[0]) && is_harmless(*inner->bodies()[1]);
    }
    switch (info_of(call.primitive).family) {
      case Family::along_axis:
      case Family::indexed: return false;
      case Family::matrices:
        return call.primitive == Primitive::matmul &&
               std::ranges::all_of(branch.operands(call), [&](ValueId id) {
                 return known(branch.type(id).shape.numel() <= 16);
               });
      default: return call.primitive != Primitive::wrap_index;
    }
  });
}

// The lanes that are not `chosen` get a detached copy of one that is.
Tensor with_stand_ins(const Tensor& lanes, const Tensor& chosen, const Tensor& first_chosen) {
  const Shape ones = all_ones(lanes.dim());
  const Device device = lanes.device();
  return where(prim::reshape(chosen.to(device), spliced(ones, 0, 1, chosen.shape())), lanes,
               prim::gather(detach(lanes), prim::reshape(first_chosen.to(device), ones), 0));
}

// The branch's outputs, which mean something only in the chosen lanes.
BatchedValues run_for(const Tensor& chosen, const Program& program, const BatchedValues& operands) {
  const Dim size = shape_of(chosen)[0];
  // Forward mode has no masks, so DetectAnomaly would report the NaNs of the other lanes.
  if (!detects_anomalies() && is_harmless(program))
    return over_lanes(runner(program), size, operands);
  return branch<BatchedValue>(any(chosen), [&](bool any_chosen) {
    if (!any_chosen) {
      const auto zeros = [&](const Tensors& lane) {
        return zeros_of(output_types(program, types_of(lane)));
      };
      return over_lanes(zeros, size, operands);
    }
    const Tensor first = prim::reduce(Primitive::argmax, prim::convert(chosen, int32), {0});
    BatchedValues safe = operands;
    for (auto& [value, is_batched] : safe)
      if (is_batched) value = with_stand_ins(value, chosen, first);
    return over_lanes(runner(program), size, safe);
  });
}

}  // namespace

Tensors call_cond(const Tensor& predicate, const Tensors& operands, Closure on_true,
                  Closure on_false) {
  std::vector<Closure> both;
  both.push_back(std::move(on_true));
  both.push_back(std::move(on_false));
  auto [branches, captures] = with_common_captures(std::move(both));
  return call(std::make_shared<Cond>(std::move(branches)),
              chained(Tensors{predicate}, operands, captures));
}

std::optional<GraphOperation::Pruned> Cond::pruned(const Flags& wanted) const {
  Program on_true = with_outputs(*bodies()[0], wanted),
          on_false = with_outputs(*bodies()[1], wanted);
  Flags kept(on_true.inputs.size());
  mark_needed_inputs(on_true, kept);
  mark_needed_inputs(on_false, kept);
  return Pruned{with_bodies({shared(with_inputs(std::move(on_true), kept)),
                             shared(with_inputs(std::move(on_false), kept))}),
                chained(Flags{true}, kept), wanted};
}

Tensors Cond::evaluate(Tensors inputs) const {
  const Program& taken = *bodies()[inputs[0] ? 0 : 1];
  inputs.erase(inputs.begin());
  return owned(run(taken, std::move(inputs)));
}

DualValues Cond::jvp(const DualValues& inputs) const {
  return branch<DualValue>(inputs[0].value, [&](bool which) {
    return push_forward(runner(*bodies()[which ? 0 : 1]), sublist(inputs, 1));
  });
}

// The backward pass runs the branch again, so it saves only the operands.
Operation::Recorded Cond::vjp(const WatchedValues& inputs) const {
  require_repeatable(*this);
  const WatchedValues operands = sublist(inputs, 1);
  Flags varies = varying_outputs(*bodies()[0], operands);
  const Flags others = varying_outputs(*bodies()[1], operands);
  for (std::size_t i = 0; i < varies.size(); ++i) varies[i] = varies[i] || others[i];

  const auto backward = [branches = bodies(), wanted = varies_of(operands)](
                            Leaves saved, const Cotangents& of_outputs) {
    return chained(Cotangents(1), branch<Cotangent>(saved[0], [&](bool which) {
                     return pull_by_replay(runner(*branches[which ? 0 : 1]),
                                           watched(saved.subspan(1), wanted), of_outputs);
                   }));
  };
  return {watched(call(shared_from_this(), values_of(inputs)), varies), values_of(inputs),
          backward};
}

std::optional<BatchedValues> Cond::batch(const BatchedValues& inputs) const {
  const Dim size = batch_size(inputs);
  const Tensor& predicate = inputs[0].value;
  const BatchedValues operands = sublist(inputs, 1);
  if (!inputs[0].is_batched)
    return branch<BatchedValue>(predicate, [&](bool which) {
      return over_lanes(runner(*bodies()[which ? 0 : 1]), size, operands);
    });

  const BatchedValues on_true = run_for(predicate, *bodies()[0], operands),
                      on_false = run_for(!predicate, *bodies()[1], operands);
  const BatchLevel level(size);
  const Tensor lane = level.batch(predicate);
  Tensors outputs = level.enter(on_true);
  const Tensors others = level.enter(on_false);
  for (std::size_t i = 0; i < outputs.size(); ++i)
    if (!is_same_node(on_true[i].value, on_false[i].value))
      outputs[i] = where(lane.to(outputs[i].device()), outputs[i], others[i]);
  return level.leave(outputs);
}

}  // namespace lamina::detail
