#include "control/checkpoint.h"

#include <algorithm>

#include "batching/batch_level.h"
#include "control/aliases.h"
#include "control/linearization.h"

namespace lamina::detail {
namespace {

class CheckpointWithRules final : public Checkpoint {
 public:
  explicit CheckpointWithRules(ProgramPtr body) : Checkpoint(std::move(body)) {}

  OperationPtr with_bodies(std::vector<ProgramPtr> bodies) const override {
    return std::make_shared<CheckpointWithRules>(std::move(bodies[0]));
  }
  DualValues jvp(const DualValues& inputs) const override {
    return checkpointed<DualValue>([&] { return push_forward(runner(body()), inputs); });
  }
  std::optional<BatchedValues> batch(const BatchedValues& inputs) const override {
    return checkpointed<BatchedValue>(
        [&] { return over_lanes(runner(body()), batch_size(inputs), inputs); });
  }
  // The backward pass is a checkpoint too, so that a second derivative does not keep what it
  // recomputes.
  Recorded vjp(const WatchedValues& inputs) const override {
    require_repeatable(*this);
    const auto split =
        std::make_shared<const Linearization>(bodies()[0], inputs, indexing_of(body()).inputs);
    const Tensors operands = values_of(inputs);
    const Tensors results = call(with_bodies({split->forward()}), operands);
    const auto backward = [split](Leaves saved, Cotangents of_outputs, Cotangents so_far) {
      const Tensors needed = copied(saved.first(saved.size() - split->stored_count())),
                    stored = copied(saved.last(split->stored_count()));
      if (adds_at_once(so_far) && std::ranges::none_of(saved, is_differentiated))
        return split->backward(needed, stored, std::move(of_outputs), std::move(so_far));
      return checkpointed<Cotangent>(
          [&] { return split->backward(needed, stored, of_outputs, so_far); });
    };
    const std::size_t count = body().outputs.size();
    return {watched(Leaves(results).first(count), split->output_varies()),
            chained(selected(operands, split->needs()), sublist(results, count)),
            AddingBackward{long_and_varying(inputs), backward}};
  }
};

}  // namespace

Tensors call_checkpoint(const Tensors& operands, Closure body) {
  Tensors all = chained(operands, body.captures);
  if (has_long_twins(all)) return checkpointed<Tensor>([&] { return run(body.program, all); });
  const auto checkpoint = std::make_shared<CheckpointWithRules>(shared(std::move(body.program)));
  return call_past(checkpoint, checkpoint->bodies(), std::move(all));
}

}  // namespace lamina::detail
