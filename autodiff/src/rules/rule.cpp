#include "rules/rule.h"

#include <lamina/operators/elementwise.h>

#include "support/messages.h"

namespace lamina::detail {
namespace {

// Listed, so that a primitive with a forgotten rule is an error and not a silent zero.
bool is_piecewise_constant(Primitive primitive) {
  using enum Primitive;
  const Promotion promotion = info_of(primitive).promotion;
  if (promotion == Promotion::compare || promotion == Promotion::logical) return true;
  for (const Primitive flat : {sign, floor, ceil, trunc, round, floor_divide, trunc_divide, argmax,
                               argmin, argsort, detach})
    if (primitive == flat) return true;
  return false;
}

[[noreturn]] void throw_no_rule(const PrimalCall& primal) {
  fail_in<TransformError>(info_of(primal.primitive).name, "it has no derivative rule.");
}

Rule find_rule(Primitive primitive) {
  if (is_piecewise_constant(primitive)) return {};
  if (is_special(primitive)) return special_rule(primitive);
  for (const auto family : {elementwise_rule, linear_rule, nonlinear_rule})
    if (const Rule rule = family(primitive)) return rule;
  return {[](const PrimalCall& primal, Duals) -> Tangent { throw_no_rule(primal); },
          [](const PrimalCall& primal, Cotangent&, Accumulators) { throw_no_rule(primal); }};
}

}  // namespace

const Rule& rule_of(Primitive primitive) {
  static const auto rules = [] {
    std::array<Rule, primitive_count> all;
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = find_rule(static_cast<Primitive>(i));
    return all;
  }();
  return rules[static_cast<std::size_t>(primitive)];
}

const Rule& rule_of(const Call& call) {
  const bool rounds =
      call.primitive == Primitive::convert && !is_inexact(dtype_attribute(call.attributes[0]));
  return rule_of(rounds ? Primitive::trunc : call.primitive);
}

Tensor as_constant(const Call& call, Tensor output) {
  if (call.primitive != Primitive::is_seeded) return output;
  return spread_mask({}, output);  // see given_seed
}

Tangent guarded(Tangent product, const PrimalCall& primal, Duals inputs, Reads reads) {
  if (!product.mask.defined() || !product.value.defined() || reads == 0) return product;
  bool is_at_risk = primal.is_singular;
  for (std::size_t i = 0; i < inputs.size(); ++i)
    if (inputs[i].risk == Risk::in_data || includes(reads, i) || includes(reads, output_slot))
      is_at_risk = is_at_risk || inputs[i].risk != Risk::none;
  if (is_at_risk) product.value = zeroed_outside(product.mask, std::move(product.value));
  return product;
}

Tangent sum_of(Tangent a, Tangent b) {
  if (!a.value.defined()) return b;
  if (!b.value.defined()) return a;
  return {std::move(a.value) + std::move(b.value), either_mask(a.mask, b.mask)};
}

}  // namespace lamina::detail
