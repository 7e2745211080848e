#include "control/checkpoint.h"

#include "batching/batch_level.h"
#include "control/body_transforms.h"
#include "tracing/extraction.h"

namespace lamina::detail {
namespace {

class Checkpoint final : public GraphOperation {
 public:
  explicit Checkpoint(ProgramPtr body) : GraphOperation({std::move(body)}) {}

  Traits traits() const override { return {.name = "checkpoint", .effects = effects()}; }
  OperationPtr with_bodies(std::vector<ProgramPtr> bodies) const override {
    return std::make_shared<Checkpoint>(std::move(bodies[0]));
  }
  std::optional<Pruned> pruned(const Flags& wanted) const override {
    Program less = with_outputs(body(), wanted);
    Flags kept(less.inputs.size());
    mark_needed_inputs(less, kept);
    return Pruned{with_bodies({shared(with_inputs(std::move(less), kept))}), kept, wanted};
  }

  Tensors evaluate(Tensors inputs) const override { return owned(run(body(), std::move(inputs))); }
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
    const Flags varies = varying_outputs(body(), inputs);
    const auto backward = [program = bodies()[0], wanted = varies_of(inputs)](
                              Leaves saved, const Cotangents& of_outputs) {
      return checkpointed<Cotangent>(
          [&] { return pull_by_replay(runner(*program), watched(saved, wanted), of_outputs); });
    };
    return {watched(call(shared_from_this(), values_of(inputs)), varies), values_of(inputs),
            backward};
  }

 private:
  const Program& body() const { return *bodies()[0]; }
};

}  // namespace

Tensors call_checkpoint(const Tensors& operands, Closure body) {
  return call(std::make_shared<Checkpoint>(shared(std::move(body.program))),
              chained(operands, body.captures));
}

}  // namespace lamina::detail
