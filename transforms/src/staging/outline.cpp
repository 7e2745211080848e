#include "staging/outline.h"

#include <lamina/jacobians.h>
#include <lamina/vmap.h>

#include "levels/nesting.h"
#include "programs/execution.h"
#include "programs/signature.h"
#include "random/generator.h"
#include "support/messages.h"
#include "trees/structure.h"

namespace lamina::detail {
namespace {

// At the start of a body, it turns the transform's operands into the body's inputs. At the end,
// where it has no transform, it turns the body's outputs into the transform's results.
class BodyMark final : public Operation {
 public:
  explicit BodyMark(OutlineLevel::Transform begun) : transform(begun) {}

  // Its effects keep a trace from computing it to read a value.
  Traits traits() const override { return {.name = "outline", .effects = Effects::ordered}; }
  bool equals(const Operation& operation) const override {
    const auto* other = dynamic_cast<const BodyMark*>(&operation);
    return other && transform == other->transform;
  }
  Tensors evaluate(Tensors) const override { fail<TransformError>("an outline cannot be run."); }

  OutlineLevel::Transform transform;
};

TensorType strong_type(const Tensor& tensor) {
  TensorType type = type_of(tensor);
  type.weak = false;
  return type;
}

Types strong_types(Leaves tensors) {
  Types types;
  types.reserve(tensors.size());
  for (const Tensor& tensor : tensors) types.push_back(strong_type(tensor));
  return types;
}

// ---- the real transforms, on lists of tensors

Arguments as_arguments(Leaves leaves) {
  static constexpr int first[] = {0};
  return {tree_flatten(copied(leaves)), first};
}

auto as_flat_body(TensorFunction body) {
  return [body](Leaves inputs) { return tree_flatten(body(copied(inputs))); };
}

Tensors real_grad(Leaves primals, TensorFunction body) {
  const FlatGradient found = flat_grad("grad", as_arguments(primals), as_flat_body(body));
  return chained(found.gradients, Tensors{found.value});
}

Tensors real_jvp(Leaves operands, TensorFunction body) {
  const std::size_t count = operands.size() / 2;
  const FlatJvp found = flat_jvp("jvp", as_arguments(operands.first(count)),
                                 as_arguments(operands.subspan(count)), as_flat_body(body));
  return chained(found.output.leaves, found.tangents);
}

template <FlatJacobian mode>
Tensors real_jacobian(Leaves primals, TensorFunction body) {
  return mode(as_arguments(primals), as_flat_body(body), {}).leaves;
}

Tensors real_vmap(Leaves batches, TensorFunction body) {
  const std::optional<FlatTree> arguments[] = {tree_flatten(copied(batches))};
  return flat_vmap({}, arguments,
                   [&](MappedArguments lanes) { return tree_flatten(body(lanes[0]->leaves)); })
      .leaves;
}

class OutlineRun {
 public:
  OutlineRun(const Program& outline, Tensors inputs)
      : outline_(outline), execution_(outline, std::move(inputs)), rest_(outline.instructions()) {}

  Tensors outputs() {
    run_to_end_of_body();
    return execution_.outputs();
  }

 private:
  // Null at the end of the whole.
  const Instruction* run_to_end_of_body() {
    while (!rest_.empty()) {
      const Instruction& call = rest_[0];
      rest_ = rest_.subspan(1);
      const auto* mark = dynamic_cast<const BodyMark*>(outline_.operation(call).get());
      if (!mark) execution_.run(call);
      else if (mark->transform) run_transform(call, mark->transform);
      else return &call;
    }
    return nullptr;
  }

  void run_transform(const Instruction& start, OutlineLevel::Transform transform) {
    const Instruction* end = nullptr;
    Tensors results = transform(execution_.take_operands(start), [&](Tensors inputs) {
      set_results(start, std::move(inputs));
      end = run_to_end_of_body();
      return execution_.take_operands(*end);
    });
    set_results(*end, std::move(results));  // NOLINT(clang-analyzer-core.NonNullParamChecker)
  }

  void set_results(const Instruction& mark, Tensors results) {
    for (std::uint32_t i = 0; i < mark.result_count; ++i) {
      const TensorType given = type_of(results[i]),
                       &predicted = outline_.type(mark.first_result + i);
      if (given.dtype != predicted.dtype || given.device != predicted.device ||
          given.weak != predicted.weak || given.shape != execution_.sizes()(predicted.shape))
        fail<TransformError>("an outline predicted another type.");
    }
    execution_.set_results(mark, std::move(results));
  }

  const Program& outline_;
  Execution execution_;
  std::span<const Instruction> rest_;
};

}  // namespace

FlatTree OutlineLevel::run_body(const char* name, Transform transform, Leaves operands,
                                const Types& inputs, FlatBody body) {
  require_room_to_nest(++open_bodies_);
  settle();
  FlatTree output = body(record(std::make_shared<BodyMark>(transform), operands, inputs));
  settle();
  require_defined(name, "the output", output);
  require_listed_tensors(name, output.spec);
  if (VisibleLevels::innermost != this) fail_in<TransformError>(name, "a scope outlives the body.");
  return output;
}

Tensors OutlineLevel::end_body(Leaves outputs, const Types& results) {
  --open_bodies_;
  return record(std::make_shared<BodyMark>(nullptr), outputs, results);
}

FlatGradient OutlineLevel::grad(const char* caller, const Arguments& primals, FlatBody body) {
  has_deferred_ = true;
  require_listed_tensors(caller, primals.spec);
  Types types = strong_types(primals.leaves);
  const FlatTree output = run_body(caller, real_grad, primals.leaves, types, body);
  types.push_back(strong_type(output.leaves[0]));
  Tensors results = end_body(output.leaves, types);
  Tensor value = std::move(results.back());
  results.pop_back();
  return {std::move(results), std::move(value)};
}

FlatJvp OutlineLevel::jvp(const char* caller, const Arguments& primals, const FlatTree& tangents,
                          FlatBody body) {
  has_deferred_ = true;
  require_listed_tensors(caller, primals.spec);
  require_listed_tensors(caller, tangents.spec);
  if (layout_difference(primals.spec, tangents.spec))
    fail_in<TransformError>(caller, "the tangents have another structure.");
  const FlatTree output = run_body(caller, real_jvp, chained(primals.leaves, tangents.leaves),
                                   strong_types(primals.leaves), body);
  const Types types = strong_types(output.leaves);
  const Tensors results = end_body(output.leaves, chained(types, types));
  return {{copied(Leaves(results).first(types.size())), output.spec},
          copied(Leaves(results).subspan(types.size()))};
}

FlatTree OutlineLevel::jacobian(bool is_reverse, const Arguments& primals, FlatBody body) {
  has_deferred_ = true;
  const char* caller = is_reverse ? "jacrev" : "jacfwd";
  require_listed_tensors(caller, primals.spec);
  const Types inputs = strong_types(primals.leaves);
  const FlatTree output =
      run_body(caller, is_reverse ? real_jacobian<flat_jacrev> : real_jacobian<flat_jacfwd>,
               primals.leaves, inputs, body);
  Types blocks;
  for (const TensorType& result : strong_types(output.leaves))
    for (const TensorType& input : inputs)
      blocks.emplace_back(is_reverse ? input : result).shape = joined(result.shape, input.shape);
  return {end_body(output.leaves, blocks), output.spec};
}

FlatTree OutlineLevel::vmap(Leaves batches, FlatBody body) {
  has_deferred_ = true;
  const Dim size = shape_of(batches[0])[0];
  Types lanes = strong_types(batches);
  for (TensorType& type : lanes) type.shape = part(type.shape, 1, rank_of(type.shape));
  const FlatTree output = run_body("vmap", real_vmap, batches, lanes, body);
  Types results = strong_types(output.leaves);
  for (TensorType& type : results) type.shape = joined(Shape{size}, type.shape);
  return {end_body(output.leaves, results), output.spec};
}

TracedFunction outline_function(const char* caller, const FlatTree& arguments, bool is_symbolic,
                                FlatBody function, bool& has_deferred) {
  OutlineLevel level(has_deferred);
  TracedFunction traced = trace_function(caller, level, arguments, is_symbolic, function);
  if (has_deferred && (!level.is_whole() || has_symbols(traced.closure.captures)))
    fail_in<TransformError>(caller, "the function cannot be outlined.");
  return traced;
}

Program filled_in(const Program& outline, Leaves arguments) {
  const VisibleLevels hidden(nullptr);
  const TickRefund refund;
  TraceLevel level({.closes = false});
  Tensors inputs;
  for (const TensorType& type : outline.types(outline.inputs))
    inputs.push_back(level.add_input(
        is_symbolic(type) ? level.generalised(type_of(arguments[inputs.size()])) : type));
  require_fit("outline", outline, inputs, [](std::size_t i) { return concat("input ", i); });
  level.add_outputs(OutlineRun(outline, std::move(inputs)).outputs());
  return level.finish().program;
}

}  // namespace lamina::detail
