#include "modes/forward_level.h"

#include "checks/anomaly.h"
#include "rules/rule.h"
#include "support/messages.h"

namespace lamina::detail {
namespace {

Tensor with_type_of(const Tensor& value, Tensor tangent) {
  const TensorNode &wanted = node_of(value), &given = node_of(tangent);
  if (given.dtype == wanted.dtype && given.device == wanted.device &&
      known_equal(given.shape, wanted.shape))
    return tangent;
  return prim::constant(tangent, type_of(value));
}

[[gnu::noinline]] void check_tangent(const Call& call, Duals inputs, const Tensor& tangent) {
  AnomalyCheck check;
  for (const Dual& input : inputs)
    if (input.tangent) check.before({*input.tangent});
  check.after({tangent});
  check.finish(here.operator_name ? here.operator_name : info_of(call.primitive).name, "tangent");
}

}  // namespace

Tensor ForwardLevel::make_dual(Tensor value, Tensor tangent) const {
  Tensor dual = wrap(std::move(value));
  fresh(dual).tangent = std::move(tangent);
  return dual;
}

Tensors ForwardLevel::make_duals(const char* caller, const FlatTree& primals,
                                 const FlatTree& tangents, LeafName name) const {
  FlatTree duals{admitted_primals(caller, *this, primals.leaves, name), primals.spec};
  const Tensors directions = matched(caller, "tangent", tangents, duals, name);
  for (std::size_t i = 0; i < directions.size(); ++i) {
    Tensor direction = admit(directions[i], caller);
    if (own_wrapper(duals.leaves[i]) || own_wrapper(direction))
      fail_in<TransformError>(caller, name(i),
                              " or its tangent is already a dual of this level. Unpack it first, "
                              "or open a second DualLevel.");
    duals.leaves[i] = make_dual(std::move(duals.leaves[i]), std::move(direction));
  }
  return std::move(duals.leaves);
}

Tensors ForwardLevel::strip_tangents(Tensors& duals) const {
  Tensors tangents;
  tangents.reserve(duals.size());
  for (Tensor& dual : duals) {
    tangents.push_back(presentable(tangent_of(dual)));
    dual = unwrapped(dual);
  }
  return tangents;
}

Tensor ForwardLevel::tangent_of(const Tensor& tensor) const {
  const Wrapper* wrapper = own_wrapper(tensor);
  return wrapper ? wrapper->tangent : prim::zeros(type_of(tensor));
}

Tensor ForwardLevel::process(const Call& call) {
  const Rule& rule = rule_of(call);
  const bool detects = detects_anomalies();
  Operands values;
  SmallVector<Dual, 3> duals;
  Reads reads = 0;
  for (const Operand& input : call.inputs) {
    const Wrapper* wrapper = own_wrapper(*input);
    if (wrapper) reads |= rule.reads_for(values.size());
    // A check that throws must leave the inputs whole.
    const Operand& value =
        values.emplace_back(unwrapped(Operand(*input, input.donated && !detects)));
    duals.push_back(
        {value.tensor, wrapper ? const_cast<Tensor*>(&wrapper->tangent) : nullptr, value.donated});
  }
  const Tensor nothing;
  Point point{call.primitive, call.attributes, {&nothing, &nothing, &nothing}};
  for (std::size_t i = 0; i < readable_inputs; ++i) {
    if (!includes(reads, i)) continue;
    values[i].donated = false;
    point.values[i] = values[i].tensor;
  }
  Tensor output = bind(Call{call.primitive, values, call.attributes});
  if (!rule) return output;

  point.values[output_slot] = &output;
  Tensor tangent = rule.push(point, duals);
  if (!tangent.defined()) return output;
  if (detects) check_tangent(call, duals, tangent);
  tangent = with_type_of(output, std::move(tangent));
  return make_dual(std::move(output), std::move(tangent));
}

Tensors ForwardLevel::process(const OperationPtr& operation, Tensors inputs) {
  if (!operation->traits().has_derivatives) return look_through(*operation, std::move(inputs));
  const DualValues given = leave(inputs), pushed = operation->jvp(given);
  if (detects_anomalies()) {
    AnomalyCheck check;
    for (const DualValue& input : given) check.before({input.tangent});
    for (const DualValue& output : pushed) check.after({output.tangent});
    check.finish(operation->traits().name, "tangent");
  }
  return enter(pushed);
}

Tensors ForwardLevel::enter(const DualValues& parts) const {
  Tensors duals;
  for (const auto& [value, tangent] : parts)
    duals.push_back(tangent.defined() ? make_dual(prim::strong(value), prim::own(tangent)) : value);
  return duals;
}

DualValues ForwardLevel::leave(Leaves duals) const {
  DualValues parts;
  for (const Tensor& dual : duals)
    parts.push_back({unwrapped(dual), own_wrapper(dual) ? tangent_of(dual) : Tensor()});
  return parts;
}

}  // namespace lamina::detail
