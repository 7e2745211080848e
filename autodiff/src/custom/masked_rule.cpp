#include "custom/masked_rule.h"

#include <algorithm>

#include "checks/boundary.h"
#include "custom/transposition.h"
#include "rules/rule.h"

namespace lamina::detail {
namespace {

// It wraps the values that are zero outside a mask. A linear call is its own forward rule, so that
// rule gives both the result and its mask.
class MaskLevel final : public Level {
 public:
  MaskLevel() : Level(LevelKind::mask) {}

  Tensor enter(Tangent masked) const {
    if (!masked.mask.defined()) return std::move(masked.value);
    Tensor tensor = wrap(std::move(masked.value));
    mutable_wrapper(tensor).mask = std::move(masked.mask);
    mutable_wrapper(tensor).is_derivative = true;
    return tensor;
  }

  Tensor process(const Call& call) override {
    const bool scales = is_scaling(call);
    Operands values;
    for (const Operand& input : call.inputs) values.push_back(unwrapped(*input));
    if (!scales && !is_linear(call)) return bind(Call{call.primitive, values, call.attributes});

    PrimalCall primal{call.primitive, call.attributes, {}, true};
    const Tensor nothing;
    primal.values.fill(&nothing);
    SmallVector<Dual, 3> duals;
    for (std::size_t i = 0; i < values.size(); ++i) {
      auto* wrapper = const_cast<Wrapper*>(own_wrapper(call.input(i)));
      auto* value = const_cast<Tensor*>(values[i].tensor);
      const bool is_term =
          wrapper || (!scales && is_inexact(value->dtype()) && known_number(*value) != 0.0);
      duals.push_back({value, is_term ? value : nullptr, wrapper ? &wrapper->mask : nullptr,
                       Risk::direct, false});
      if (i < readable_inputs) primal.values[i] = value;
    }
    return enter(rule_of(call).push(primal, duals));
  }

  Tensors process(const OperationPtr& operation, Tensors inputs) override {
    if (!operation->traits().has_derivatives) return look_through(*operation, std::move(inputs));
    for (Tensor& input : inputs) input = Tensor(unwrapped(input));
    return call(operation, std::move(inputs));
  }

 private:
  // Whether it is a masked value times, or over, one that is not.
  bool is_scaling(const Call& call) const {
    if (call.primitive == Primitive::div) return !own_wrapper(call.input(1));
    return (call.primitive == Primitive::mul || call.primitive == Primitive::matmul) &&
           (!own_wrapper(call.input(0)) || !own_wrapper(call.input(1)));
  }
  static bool is_linear(const Call& call) {
    using enum Primitive;
    for (const Primitive each : {neg, add, sub, structural, may_be_nan})
      if (call.primitive == each) return true;
    return rule_of(call) && linear_rule(call.primitive);
  }
};

}  // namespace

Cotangents pulled_with_masks(DerivativeRule rule, const Cotangents& derivatives, Leaves values) {
  Risk least_risk = Risk::direct;
  Cotangents results;
  {
    std::vector<Tangent> given;
    for (Cotangent each : derivatives) {
      const Tensor& value = values[given.size()];
      if (each.mask.defined()) least_risk = std::min(least_risk, each.least_risk);
      if (each.value.defined()) given.push_back({take_zeroed(each), each.mask});
      else if (can_vary(value)) given.push_back({structural_zeros(type_of(value)), false});
      else given.push_back({zero_for(value)});
    }
    const MaskLevel level;
    Tensors entered;
    for (Tangent& each : given) entered.push_back(level.enter(std::move(each)));
    for (const Tensor& output : rule(entered)) {
      const Wrapper* wrapper = output.defined() ? level.own_wrapper(output) : nullptr;
      results.push_back(wrapper ? Cotangent{wrapper->value, wrapper->mask, true}
                                : Cotangent{output});
    }
  }
  const Tensor anywhere = unless_all_true(any_mask(derivatives));
  for (Cotangent& result : results) {
    if (result.value.defined() && !result.mask.defined()) result.mask = anywhere;
    result.least_risk = std::min(least_risk, Risk::indirect);
  }
  return results;
}

DualValues pushed_with_masks(DerivativeRule rule, std::span<const DualValue> inputs,
                             Leaves outputs) {
  return with_tangents(outputs, pulled_with_masks(rule, tangents_in(inputs), values_of(inputs)));
}

DualValues masked_as_a_whole(Leaves outputs, Leaves tangents, std::span<const DualValue> inputs) {
  return with_tangents(
      outputs, as_items<Cotangent>(tangents, unless_all_true(any_mask(tangents_in(inputs)))));
}

Cotangents tangents_in(std::span<const DualValue> duals) {
  Cotangents tangents;
  for (const DualValue& dual : duals)
    tangents.push_back({dual.tangent, dual.mask, true, Risk::indirect});
  return tangents;
}

DualValues with_tangents(Leaves outputs, Cotangents tangents) {
  DualValues duals = as_items<DualValue>(outputs);
  for (std::size_t i = 0; i < tangents.size(); ++i)
    if (tangents[i].value.defined())
      duals[i] = {outputs[i], take_zeroed(tangents[i]), tangents[i].mask};
  return duals;
}

}  // namespace lamina::detail
