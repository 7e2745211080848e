// cond and the loops on flat leaves: tracing the user's functions, and checking them.
#include <lamina/control_flow.h>
#include <lamina/operators/elementwise.h>

#include <algorithm>

#include "checks/boundary.h"
#include "control/agreement.h"
#include "control/cond.h"
#include "control/loop.h"
#include "primitives/calls.h"
#include "programs/execution.h"
#include "support/messages.h"
#include "tracing/user_function.h"
#include "trees/structure.h"

namespace lamina::detail {
namespace {

// The body, with its outputs in those types.
Closure with_output_types(Closure body, const Types& inputs, const Types& outputs) {
  const auto same = [](const TensorType& a, const TensorType& b) {
    return a.dtype == b.dtype && a.device == b.device && a.weak == b.weak;
  };
  if (std::ranges::equal(body.program.types(body.program.outputs), outputs, same)) return body;
  return trace(inputs, [&](const Tensors& given) {
    return converted(run(body.program, chained(given, body.captures)), outputs);
  });
}

Tensor predicate_tensor(const Predicate& predicate) {
  if (const auto* element = PredicateAccess::get_if<Tensor>(predicate))
    return as_predicate("cond", "the predicate", *element);
  const OperatorScope scope("cond", here.site());
  const SizeCondition condition = *PredicateAccess::get_if<SizeCondition>(predicate);
  const Tensor difference = SizeAccess::difference(condition);
  switch (SizeAccess::relation(condition)) {
    case Relation::zero: return prim::strong(difference == 0);
    case Relation::nonzero: return prim::strong(difference != 0);
    case Relation::nonnegative: return prim::strong(difference >= 0);
    default: return prim::strong(static_cast<bool>(condition));
  }
}

// A loop's carries, and its body traced on them.
class TracedLoop {
 public:
  using Body = FunctionRef<FlatStep(const Tensor& index, Leaves carries, Leaves rest)>;

  // The body's `rest` is the slices of the stacks, and then `shared`.
  TracedLoop(const LoopPlan& plan, const FlatTree& carry, const Tensors& stacks,
             const Tensors& shared, Body body) {
    if (plan.checkpoints && *plan.checkpoints < 1)
      fail_in<ValueError>(plan.name, "checkpoints is ", *plan.checkpoints,
                          ". Give 1 or more, or leave it out to keep every step.");
    require_defined(plan.name, "the carry", carry);
    for (const Tensor& leaf : carry.leaves) carries.push_back(prim::strong(leaf));
    tick = take_ticks();
    // A 0-d carry on the CPU follows the body's work to its device, and then has another type.
    for (bool has_moved = true; has_moved;) {
      Types agreed;
      closure = trace_body(
          plan.name, chained(step_types(carries, stacks), types_of(shared)), [&](Leaves given) {
            const auto lane = [&] { return given[0]; };
            const RandomStream stream(tick, lane);
            const FlatStep step =
                body(given[0], given.subspan(1, carries.size()), given.subspan(1 + carries.size()));
            require_defined(plan.name, "the body's carry", step.carry);
            require_defined(plan.name, "the body's output", step.slice);
            require_listed_tensors(plan.name, step.slice.spec);
            agreed = agreed_types(plan.name, {"the initial carry", carry.spec, types_of(carries)},
                                  {"the body's", step.carry.spec, types_of(step.carry.leaves)});
            slice_spec = step.slice.spec;
            return chained(converted(step.carry.leaves, agreed), step.slice.leaves);
          });
      has_moved = !std::ranges::equal(carries, agreed, {}, &Tensor::device, &TensorType::device);
      carries = converted(carries, agreed);
    }
    closure.captures = chained(shared, closure.captures);
  }

  // Goes on while `condition(index, carries)` holds.
  Tensors run_while(const LoopPlan& plan,
                    FunctionRef<Tensor(const Tensor&, const Tensors&)> condition) const {
    const OperatorScope scope(plan.name, here.site());
    const auto with_test = [&](const Tensor& index, const Tensors& values) {
      return chained(Tensors{condition(index, values)}, values);
    };
    return sublist(
        loop_over<Tensor>(plan, 0, with_test(prim::strong(0), carries), {},
                          [&](const Tensors& step) {
                            return with_test(
                                step[0] + 1,
                                run(closure.program, chained(sublist(step, 0, 1), sublist(step, 2),
                                                             closure.captures)));
                          }),
        1);
  }

  Tensors carries;
  Closure closure;
  TreeSpec slice_spec;
  std::int64_t tick;
};

}  // namespace

FlatTree flat_cond(const Predicate& predicate, const FlatTree& operands, FlatBody on_true,
                   FlatBody on_false) {
  const char* caller = "cond";
  const Tensor holds = predicate_tensor(predicate);
  require_defined(caller, "the operand", operands);
  const Types inputs = types_of(operands.leaves);
  const std::int64_t tick = take_ticks();
  const auto trace_branch = [&](FlatBody function, TypedTree& output) {
    return trace_body(caller, inputs, [&](Leaves given) {
      const auto lane = [] { return Tensor(0); };
      const RandomStream stream(tick, lane);
      FlatTree result = function(given);
      require_defined(caller, output.name, result);
      output.spec = result.spec;
      output.types = types_of(result.leaves);
      return std::move(result.leaves);
    });
  };
  TypedTree first{"the true branch's output", {}, {}}, second{"the false branch's", {}, {}};
  Closure if_true = trace_branch(on_true, first), if_false = trace_branch(on_false, second);
  const Types outputs = agreed_types(caller, first, second);
  return {call_cond(holds, operands.leaves, with_output_types(std::move(if_true), inputs, outputs),
                    with_output_types(std::move(if_false), inputs, outputs)),
          first.spec};
}

FlatTree flat_map(const FlatTree& xs, const FlatTree& shared,
                  FunctionRef<FlatTree(Leaves, Leaves)> body) {
  const LoopPlan plan{"map"};
  const Dim length = stack_length(plan.name, xs);
  if (length == 0)
    fail_in<ShapeError>(plan.name,
                        "xs has length 0, so there is nothing to map. vmap and scan allow that.");
  require_defined(plan.name, "the shared argument", shared);
  const FlatTree nothing = tree_flatten(std::tuple());
  TracedLoop loop(plan, nothing, xs.leaves, shared.leaves, [&](const Tensor&, Leaves, Leaves rest) {
    return FlatStep{nothing, body(rest.first(xs.leaves.size()), rest.subspan(xs.leaves.size()))};
  });
  return {call_loop(plan, length, {}, xs.leaves, std::move(loop.closure)), loop.slice_spec};
}

FlatStep flat_scan(const FlatTree& carry, const FlatTree& xs,
                   FunctionRef<FlatStep(Leaves, Leaves)> body, const ScanOptions& options) {
  const LoopPlan plan{"scan", false, options.reverse, options.checkpoints};
  const Dim length = stack_length(plan.name, xs);
  TracedLoop loop(plan, carry, xs.leaves, {}, [&](const Tensor&, Leaves carries, Leaves slices) {
    return body(carries, slices);
  });
  const Tensors results = call_loop(plan, length, loop.carries, xs.leaves, std::move(loop.closure));
  return {{sublist(results, 0, carry.leaves.size()), carry.spec},
          {sublist(results, carry.leaves.size()), loop.slice_spec}};
}

FlatTree flat_fori_loop(const Tensor& steps, const FlatTree& carry,
                        FunctionRef<FlatTree(Tensor, Leaves)> body, const LoopOptions& options) {
  const char* caller = "fori_loop";
  if (!steps.defined()) throw_undefined_leaf(caller, "steps");
  if (!is_integer(steps.dtype()))
    fail_in<DTypeError>(caller, "steps is ", steps.dtype(), ", but must be an integer.");
  if (steps.dim() != 0)
    fail_in<ShapeError>(caller, "steps has shape ", steps.shape(), ", but must be 0-d.");
  const std::optional<Dim> count = known_integer(steps);
  const LoopPlan plan{caller, !count, false, options.checkpoints};
  TracedLoop loop(plan, carry, {}, {}, [&](const Tensor& index, Leaves carries, Leaves) {
    return FlatStep{body(index, carries), tree_flatten(std::tuple())};
  });
  if (count)
    return {call_loop(plan, max(*count, 0), loop.carries, {}, std::move(loop.closure)), carry.spec};
  const Tensor limit = steps.to(Device::cpu());
  return {loop.run_while(plan, [&](const Tensor& index, const Tensors&) { return index < limit; }),
          carry.spec};
}

FlatTree flat_while_loop(const FlatTree& carry, FunctionRef<Tensor(Leaves)> condition,
                         FlatBody body, const LoopOptions& options) {
  const LoopPlan plan{"while_loop", true, false, options.checkpoints};
  const TracedLoop loop(plan, carry, {}, {}, [&](const Tensor&, Leaves carries, Leaves) {
    return FlatStep{body(carries), tree_flatten(std::tuple())};
  });
  const Closure test = trace_body(plan.name, step_types(loop.carries, {}), [&](Leaves given) {
    const auto lane = [&] { return -1 - given[0]; };
    const RandomStream stream(loop.tick, lane);
    return Tensors{as_predicate(plan.name, "the condition", condition(given.subspan(1)))};
  });
  return {loop.run_while(plan,
                         [&](const Tensor& index, const Tensors& carries) {
                           return run(test.program,
                                      chained(Tensors{index}, carries, test.captures))[0];
                         }),
          carry.spec};
}

}  // namespace lamina::detail
