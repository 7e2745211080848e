#include "control/padding.h"

#include <lamina/operators/elementwise.h>

#include <algorithm>

#include "control/cond.h"
#include "operations/indexing.h"
#include "primitives/calls.h"
#include "programs/execution.h"

namespace lamina::detail {
namespace {

// Outside compiled code, an idle step costs about as much as storing so many elements.
constexpr double elements_for_a_step = 256;

// A while_loop that indexes a long tensor, and has no other long state that it would store.
bool is_paddable(const GraphOperation& holder) {
  const auto* loop = dynamic_cast<const Loop*>(&holder);
  if (!loop || !loop->plan().is_conditional || loop->body().outputs.size() > loop->carry_count())
    return false;
  const Program& body = loop->body();
  const std::vector<Access> accesses = indexing_of(body).inputs;
  for (std::size_t i = 1; i < loop->first_stack(); ++i)
    if (accesses[i].is_whole && is_long(body.type(body.inputs[i]))) return false;
  return std::ranges::any_of(accesses, [](const Access& access) { return !access.is_whole; });
}

bool holds_paddable(const GraphOperation& holder);

bool leads_to_paddable(const GraphOperation* holder) {
  return holder && is_transparent(*holder) && (is_paddable(*holder) || holds_paddable(*holder));
}

bool holds_paddable(const GraphOperation& holder) {
  return std::ranges::any_of(holder.bodies(), [](const ProgramPtr& body) {
    return std::ranges::any_of(body->instructions(), [&](const Instruction& call) {
      return leads_to_paddable(as_graph_operation(body->operation(call)));
    });
  });
}

// Runs the program, with `replacement` for each operation that leads to such a while_loop.
Tensors run_replacing(const Program& program, Tensors inputs,
                      FunctionRef<Tensors(const GraphOperation&, const Tensors&)> replacement) {
  Execution execution(program, std::move(inputs));
  for (const Instruction& call : program.instructions()) {
    const GraphOperation* holder = as_graph_operation(program.operation(call));
    if (leads_to_paddable(holder))
      execution.run_as(call,
                       [&](const Tensors& operands) { return replacement(*holder, operands); });
    else execution.run(call);
  }
  return execution.outputs();
}

// The operation's results. `longest` grows to the most steps that a while_loop in it takes.
Tensors run_counting(const GraphOperation& holder, const Tensors& operands, Tensor& longest,
                     bool counts_itself) {
  // A body's outputs, with the new count at `position`.
  const auto run_body = [](const Program& body, Tensors inputs, Tensor most, std::size_t position) {
    Tensors outputs = run_replacing(body, std::move(inputs),
                                    [&](const GraphOperation& inner, const Tensors& own) {
                                      return run_counting(inner, own, most, is_paddable(inner));
                                    });
    outputs.insert(outputs.begin() + position, most);
    return outputs;
  };
  const auto* loop = dynamic_cast<const Loop*>(&holder);
  const std::size_t position = loop ? loop->carry_count() : 0;
  Tensors results;
  if (loop) {
    results = loop_over<Tensor>(
        loop->plan(), loop->length(operands[0]), chained(loop->carries(operands), Tensors{longest}),
        loop->stacks(operands), [&](const Tensors& step) {
          const Tensor& most = step[1 + position];
          return run_body(loop->body(),
                          chained(sublist(step, 0, 1 + position), sublist(step, 2 + position),
                                  loop->shared(operands)),
                          counts_itself ? maximum(most, step[0] + 1) : most, position);
        });
  } else if (dynamic_cast<const Cond*>(&holder)) {
    results = branch<Tensor>(operands[0], [&](bool which) {
      return run_body(*holder.bodies()[which ? 0 : 1], sublist(operands, 1), longest, position);
    });
  } else {
    results = run_body(*holder.bodies()[0], operands, longest, position);
  }
  longest = results[position];
  results.erase(results.begin() + position);
  return results;
}

// A size is made from a value by stacking that many slices.
Dim as_size(const Tensor& count) {
  const Tensors stacked =
      loop_over<Tensor>({"while_loop", true}, 0, {count > 0}, {}, [&](const Tensors& step) {
        return Tensors{step[0] + 1 < count, step[1]};
      });
  return shape_of(stacked[1])[0];
}

Tensors run_body_padded(const Program& body, Tensors inputs, Dim length) {
  return run_replacing(
      body, std::move(inputs), [&](const GraphOperation& holder, const Tensors& operands) {
        if (holder.is_plain_call()) return run_body_padded(*holder.bodies()[0], operands, length);
        if (!is_paddable(holder)) return run_padded(holder, operands, length);
        const auto& loop = static_cast<const Loop&>(holder);
        const LoopPlan plan{.name = loop.plan().name, .is_padded = true};
        return loop_over<Tensor>(
            plan, length, loop.carries(operands), {}, [&](const Tensors& step) {
              return branch<Tensor>(step[1], [&](bool steps) {
                return steps ? run_body_padded(loop.body(), chained(step, loop.shared(operands)),
                                               length)
                             : loop.carries(step);
              });
            });
      });
}

}  // namespace

std::optional<Dim> padded_length(const Loop& loop, const Tensors& operands) {
  const std::vector<Access> accesses = indexing_of(loop.body()).inputs;
  double elements = 0;
  for (std::size_t i = 1; i < loop.first_stack(); ++i)
    if (!accesses[i].is_whole && accesses[i].is_in_while_loop)
      elements += weight_of(shape_of(operands[i]));
  if (elements < 2 * elements_for_a_step || loop.traits().effects >= Effects::collective ||
      !holds_paddable(loop))
    return {};

  Tensor longest = prim::strong(0);
  run_counting(loop, operands, longest, false);
  const Dim length = as_size(longest);
  if (!length.is_symbolic() && static_cast<double>(length.value()) * elements_for_a_step > elements)
    return {};
  return length;
}

Tensors run_padded(const GraphOperation& holder, const Tensors& operands, Dim length) {
  return call_rewritten(holder, operands, [&](const ProgramPtr& body, Tensors inputs) {
    return run_body_padded(*body, std::move(inputs), length);
  });
}

}  // namespace lamina::detail
