#include "operations/indexing.h"

#include <algorithm>

#include "operations/checkpoint.h"
#include "operations/cond.h"
#include "operations/loop.h"

namespace lamina::detail {
namespace {

constexpr double most_short_elements = 64, most_narrow_share = 0.125;

void include(Access& total, const Access& more) {
  total = {total.is_whole || more.is_whole, total.is_written || more.is_written,
           total.is_in_while_loop || more.is_in_while_loop, total.share + more.share,
           total.is_flattened || more.is_flattened};
}

// What a primitive does with its first operand.
Access access_by(const Program& program, const Instruction& call) {
  const ValueIds operands = program.operands(call);
  const auto of_part = [&](ValueId part, bool is_written) {
    const TensorType& whole = program.type(operands[0]);
    if (!is_narrow(program.type(part), whole)) return Access{};
    return Access{false, is_written, false,
                  weight_of(program.type(part).shape) / weight_of(whole.shape)};
  };
  switch (call.primitive) {
    case Primitive::reshape: {
      const auto axes = [&](ValueId id) {
        return std::ranges::count_if(program.type(id).shape,
                                     [](Dim extent) { return !identical(extent, 1); });
      };
      return {.is_whole = false, .is_flattened = axes(call.first_result) < axes(operands[0])};
    }
    case Primitive::permute:
    case Primitive::own: return {false};
    case Primitive::slice:
    case Primitive::gather: return of_part(call.first_result, false);
    case Primitive::update_slice:
    case Primitive::scatter:
    case Primitive::scatter_add: return of_part(operands.back(), true);
    default: return {};
  }
}

Indexing indexing_of_cond(const Cond& cond) {
  Indexing both = indexing_of(*cond.bodies()[0]);
  const Indexing other = indexing_of(*cond.bodies()[1]);
  for (std::size_t i = 0; i < both.inputs.size(); ++i) include(both.inputs[i], other.inputs[i]);
  for (std::size_t i = 0; i < both.outputs.size(); ++i) {
    std::optional<std::size_t>& origin = both.outputs[i];
    if (origin != other.outputs[i]) {
      for (const auto& each : {std::exchange(origin, {}), other.outputs[i]})
        if (each) both.inputs[*each].is_whole = true;
    }
    if (origin) ++*origin;
  }
  both.inputs.insert(both.inputs.begin(), Access{});
  return both;
}

Indexing indexing_of_loop(const Loop& loop, const TensorType& control) {
  Indexing all = indexing_of(loop.body());
  for (std::size_t i = 0; i < all.outputs.size(); ++i) {
    const bool is_carry = i < loop.carry_count();
    if (is_carry && all.outputs[i] == 1 + i) continue;
    if (is_carry) all.inputs[1 + i].is_whole = true;
    if (const auto origin = std::exchange(all.outputs[i], {})) all.inputs[*origin].is_whole = true;
  }
  for (std::size_t i = 0; i < all.inputs.size(); ++i) {
    Access& access = all.inputs[i];
    // A write to a shared operand copies it.
    if (i >= loop.first_stack() && (i < loop.first_shared() || access.is_written))
      access.is_whole = true;
    if (loop.plan().is_conditional) access.is_in_while_loop = true;
    else if (!loop.plan().is_padded) access.share *= weight_of({control.shape[0]});
  }
  return all;
}

}  // namespace

double weight_of(const Shape& shape) {
  double weight = 1;
  for (const Dim extent : shape)
    weight *= static_cast<double>(likely_value(extent)) * (extent.is_symbolic() ? 1024 : 1);
  return weight;
}

bool is_long(const TensorType& type) { return weight_of(type.shape) > most_short_elements; }

bool is_narrow(const TensorType& part, const TensorType& whole) {
  return is_long(whole) && weight_of(part.shape) <= most_narrow_share * weight_of(whole.shape);
}

bool Access::is_sparse() const {
  return !is_whole && !is_in_while_loop && share <= most_narrow_share;
}

Indexing indexing_of(const Program& program) {
  Indexing found{std::vector<Access>(program.inputs.size())};
  found.outputs.resize(program.outputs.size());
  Origins& origins = found.values;
  for (std::size_t i = 0; i < program.inputs.size(); ++i) {
    if (!is_long(program.type(program.inputs[i]))) continue;
    origins.resize(program.value_count());
    origins[program.inputs[i]] = i;
    found.inputs[i].is_whole = false;
  }
  if (origins.empty()) return found;

  const auto origin_of = [&](ValueId id) { return is_constant(id) ? std::nullopt : origins[id]; };
  for (const Instruction& call : program.instructions()) {
    const ValueIds operands = program.operands(call);
    if (std::ranges::none_of(operands, [&](ValueId id) { return origin_of(id).has_value(); }))
      continue;
    Indexing own{std::vector<Access>(operands.size())};
    if (const GraphOperation* holder = as_graph_operation(program.operation(call))) {
      own = indexing_of(*holder, program.types(operands));
    } else if (!call.operation) {
      const Access& first = own.inputs[0] = access_by(program, call);
      const bool reads = call.primitive == Primitive::slice || call.primitive == Primitive::gather;
      if (!first.is_whole && !reads) own.outputs = {0};
    }
    for (std::size_t i = 0; i < operands.size(); ++i)
      if (const auto origin = origin_of(operands[i])) include(found.inputs[*origin], own.inputs[i]);
    for (std::size_t i = 0; i < own.outputs.size(); ++i)
      if (const auto operand = own.outputs[i])
        origins[call.first_result + i] = origin_of(operands[*operand]);
  }
  std::ranges::transform(program.outputs, found.outputs.begin(), origin_of);
  return found;
}

bool is_transparent(const GraphOperation& holder) {
  return dynamic_cast<const Cond*>(&holder) || dynamic_cast<const Loop*>(&holder) ||
         is_checkpoint(holder) || holder.is_plain_call();
}

Indexing indexing_of(const GraphOperation& holder, const Types& operands) {
  if (const auto* cond = dynamic_cast<const Cond*>(&holder)) return indexing_of_cond(*cond);
  if (const auto* loop = dynamic_cast<const Loop*>(&holder))
    return indexing_of_loop(*loop, operands[0]);
  if (is_transparent(holder)) return indexing_of(*holder.bodies()[0]);
  return {std::vector<Access>(operands.size())};
}

}  // namespace lamina::detail
