#include "simplify/simplify.h"

#include <algorithm>
#include <unordered_map>

#include "levels/check.h"
#include "loop_ir/ir.h"
#include "operations/checkpoint.h"
#include "operations/cond.h"
#include "operations/loop.h"
#include "plan/tasks/roles.h"
#include "primitives/calls.h"
#include "programs/extraction.h"

namespace lamina::detail::compiler {
namespace {

using Ids = std::vector<ValueId>;

int first_free_symbol(const Program& program) {
  int next = 0;
  for (ValueId id = 0; program.is_symbolic() && id < program.value_count(); ++id)
    for (const Dim extent : program.type(id).shape)
      for_each_symbol(extent, [&](int symbol) { next = std::max(next, symbol + 1); });
  return next;
}

// Of its first operand, and so on back to a product. Few calls can stand between them and vanish.
bool is_sole_reader(const Program& program, const Instruction& call,
                    const std::vector<std::uint32_t>& reads, int depth = 4) {
  const ValueId id = program.operands(call)[0];
  const Instruction* maker = is_constant(id) || reads[id] > 1 ? nullptr : program.maker(id);
  return maker && !maker->operation &&
         (maker->primitive == Primitive::matmul ||
          (maker->operand_count > 0 && depth > 0 &&
           is_sole_reader(program, *maker, reads, depth - 1)));
}

class Simplifier {
 public:
  Simplifier(Goal goal, Checkpoints checkpoints, int& next_symbol)
      : goal_(goal), checkpoints_(checkpoints), next_symbol_(next_symbol) {}

  // `sizes` gives the source's symbols. The first outputs are known to have the `wanted` shapes.
  Program run(const Program& source, const Types& inputs, SizeBindings sizes,
              const std::vector<Shape>& wanted = {}) {
    for (const TensorType& type : inputs) target_.add_input(type);
    target_.outputs = copy(source, target_.inputs, std::move(sizes));
    for (std::size_t i = 0; i < wanted.size(); ++i)
      target_.outputs[i] = with_fixed_extents(target_.outputs[i], wanted[i]);
    target_.finish();
    return with_outputs(target_, Flags(target_.outputs.size(), true));
  }

 private:
  // An extent may be a number on one side of a body, and on the other a symbol that only a guard
  // makes equal to it. Both sides must agree on what broadcasts, and on what is in registers.
  ValueId with_fixed_extents(ValueId id, const Shape& wanted) {
    TensorType type = target_.type(id);
    Attributes ranges;
    for (int axis = 0; axis < rank_of(wanted); ++axis) {
      if (!wanted[axis].is_symbolic()) type.shape[axis] = wanted[axis];
      append_range(ranges, {0, type.shape[axis]});
    }
    return has_type(id, type) ? id
                              : target_.add_call(Primitive::slice, {&id, 1}, ranges, type,
                                                 {"jit", nullptr, scope_});
  }

  Ids copy(const Program& source, const Ids& inputs, SizeBindings sizes) {
    Ids values(source.value_count()), constants;
    for (std::size_t i = 0; i < inputs.size(); ++i) values[source.inputs[i]] = inputs[i];
    for (const Tensor& constant : source.constants())
      constants.push_back(target_.add_constant(constant));
    const auto renamed = [&](ValueId id) {
      return is_constant(id) ? constants[id - first_constant] : values[id];
    };
    const ScopePath outer = scope_;
    const std::vector<std::uint32_t> reads = count_reads(source);
    Ids operands;
    for (const Instruction& call : source.instructions()) {
      operands.clear();
      for (const ValueId id : source.operands(call)) operands.push_back(renamed(id));
      scope_ = joined_paths(outer, source.origin(call).scope);
      origin_ = &call;
      if (call.operation) {
        const Ids results = copy_operation(source, call, operands, sizes);
        std::ranges::copy(results, values.begin() + call.first_result);
        continue;
      }
      Attributes attributes;
      for (const Dim attribute : source.attributes(call)) attributes.push_back(sizes(attribute));
      TensorType type = source.type(call.first_result);
      type.shape = sizes(type.shape);
      const std::optional<ValueId> turned =
          call.primitive == Primitive::permute && is_sole_reader(source, call, reads)
              ? transposed_product(operands[0], attributes, type)
              : std::nullopt;
      values[call.first_result] =
          turned ? *turned : rewritten(call.primitive, operands, attributes, type);
    }
    scope_ = outer;
    Ids outputs;
    for (const ValueId id : source.outputs) outputs.push_back(renamed(id));
    return outputs;
  }

  Ids copy_operation(const Program& source, const Instruction& call, Ids operands,
                     SizeBindings& sizes) {
    OperationPtr operation = source.operation(call);
    const auto* loop = dynamic_cast<const Loop*>(operation.get());
    std::vector<Shape> carried;
    for (std::size_t i = 0; loop && i < loop->carry_count(); ++i)
      carried.push_back(target_.type(operands[1 + i]).shape);
    if (const GraphOperation* holder = as_graph_operation(operation)) {
      const Types inputs = holder->body_types(target_.types(operands));
      const bool is_cond = dynamic_cast<const Cond*>(holder) != nullptr;
      const std::optional<double> choice = is_cond && is_constant(operands[0])
                                               ? known_number(target_.constant(operands[0]))
                                               : std::nullopt;
      const bool stays =
          is_cond || loop || (checkpoints_ == Checkpoints::kept && is_checkpoint(*holder));
      if (choice || !stays) {
        const Program& body = *holder->bodies()[choice == 0.0 ? 1 : 0];
        // What a checkpoint recomputes must not be shared with the first time.
        const ValueId shared_from = first_shared_;
        if (is_checkpoint(*holder)) first_shared_ = target_.value_count();
        Ids results = copy(body, sublist(operands, is_cond ? 1 : 0), bind_sizes(body, inputs));
        first_shared_ = shared_from;
        for (std::uint32_t i = 0; i < call.result_count; ++i)
          results[i] = with_fixed_extents(results[i], source.type(call.first_result + i).shape);
        return results;
      }
      std::vector<Shape> wanted = carried;
      for (std::uint32_t i = 0; is_cond && i < call.result_count; ++i)
        wanted.push_back(sizes(source.type(call.first_result + i).shape));
      std::vector<ProgramPtr> bodies;
      for (const ProgramPtr& body : holder->bodies())
        bodies.push_back(shared(Simplifier(goal_, checkpoints_, next_symbol_)
                                    .run(*body, inputs, bind_sizes(*body, inputs), wanted)));
      operation = holder->with_bodies(std::move(bodies));
    }
    if (goal_ != Goal::graph && is_check(operation) && operands.size() == 1)
      operands.push_back(anywhere(operands[0]));
    Types types;
    for (ValueId id = call.first_result; id < call.first_result + call.result_count; ++id) {
      TensorType& type = types.emplace_back(source.type(id));
      if (loop && loop->plan().is_conditional && types.size() == loop->carry_count() + 1)
        sizes.match({type.shape[0]}, {symbol_named(next_symbol_++)});
      type.shape = types.size() <= carried.size() ? carried[types.size() - 1] : sizes(type.shape);
    }
    Ids results(types.size());
    ValueId next =
        target_.add_operation(operation, operands, types, {call.operator_name, call.site, scope_});
    for (ValueId& id : results) id = next++;
    return results;
  }

  ValueId add(Primitive primitive, ValueIds operands, DimSpan attributes, const TensorType& type) {
    // A small start would cancel against the first operand, and a collision loses the sharing.
    auto hash = static_cast<std::uint64_t>(primitive) << 32;
    for (const ValueId id : operands) hash = (hash ^ id) * 0x9e3779b97f4a7c15 + (hash >> 29);
    for (const Dim attribute : attributes)
      hash = (hash ^ SizeAccess::bits(attribute)) * 0x9e3779b97f4a7c15 + (hash >> 29);
    const auto [entry, is_new] = seen_.try_emplace(hash, 0);
    if (!is_new) {
      const Instruction& old = target_.instructions()[entry->second];
      if (old.first_result >= first_shared_ && old.primitive == primitive &&
          std::ranges::equal(target_.operands(old), operands) &&
          std::ranges::equal(target_.attributes(old), attributes,
                             [](Dim a, Dim b) { return identical(a, b); }))
        return old.first_result;
    }
    entry->second = static_cast<std::uint32_t>(target_.instructions().size());
    return target_.add_call(primitive, operands, attributes, type,
                            {origin_->operator_name, origin_->site, scope_});
  }

  // The instruction that made the value, if it is that primitive.
  const Instruction* made_by(Primitive primitive, ValueId id) const {
    const Instruction* maker = is_constant(id) ? nullptr : target_.maker(id);
    return maker && !maker->operation && maker->primitive == primitive ? maker : nullptr;
  }

  bool has_type(ValueId id, TensorType type) const {
    type.weak = target_.type(id).weak;
    return identical(target_.type(id), type);
  }

  ValueId reshaped(ValueId id, const Shape& shape) {
    if (const Instruction* earlier = made_by(Primitive::reshape, id))
      id = target_.operands(*earlier)[0];
    const TensorType type{shape, target_.type(id).dtype, target_.type(id).device};
    return has_type(id, type) ? id : add(Primitive::reshape, {&id, 1}, shape, type);
  }

  // With this as its last operand, generated code calls a check only when it fails.
  ValueId anywhere(ValueId flags) {
    TensorType type = target_.type(flags);
    if (type.shape.empty()) return flags;
    Attributes axes;
    for (int axis = 0; axis < rank_of(type.shape); ++axis) axes.push_back(axis);
    type.shape = all_ones(rank_of(type.shape));
    return reshaped(add(Primitive::max, {&flags, 1}, axes, type), {});
  }

  ValueId permuted(ValueId id, DimSpan order, const TensorType& type) {
    Attributes whole(order.begin(), order.end());
    if (const Instruction* earlier = made_by(Primitive::permute, id)) {
      for (Dim& axis : whole) axis = target_.attributes(*earlier)[axis.value()];
      id = target_.operands(*earlier)[0];
    }
    return std::ranges::is_sorted(whole, {}, &Dim::value)
               ? id
               : add(Primitive::permute, {&id, 1}, whole, type);
  }

  static TensorType transposed(TensorType type) {
    std::swap(type.shape[-2], type.shape[-1]);
    return type;
  }
  ValueId transposed(ValueId id) {
    const TensorType type = target_.type(id);
    Attributes order;
    for (int axis = 0; axis < rank_of(type.shape); ++axis) order.push_back(axis);
    std::swap(order[order.size() - 2], order.back());
    return permuted(id, order, transposed(type));
  }

  // The library multiplies transposed operands as fast as any, so a product that is wanted
  // transposed is made so. The gradient of every `linear` layer's weight is one.
  std::optional<ValueId> transposed_product(ValueId id, DimSpan order, const TensorType& result) {
    const Instruction* batch_reshaping = made_by(Primitive::reshape, id);
    const ValueId source = batch_reshaping ? target_.operands(*batch_reshaping)[0] : id;
    const Instruction* product = made_by(Primitive::matmul, source);
    const TensorType given = target_.type(id), own = target_.type(source);
    const int rank = rank_of(given.shape);
    if (goal_ != Goal::cpu || !product || !codegen::is_native(result.dtype) ||
        is_generated_product(goal_, target_, *product) || rank < 2 ||
        order.back().value() != rank - 2 || !identical(given.shape[-1], own.shape[-1]) ||
        !identical(given.shape[-2], own.shape[-2]))
      return std::nullopt;
    const Ids factors = {target_.operands(*product)[1], target_.operands(*product)[0]};
    const ValueId turned[] = {transposed(factors[0]), transposed(factors[1])};
    const ValueId made =
        reshaped(add(Primitive::matmul, turned, {}, transposed(own)), transposed(given).shape);
    Attributes rest;
    for (const Dim axis : order)
      rest.push_back(axis.value() < rank - 2 ? axis : 2 * rank - 3 - axis);
    return permuted(made, rest, result);
  }

  ValueId rewritten(Primitive primitive, const Ids& operands, DimSpan attributes,
                    const TensorType& type) {
    switch (primitive) {
      case Primitive::detach:
      case Primitive::contiguous:
      case Primitive::may_be_nan:
      case Primitive::own: return operands[0];
      case Primitive::transfer:
      case Primitive::convert:
      case Primitive::expand:
        if (has_type(operands[0], type)) return operands[0];
        break;
      case Primitive::structural:
        if (!is_constant(operands[0]) && !target_.maker(operands[0])) return operands[0];
        break;
      case Primitive::real:
      case Primitive::imag:
        if (const Instruction* joined = made_by(Primitive::complex, operands[0]))
          if (const ValueId part = target_.operands(*joined)[primitive == Primitive::imag ? 1 : 0];
              has_type(part, type))
            return part;
        break;
      case Primitive::reshape: return reshaped(operands[0], type.shape);
      case Primitive::permute: return permuted(operands[0], attributes, type);
      case Primitive::sum:
        if (has_type(operands[0], type)) return operands[0];
        break;
      case Primitive::matmul:
        if (goal_ != Goal::graph && codegen::is_native(type.dtype) &&
            is_one(target_.type(operands[0]).shape[-1]))
          return add(Primitive::mul, operands, {}, type);
        break;
      case Primitive::mul:
        for (const std::size_t i : {0, 1})
          if (is_constant(operands[i]) && known_number(target_.constant(operands[i])) == 1.0 &&
              has_type(operands[1 - i], type))
            return operands[1 - i];
        break;
      default: break;
    }
    return add(primitive, operands, attributes, type);
  }

  Goal goal_;
  Checkpoints checkpoints_;
  int& next_symbol_;
  Program target_;
  std::unordered_map<std::uint64_t, std::uint32_t> seen_;  // instructions, by hash
  ValueId first_shared_ = 0;
  const Instruction* origin_ = nullptr;
  ScopePath scope_;
};

}  // namespace

Program simplify(const Program& program, Goal goal, Checkpoints checkpoints) {
  Types inputs = program.types(program.inputs);
  std::ranges::copy(program.guarded_input_types, inputs.begin());
  int next_symbol = first_free_symbol(program);
  return Simplifier(goal, checkpoints, next_symbol).run(program, inputs, {});
}

}  // namespace lamina::detail::compiler
