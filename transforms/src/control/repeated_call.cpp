#include "control/repeated_call.h"

#include <lamina/operators/elementwise.h>
#include <lamina/operators/reduce.h>

#include <algorithm>
#include <cmath>

#include "batching/batch_level.h"
#include "control/body_transforms.h"
#include "modes/reverse_level.h"
#include "primitives/calls.h"
#include "random/generator.h"
#include "support/messages.h"
#include "support/traps.h"
#include "tensor/dtypes.h"
#include "trees/structure.h"

namespace lamina::detail {
namespace {

ReverseLevel* sole_tape_of(Leaves tensors) {
  const auto is_wrapped = [](const Tensor& tensor) { return wrapper_of(tensor) != nullptr; };
  const auto first = std::ranges::find_if(tensors, is_wrapped);
  if (first == tensors.end()) return nullptr;
  Level* level = VisibleLevels::innermost;
  while (level && !level->own_wrapper(*first)) level = level->below();
  auto* tape = dynamic_cast<ReverseLevel*>(level);
  const auto suits = [&](const Tensor& tensor) {
    return !is_wrapped(tape->unwrapped(tensor)) &&
           !(is_wrapped(tensor) && wrapper_of(tensor)->is_derivative);
  };
  return tape && tape->is_recording() && std::ranges::all_of(tensors, suits) ? tape : nullptr;
}

// But for rounding, since threads may add in any order.
bool is_as_before(const Tensor& now, const Tensor& before) {
  if (now.dtype() != before.dtype() || now.shape() != before.shape()) return false;
  const WithoutTraps quiet;
  const Tensor is_same = now == before;
  if (all(is_same).item<bool>()) return true;
  if (!is_inexact(now.dtype())) return false;
  const Tensor largest = amax(abs(where(isfinite(before), before, 0.0)));
  return all(is_same || (isnan(now) && isnan(before)) ||
             abs(now - before) <=
                 std::ldexp(1.0, -limits_of(now.dtype()).significand_bits * 4 / 5) * largest)
      .item<bool>();
}

// It stands for a call that has been made.
class RepeatedCall final : public Operation {
 public:
  RepeatedCall(KeptBody body, WatchedValues outputs, std::optional<RandomState> random)
      : body_(std::move(body)), outputs_(std::move(outputs)), random_(std::move(random)) {}

  Traits traits() const override { return {.name = "checkpoint", .runs_users_code = true}; }
  Tensors evaluate(Tensors /*inputs*/) const override { return values_of(outputs_); }

  Recorded vjp(const WatchedValues& inputs) const override {
    Tensors saved = chained(values_of(inputs), values_of(outputs_));
    for (Tensor& each : saved) each = prim::own(each);
    const auto backward = [self = std::static_pointer_cast<const RepeatedCall>(shared_from_this()),
                           varies = varies_of(inputs)](Leaves all, const Cotangents& of_outputs) {
      return self->pull(watched(all.first(varies.size()), varies), all.subspan(varies.size()),
                        of_outputs);
    };
    return {outputs_, std::move(saved), backward};
  }

 private:
  Cotangents pull(const WatchedValues& inputs, Leaves outputs, const Cotangents& of_outputs) const {
    const auto start = [&] { return random_.value_or(RandomState()); };
    std::optional<RandomStream> stream;
    if (random_) stream.emplace(start);
    const auto function = [&](const Tensors& given) {
      Tensors again = body_(given).leaves;
      for (Tensor& leaf : again) leaf = without_closed_levels(leaf);
      if (!std::ranges::equal(again, outputs, is_as_before,
                              [](const Tensor& leaf) { return detach(leaf); }))
        fail_in<TransformError>(
            "checkpoint",
            "its function gave another result when the backward pass called it again. Pass what "
            "changes between calls, such as the time, as an argument.");
      return again;
    };
    return pull_by_replay(function, inputs, of_outputs);
  }

  KeptBody body_;
  WatchedValues outputs_;
  std::optional<RandomState> random_;  // if it took any ticks
};

}  // namespace

bool can_repeat_call(Leaves arguments) {
  // It might capture a batch, or draw one.
  for (const Level* level = VisibleLevels::innermost; level; level = level->below())
    if (dynamic_cast<const BatchLevel*>(level)) return false;
  return sole_tape_of(arguments) != nullptr;
}

FlatTree call_for_repeating(const Tensors& arguments, FlatBody body, KeptBody kept) {
  const char* caller = "checkpoint";
  ReverseLevel& tape = *sole_tape_of(arguments);
  const WatchedValues inputs = tape.leave(arguments);
  const RandomStream::Position start = RandomStream::position();
  // It is recorded as it will be later, since some code takes other paths on constants.
  ReverseLevel level;
  level.confine();
  FlatTree result = body(level.enter(inputs));
  require_listed_tensors(caller, result.spec);
  for (Tensor& leaf : result.leaves) {
    leaf = level.admit(leaf, caller);
    level.require_no_read_before(leaf, caller);
  }
  WatchedValues outputs = level.leave(std::exchange(result.leaves, {}));
  level.finish();
  if (level.has_tensors())
    fail_in<TransformError>(caller,
                            "its function wrote to a captured tensor, or let one of its own "
                            "escape, whose derivative would be lost. Return the tensor instead.");
  if (std::ranges::any_of(outputs, [](const WatchedValue& each) { return wrapper_of(each.value); }))
    fail_in<TransformError>(caller,
                            "with call_again, its function cannot capture a value that is being "
                            "differentiated. Pass it as an argument.");
  std::optional<RandomState> random;
  if (RandomStream::position().ticks != start.ticks) random = RandomStream::state_at(start);
  result.leaves =
      call(std::make_shared<RepeatedCall>(std::move(kept), std::move(outputs), std::move(random)),
           arguments);
  if (level.read_count() > 0)  // the numbers may have left through a capture
    for (const Tensor& argument : arguments)
      if (wrapper_of(argument)) tape.note_read("a checkpoint's function", argument);
  return result;
}

}  // namespace lamina::detail
