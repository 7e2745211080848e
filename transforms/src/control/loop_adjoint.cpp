// Reverse mode through a loop: the forward loop stacks what each step stores, and a loop in the
// other direction pulls the cotangents back. With checkpoints it is first cut into a loop over
// segments.
#include <lamina/operators/elementwise.h>

#include <algorithm>

#include "control/checkpoint.h"
#include "control/cond.h"
#include "control/differentiated_outputs.h"
#include "control/linearization.h"
#include "control/padding.h"
#include "rules/cotangent.h"

namespace lamina::detail {
namespace {

using LoopPtr = std::shared_ptr<const Loop>;
// More checkpoints than any loop has steps.
constexpr std::int64_t every_step = INT64_MAX;

LoopPlan counted(LoopPlan plan) {
  plan.is_conditional = false;
  return plan;
}

// A stack's mask must have a slice for each step.
Cotangents with_full_masks(Cotangents cotangents) {
  for (Cotangent& each : cotangents) each.mask = full_mask(each);
  return cotangents;
}

// A conditional loop also stacks `true`, which vmap pads with false for a lane that has ended. This
// is so even if there is no vmap yet, since a graph may be mapped later.
WatchedValues with_mark(const Loop& loop, WatchedValues outputs) {
  if (loop.plan().is_conditional) outputs.push_back({prim::strong(true)});
  return outputs;
}

class BackwardLoop {
 public:
  BackwardLoop(LoopPtr loop, std::shared_ptr<const Linearization> step, Dim length)
      : loop_(std::move(loop)),
        step_(std::move(step)),
        stored_count_(step_->stored_count()),
        length_(length) {}

  // `saved` is the stored stacks, the marks, and the stacks and shared operands that a step needs.
  Cotangents operator()(Leaves saved, Cotangents of_outputs, Cotangents so_far) const {
    const Loop& loop = *loop_;
    const bool is_marked = loop.plan().is_conditional;
    const std::size_t carried = loop.carry_count(),
                      shared = loop.body().inputs.size() - loop.first_shared();
    const std::size_t stacked =
        stored_count_ + (is_marked ? 1 : 0) + std::ranges::count(loop.stacks(step_->needs()), true);
    const Dim length = is_marked ? shape_of(saved[stored_count_])[0] : length_;
    const bool may_skip = is_marked && wrapper_of(without_closed_levels(saved[stored_count_]));

    // The shared operands' cotangents are carried too, so that each step adds to them in place.
    Cotangents carries = chained(sublist(of_outputs, 0, carried), loop.shared(so_far));
    const std::size_t carry_count = carries.size();
    const Cotangents stacks = chained(as_items<Cotangent>(saved.first(stacked)),
                                      with_full_masks(sublist(of_outputs, carried)));
    of_outputs.clear();
    so_far.clear();
    // Otherwise each step that adds to a part would zero all of it.
    for (Cotangent& each : carries)
      if (each.mask.defined() && is_long(type_of(each.value)))
        each = {take_zeroed(each), each.mask, true, each.least_risk};
    LoopPlan plan = counted(loop.plan());
    plan.reverse = !plan.reverse;
    Flags is_zero, has_mask;
    Cotangents results = loop_over<Cotangent>(
        plan, length, std::move(carries), stacks, [&](const Cotangents& given) {
          const Cotangents before = sublist(given, 1, carry_count);
          const Tensors slices = values_of(sublist(given, 1 + carry_count, stacked));
          const auto pull = [&](bool steps) {
            return steps ? pull_step(given[0].value, slices, saved.subspan(stacked), before,
                                     sublist(given, 1 + carry_count + stacked))
                         : before;
          };
          Cotangents after = may_skip ? branch<Cotangent>(slices[stored_count_], pull) : pull(true);
          is_zero.clear();
          has_mask.clear();
          for (const Cotangent& each : after) {
            is_zero.push_back(!each.value.defined());
            has_mask.push_back(each.mask.defined());
          }
          return after;
        });
    // A mask that only the first step needed would slow the rest of the backward pass.
    for (std::size_t i = 0; i < carry_count && known(length > 0); ++i)
      if (!has_mask[i]) results[i] = {is_zero[i] ? Tensor() : results[i].value};
    return chained(Cotangents(1), sublist(results, 0, carried), sublist(results, carry_count),
                   sublist(results, carried, shared));
  }

 private:
  // From the cotangents of the carries and the shared operands, to those a step earlier and the
  // slices'.
  Cotangents pull_step(const Tensor& index, const Tensors& slices, Leaves shared,
                       const Cotangents& before, const Cotangents& of_slices) const {
    const Loop& loop = *loop_;
    const Tensors needed =
        chained(step_->needs()[0] ? Tensors{index} : Tensors(),
                sublist(slices, stored_count_ + (loop.plan().is_conditional ? 1 : 0)), shared);
    const Cotangents pulled = step_->backward(
        needed, sublist(slices, 0, stored_count_),
        chained(sublist(before, 0, loop.carry_count()), of_slices),
        chained(Cotangents(loop.first_shared()), sublist(before, loop.carry_count())));
    return chained(loop.carries(pulled), loop.shared(pulled), with_full_masks(loop.stacks(pulled)));
  }

  LoopPtr loop_;
  std::shared_ptr<const Linearization> step_;
  std::size_t stored_count_;
  Dim length_;
};

Operation::Recorded record_steps(const LoopPtr& loop, const WatchedValues& inputs) {
  std::vector<InputAccess> input_accesses(inputs.size(), InputAccess::fixed);
  for (std::size_t i = 0; i < loop->first_shared(); ++i)
    input_accesses[i] = i > 0 && i < loop->first_stack() ? InputAccess::lost : InputAccess::kept;
  const std::vector<Access> accesses = indexing_of(*loop, types_of(values_of(inputs))).inputs;
  Flags takes = long_and_varying(inputs);
  std::fill_n(takes.begin(), loop->first_shared(), false);
  for (std::size_t i = loop->first_shared(); i < inputs.size(); ++i)
    if (accesses[i].is_sparse()) input_accesses[i] = InputAccess::sparse;
  const Saving saving = loop->plan().checkpoints ? Saving::nothing : Saving::slow_steps;
  const Dim length = loop->length(inputs[0].value);

  std::shared_ptr<const Linearization> step;
  const WatchedValues results = loop_over<WatchedValue>(
      loop->plan(), length, loop->carries(inputs), loop->stacks(inputs),
      [&](const WatchedValues& own) {
        const WatchedValues given = chained(own, loop->shared(inputs));
        step =
            std::make_shared<const Linearization>(loop->bodies()[0], given, input_accesses, saving);
        return with_mark(*loop,
                         watched(run(*step->forward(), values_of(given)), step->output_varies()));
      });
  const std::size_t output_count = loop->body().outputs.size();
  Flags needs = step->needs();
  needs[0] = false;
  return {sublist(results, 0, output_count),
          chained(values_of(sublist(results, output_count)), selected(values_of(inputs), needs)),
          AddingBackward{takes, BackwardLoop(loop, step, length)}};
}

// The same loop as a loop over segments, and what is left over at the end.
class Segments {
 public:
  Segments(const Loop& loop, std::int64_t count, Tensors operands)
      : loop_(loop),
        operands_(std::move(operands)),
        plan_(loop.plan()),
        length_(loop.length(operands_[0])),
        size_(length_.is_symbolic() ? length_ / count + 1 : ceil_divide(length_, count)),
        count_(length_ / size_),
        covered_(count_ * size_) {
    plan_.checkpoints = every_step;
  }

  Tensors run_all() const {
    if (known(covered_ == length_)) return run_whole_segments(loop_.carries(operands_));
    const std::size_t carried = loop_.carry_count();
    const Tensors start = loop_.carries(operands_);
    const Tensors first = plan_.reverse ? run_rest(start) : run_whole_segments(start);
    Tensors last = plan_.reverse ? run_whole_segments(sublist(first, 0, carried))
                                 : run_rest(sublist(first, 0, carried));
    for (std::size_t i = carried; i < last.size(); ++i)
      last[i] = prim::concatenate(
          plan_.reverse ? Tensors{last[i], first[i]} : Tensors{first[i], last[i]}, 0);
    return last;
  }

 private:
  Tensors run_steps(const Tensor& start, Dim count, const Tensors& carries,
                    const Tensors& stacks) const {
    return loop_over<Tensor>(plan_, count, carries, stacks, [&](const Tensors& step) {
      return run(loop_.body(),
                 chained(Tensors{step[0] + start}, sublist(step, 1), loop_.shared(operands_)));
    });
  }

  Tensors stacks_in(const Range& range) const {
    Tensors parts = loop_.stacks(operands_);
    for (Tensor& stack : parts) stack = prim::slice_along(stack, 0, range);
    return parts;
  }

  Tensors run_whole_segments(const Tensors& carries) const {
    Tensors stacks = stacks_in({0, covered_});
    for (Tensor& stack : stacks)
      stack = prim::reshape(stack, spliced(shape_of(stack), 0, 1, {count_, size_}));
    Tensors results = loop_over<Tensor>(plan_, count_, carries, stacks, [&](const Tensors& step) {
      return run_steps(step[0] * size_, size_, loop_.carries(step), loop_.stacks(step));
    });
    for (Tensor& stack : std::span(results).subspan(carries.size()))
      stack = prim::reshape(stack, spliced(shape_of(stack), 0, 2, {covered_}));
    return results;
  }

  Tensors run_rest(const Tensors& carries) const {
    const Range rest{covered_, length_ - covered_};
    return checkpointed<Tensor>(
        [&] { return run_steps(rest.start, rest.count, carries, stacks_in(rest)); });
  }

  const Loop& loop_;
  Tensors operands_;
  LoopPlan plan_;
  Dim length_, size_, count_, covered_;
};

// The length is not known until the loop has run, so the backward pass runs it again as a counted
// loop.
Operation::Recorded record_trip_count(const LoopPtr& loop, const WatchedValues& inputs) {
  require_repeatable(*loop);
  WatchedValues results = loop_over<WatchedValue>(
      loop->plan(), 0, loop->carries(inputs), {}, [&](const WatchedValues& own) {
        const WatchedValues given = chained(own, loop->shared(inputs));
        return with_mark(*loop, watched(run_differentiated(loop->body(), given),
                                        varying_outputs(loop->body(), given)));
      });
  const Tensors saved = chained(values_of(inputs), Tensors{results.back().value});
  results.pop_back();
  const auto backward = [loop, wanted = varies_of(inputs)](Leaves all, Cotangents of_outputs,
                                                           Cotangents so_far) {
    const Tensor marks = without_closed_levels(all.back());
    const auto again = [&](const Tensors& operands) {
      return loop_over<Tensor>(counted(loop->plan()), shape_of(marks)[0], loop->carries(operands),
                               {marks}, [&](const Tensors& step) {
                                 const Tensors given = chained(sublist(step, 0, step.size() - 1),
                                                               loop->shared(operands));
                                 return wrapper_of(marks) ? step_if(*loop, step.back(), given)
                                                          : run(loop->body(), given);
                               });
    };
    return pull_by_replay(again, watched(all.first(wanted.size()), wanted), std::move(of_outputs),
                          std::move(so_far));
  };
  return {std::move(results), saved, AddingBackward{long_and_varying(inputs), backward}};
}

}  // namespace

Operation::Recorded LoopWithRules::vjp(const WatchedValues& inputs) const {
  const auto self = std::static_pointer_cast<const Loop>(shared_from_this());
  const std::int64_t count = plan().checkpoints.value_or(every_step);
  if (count != every_step && plan().is_conditional) return record_trip_count(self, inputs);
  if (count != every_step && !known(length(inputs[0].value) <= count))
    return record_vjp(
        [&](Tensors operands) { return Segments(*this, count, std::move(operands)).run_all(); },
        inputs);
  if (const std::optional<Dim> steps = padded_length(*this, values_of(inputs)))
    return record_vjp([&](const Tensors& operands) { return run_padded(*this, operands, *steps); },
                      inputs);
  return record_steps(self, inputs);
}

}  // namespace lamina::detail
