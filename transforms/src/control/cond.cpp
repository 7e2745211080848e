#include "control/cond.h"

#include <lamina/operators/elementwise.h>
#include <lamina/operators/reduce.h>

#include <algorithm>

#include "batching/batch_level.h"
#include "checks/anomaly.h"
#include "control/aliases.h"
#include "control/differentiated_outputs.h"
#include "control/linearization.h"
#include "primitives/calls.h"

namespace lamina::detail {
namespace {

class CondWithRules final : public Cond {
 public:
  explicit CondWithRules(std::vector<ProgramPtr> branches) : Cond(std::move(branches)) {}

  OperationPtr with_bodies(std::vector<ProgramPtr> branches) const override {
    return std::make_shared<CondWithRules>(std::move(branches));
  }
  DualValues jvp(const DualValues& inputs) const override;
  Recorded vjp(const WatchedValues& inputs) const override;
  std::optional<BatchedValues> batch(const BatchedValues& inputs) const override;
};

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
  // In forward mode, DetectAnomaly would report the NaNs of the other lanes before `where` drops
  // them.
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

template <class Item>
std::vector<Item> either(std::vector<Item> a, const std::vector<Item>& b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = std::max<Item>(a[i], b[i]);
  return a;
}

}  // namespace

Tensors call_cond(const Tensor& predicate, const Tensors& operands, Closure on_true,
                  Closure on_false) {
  std::vector<Closure> both;
  both.push_back(std::move(on_true));
  both.push_back(std::move(on_false));
  auto [branches, captures] = with_common_captures(std::move(both));
  const auto cond = std::make_shared<CondWithRules>(std::move(branches));
  const Tensors all = chained(operands, captures);
  if (has_long_twins(all))
    return branch<Tensor>(predicate,
                          [&](bool which) { return run(*cond->bodies()[which ? 0 : 1], all); });
  return call_past(cond, cond->bodies(), chained(Tensors{predicate}, all));
}

DualValues CondWithRules::jvp(const DualValues& inputs) const {
  return branch<DualValue>(inputs[0].value, [&](bool which) {
    return push_forward(runner(*bodies()[which ? 0 : 1]), sublist(inputs, 1));
  });
}

// The backward pass runs the branch again. It saves the predicate, the operands that either branch
// needs, and what each stores, which is zeros for the one that is not taken.
Operation::Recorded CondWithRules::vjp(const WatchedValues& inputs) const {
  require_repeatable(*this);
  const WatchedValues operands = sublist(inputs, 1);
  const Tensors values = values_of(operands);
  const std::vector<Access> accesses =
      sublist(indexing_of(*this, types_of(values_of(inputs))).inputs, 1);
  const auto splits = std::make_shared<const std::array<Linearization, 2>>(
      std::array{Linearization(bodies()[0], operands, accesses),
                 Linearization(bodies()[1], operands, accesses)});
  const Linearization &on_true = splits->front(), &on_false = splits->back();
  const Flags needs = either(on_true.needs(), on_false.needs());
  const std::size_t count = on_true.output_varies().size();

  const auto forward = [&](bool which) {
    const Tensors own = run(*(which ? on_true : on_false).forward(), values);
    const Tensors others = zeros_of(
        sublist(output_types(*(which ? on_false : on_true).forward(), types_of(values)), count));
    return which ? chained(own, others)
                 : chained(sublist(own, 0, count), others, sublist(own, count));
  };
  const Tensors results =
      on_true.stored_count() + on_false.stored_count() > 0 || holds_custom_rules(*this)
          ? branch<Tensor>(inputs[0].value, forward)
          : call(shared_from_this(), values_of(inputs));

  const auto backward = [splits, needs](Leaves saved, Cotangents of_outputs, Cotangents so_far) {
    so_far.erase(so_far.begin());
    const auto pull = [&](bool which, Cotangents seeds, Cotangents sums) {
      const Linearization& split = (*splits)[which ? 0 : 1];
      const Leaves stored = saved.subspan(1 + std::ranges::count(needs, true));
      return split.backward(
          selected(saved.subspan(1), selected(split.needs(), needs)),
          copied(which ? stored.first(split.stored_count()) : stored.last(split.stored_count())),
          std::move(seeds), std::move(sums));
    };
    if (adds_at_once(so_far) && !wrapper_of(without_closed_levels(saved[0])))
      return chained(Cotangents(1),
                     pull(static_cast<bool>(saved[0]), std::move(of_outputs), std::move(so_far)));
    return chained(Cotangents(1), branch<Cotangent>(saved[0], [&](bool which) {
                     return pull(which, of_outputs, so_far);
                   }));
  };
  return {watched(Leaves(results).first(count),
                  either(on_true.output_varies(), on_false.output_varies())),
          chained(Tensors{inputs[0].value}, selected(values, needs), sublist(results, count)),
          AddingBackward{long_and_varying(inputs), backward}};
}

std::optional<BatchedValues> CondWithRules::batch(const BatchedValues& inputs) const {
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
