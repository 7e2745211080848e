#include "control/linearization.h"

#include <algorithm>

#include "control/checkpoint.h"
#include "control/differentiated_outputs.h"
#include "control/loop.h"
#include "control/min_cut.h"
#include "programs/extraction.h"
#include "support/messages.h"

namespace lamina::detail {
namespace {

bool is_heavy(const Instruction& call) {
  const Family family = info_of(call.primitive).family;
  return call.operation || family == Family::matrices || family == Family::reduce ||
         family == Family::along_axis;
}

bool is_transcendental(Primitive primitive) {
  using enum Primitive;
  return info_of(primitive).promotion == Promotion::to_float && primitive != div &&
         primitive != reciprocal && primitive != copysign;
}

bool is_withheld(InputAccess input_access) {
  return input_access == InputAccess::lost || input_access == InputAccess::sparse;
}

// The values that the backward pass is not to recompute.
Flags lost_values(const Program& program, const std::vector<InputAccess>& input_accesses,
                  Saving saving) {
  Flags lost(program.value_count()), changes(program.value_count());
  double step_bytes = 0;
  for (std::size_t i = 0; i < input_accesses.size(); ++i) {
    const ValueId id = program.inputs[i];
    lost[id] = is_withheld(input_accesses[i]);
    changes[id] = input_accesses[i] != InputAccess::fixed;
    if (changes[id] && input_accesses[i] != InputAccess::sparse)
      step_bytes += bytes_of(program.type(id));
  }
  for (const Instruction& call : program.instructions()) {
    const bool differs = std::ranges::any_of(
        program.operands(call), [&](ValueId id) { return !is_constant(id) && changes[id]; });
    const bool is_ordered =
        call.operation && program.operation(call)->traits().effects >= Effects::collective;
    for (ValueId id = call.first_result; id < call.first_result + call.result_count; ++id) {
      changes[id] = differs || is_ordered;
      const bool is_slow = (is_heavy(call) || is_transcendental(call.primitive)) &&
                           bytes_of(program.type(id)) <= step_bytes;
      lost[id] = is_ordered || (differs && (saving == Saving::everything ||
                                            (saving == Saving::heavy && is_heavy(call)) ||
                                            (saving == Saving::slow_steps && is_slow)));
    }
  }
  return lost;
}

bool any_holder(const Program& program, bool (*test)(const GraphOperation&)) {
  return std::ranges::any_of(program.instructions(), [&](const Instruction& call) {
    const GraphOperation* holder = as_graph_operation(program.operation(call));
    return holder && test(*holder);
  });
}

bool holds_while_loop(const GraphOperation& holder) {
  const auto* loop = dynamic_cast<const Loop*>(&holder);
  return (loop && loop->plan().is_conditional) ||
         std::ranges::any_of(holder.bodies(), [](const ProgramPtr& body) {
           return any_holder(*body, holds_while_loop);
         });
}

// Runs a program that exchanges values. A while_loop on the tape would make the backward pass run
// it all again, exchanges included, in just the processes that have that loop. In a checkpoint, the
// loop stays off the tape.
Tensors run_with_local_checkpoints(const Program& program, Tensors inputs) {
  Execution execution(program, std::move(inputs));
  for (const Instruction& call : program.instructions()) {
    const OperationPtr& operation = program.operation(call);
    const GraphOperation* holder = as_graph_operation(operation);
    const auto* loop = dynamic_cast<const Loop*>(holder);
    const bool has_run_time_size =
        loop && loop->plan().is_conditional && call.result_count > loop->carry_count();
    if (!holder || holder->traits().is_collective() || has_run_time_size ||
        !holds_while_loop(*holder)) {
      execution.run(call);
      continue;
    }
    execution.run_as(call, [&](const Tensors& operands) {
      return checkpointed<Tensor>([&] { return detail::call(operation, operands); });
    });
  }
  return execution.outputs();
}

// Runs a program so that its tape follows the elements that it indexes. A compiled call cannot work
// in place, so one that indexes an operand gives way to its body. A while_loop on the tape would
// make the forward pass store whole inputs, so if asked to, it goes in a checkpoint.
Tensors run_for_tape(const Program& program, Tensors inputs, bool hides_while_loops) {
  Execution execution(program, std::move(inputs));
  for (const Instruction& call : program.instructions()) {
    const OperationPtr& operation = program.operation(call);
    const GraphOperation* holder = as_graph_operation(operation);
    const auto* loop = dynamic_cast<const Loop*>(holder);
    if (holder && holder->is_plain_call() && !holder->traits().is_collective() &&
        std::ranges::any_of(indexing_of(*holder->bodies()[0]).inputs,
                            [](const Access& access) { return !access.is_whole; })) {
      execution.run_as(call, [&](Tensors operands) {
        return run_for_tape(*holder->bodies()[0], std::move(operands), hides_while_loops);
      });
    } else if (hides_while_loops && loop && loop->plan().is_conditional &&
               call.result_count == loop->carry_count() &&
               loop->traits().effects < Effects::collective) {
      execution.run_as(call, [&](const Tensors& operands) {
        return checkpointed<Tensor>([&] { return detail::call(operation, operands); });
      });
    } else {
      execution.run(call);
    }
  }
  return execution.outputs();
}

}  // namespace

Linearization::Linearization(ProgramPtr program, const WatchedValues& inputs,
                             const std::vector<InputAccess>& input_accesses, Saving saving)
    : program_(std::move(program)), input_varies_(varies_of(inputs)) {
  split(inputs, input_accesses, saving);
}

Linearization::Linearization(ProgramPtr program, const WatchedValues& inputs,
                             const std::vector<Access>& accesses)
    : program_(std::move(program)), input_varies_(varies_of(inputs)) {
  std::vector<InputAccess> input_accesses;
  input_accesses.reserve(accesses.size());
  for (const Access& access : accesses)
    input_accesses.push_back(access.is_sparse() ? InputAccess::sparse : InputAccess::kept);
  if (program_->effects() < Effects::collective &&
      std::ranges::any_of(input_accesses, is_withheld)) {
    split(inputs, input_accesses, Saving::nothing);
    return;
  }
  const auto outputs = [&](const Tensors& given) {
    return run_differentiated(*program_, watched(given, input_varies_));
  };
  forward_ = holds_custom_rules(*program_)
                 ? shared(trace(types_of(values_of(inputs)), outputs, false).program)
                 : program_;
  output_varies_ = varying_outputs(*program_, inputs);
  needs_.assign(inputs.size(), true);
}

void Linearization::split(const WatchedValues& inputs,
                          const std::vector<InputAccess>& input_accesses, Saving saving) {
  const std::vector<Access> accesses = indexing_of(*program_).inputs;
  Flags is_sparse;
  for (std::size_t i = 0; i < input_accesses.size(); ++i)
    is_sparse.push_back(is_withheld(input_accesses[i]) && accesses[i].is_sparse());
  const bool has_sparse = std::ranges::count(is_sparse, true) > 0;
  const auto function = [&](Tensors given) {
    return program_->effects() == Effects::collective
               ? run_with_local_checkpoints(*program_, std::move(given))
               : run_for_tape(*program_, std::move(given), has_sparse);
  };
  TraceLevel level({.closes = false});
  {
    WatchedValues outputs;
    Tensors saved;
    pullback_.emplace(function,
                      watched(level.add_inputs(types_of(values_of(inputs))), input_varies_),
                      outputs, saved);
    output_varies_ = varies_of(outputs);
    level.add_outputs(chained(values_of(outputs), saved));
  }
  const Program joint = level.finish().program;
  const ValueIds outputs = ValueIds(joint.outputs).first(output_varies_.size()),
                 saved = ValueIds(joint.outputs).subspan(outputs.size());

  std::vector<ValueId> stored;
  for (const InputAccess input_access : input_accesses)
    needs_.push_back(input_access != InputAccess::lost);
  // What an inner loop with exchanges stacks cannot be recomputed piecemeal, so checkpoints would
  // store all of it.
  const bool would_store_steps =
      saving == Saving::nothing && any_holder(*program_, [](const GraphOperation& holder) {
        return holder.traits().is_collective();
      });
  if (level.has_run_time_sizes() || would_store_steps) {
    if (joint.effects() == Effects::ordered)
      fail<TransformError>(
          "its derivative runs a nested while_loop again, but that has effects. Use a fori_loop "
          "with a fixed count.");
    pullback_.reset();
    for (std::size_t i = 0; i < needs_.size(); ++i)
      if (!needs_[i]) stored.push_back(joint.inputs[i]);
  } else {
    for (std::size_t i = 0; i < needs_.size(); ++i) needs_[i] = !is_withheld(input_accesses[i]);
    // Sizes alone could favour a sparse input, if they are symbols with small examples.
    Flags shunned(joint.value_count());
    const Origins origins = has_sparse ? indexing_of(joint).values : Origins();
    for (std::size_t id = 0; id < origins.size(); ++id)
      if (const auto origin = origins[id]) shunned[id] = is_sparse[*origin];
    stored = cheapest_to_store(joint, lost_values(joint, input_accesses, saving), shunned, saved);
    const Program all =
        extracted(joint, chained(selected(joint.inputs, needs_), stored), saved, false);
    Flags is_needed;
    for (std::size_t i = 0; i < needs_.size(); ++i) {
      if (is_withheld(input_accesses[i])) continue;
      needs_[i] = all.is_read(all.inputs[is_needed.size()]);
      is_needed.push_back(needs_[i]);
    }
    is_needed.resize(all.inputs.size(), true);
    recomputation_ = with_inputs(all, is_needed);
  }
  forward_ = shared(extracted(joint, joint.inputs, chained(outputs, stored), true));
}

Cotangents Linearization::backward(const Tensors& needed, const Tensors& stored,
                                   Cotangents of_outputs, Cotangents so_far) const {
  if (pullback_)
    return (*pullback_)(run(recomputation_, chained(needed, stored)), std::move(of_outputs),
                        std::move(so_far));
  Tensors inputs;
  auto next_needed = needed.begin(), next_stored = stored.begin();
  for (const bool is_needed : needs_) inputs.push_back(is_needed ? *next_needed++ : *next_stored++);
  return pull_by_replay(
      [&](Tensors given) { return run_for_tape(*program_, std::move(given), false); },
      watched(inputs, input_varies_), std::move(of_outputs), std::move(so_far));
}

}  // namespace lamina::detail
