#include "tracing/traced_operation.h"

#include "programs/execution.h"
#include "random/generator.h"
#include "support/messages.h"
#include "tracing/trace_level.h"

namespace lamina::detail {
namespace {

class TracedOperation final : public GraphOperation {
 public:
  TracedOperation(OperationPtr rules, std::size_t input_count, bool draws,
                  std::vector<ProgramPtr> body)
      : GraphOperation(std::move(body)),
        rules_(std::move(rules)),
        input_count_(input_count),
        draws_(draws) {}

  Traits traits() const override {
    Traits own = rules_->traits();
    own.effects = std::max(own.effects, effects());
    return own;
  }

  OperationPtr with_bodies(std::vector<ProgramPtr> body) const override {
    return std::make_shared<TracedOperation>(rules_, input_count_, draws_, std::move(body));
  }

  Degrees degrees(const Degrees& inputs) const override {
    return traits().has_derivatives ? degrees_of(*rules_, declared(inputs))
                                    : GraphOperation::degrees(inputs);
  }

  Tensors evaluate(Tensors inputs) const override { return run(*bodies()[0], std::move(inputs)); }
  Tensors evaluate_batch(Leaves inputs) const override {
    return rules().evaluate_batch(inputs.first(input_count_));
  }
  DualValues jvp(const DualValues& inputs) const override { return rules().jvp(declared(inputs)); }
  Recorded vjp(const WatchedValues& inputs) const override {
    Recorded recorded = rules().vjp(declared(inputs));
    recorded.backward = [backward = std::move(recorded.backward), count = inputs.size()](
                            Leaves saved, const Cotangents& of_outputs) {
      Cotangents of_inputs = backward(saved, of_outputs);
      of_inputs.resize(count);
      return of_inputs;
    };
    return recorded;
  }

 private:
  // They run the function again, and it would draw other numbers than the graph did.
  const Operation& rules() const {
    if (draws_)
      fail_in<TransformError>(
          rules_->traits().name,
          "it draws random numbers inside a trace, so its rules cannot be applied from outside "
          "that trace. Draw them outside the function, and pass them in.");
    return *rules_;
  }

  template <class Item>
  std::vector<Item> declared(const std::vector<Item>& inputs) const {
    return {inputs.begin(), inputs.begin() + input_count_};
  }

  OperationPtr rules_;
  std::size_t input_count_;
  bool draws_;
};

}  // namespace

OperationPtr traced_operation(const OperationPtr& operation, Tensors& inputs) {
  const std::size_t count = inputs.size();
  const std::int64_t ticks = RandomStream::position().ticks;
  Closure body;
  {
    const TickRefund refund;
    // With the other levels hidden, capturing one of their tensors is an error, as it is eagerly.
    const VisibleLevels hidden(nullptr);
    TraceLevel level({.closes = false});
    level.add_outputs(operation->evaluate(level.add_inputs(types_of(inputs))));
    body = level.finish();
  }
  add_size_carriers(body);
  inputs = chained(inputs, body.captures);
  return std::make_shared<TracedOperation>(operation, count,
                                           RandomStream::position().ticks != ticks,
                                           std::vector{shared(std::move(body.program))});
}

Types opaque_result_types(const Operation& operation, const Types& inputs) {
  const VisibleLevels hidden(nullptr);
  TraceLevel level;
  return types_of(operation.like(level.add_inputs(inputs)));
}

}  // namespace lamina::detail
