#include "batching/batched_operation.h"

#include <algorithm>

#include "batching/batch_level.h"
#include "batching/rules.h"
#include "levels/degrees.h"
#include "rules/cotangent.h"

namespace lamina::detail {
namespace {

// A level for one of the lane's rules to run under.
class Lanes {
 public:
  Lanes(Dim size, const char* name) : level_(size), name_(name) {}

  // Undefined tensors pass through all of these.
  Tensor enter(const Tensor& tensor) const {
    return tensor.defined() ? level_.batch(without_closed_levels(tensor)) : tensor;
  }
  Tensors enter(Leaves tensors, const Flags& is_batched) const {
    Tensors entered;
    for (const Tensor& tensor : tensors)
      entered.push_back(is_batched[entered.size()] ? enter(tensor) : tensor);
    return entered;
  }
  Tensor leave(const Tensor& tensor) const {
    return tensor.defined() ? level_.lanes_of(level_.admit(tensor, name_)) : tensor;
  }
  Tensors leave(Tensors tensors) const {
    for (Tensor& tensor : tensors) tensor = leave(tensor);
    return tensors;
  }
  // Unwraps the tensors without repeating those that are shared, and says which were batched.
  Flags unwrap(Tensors& tensors) const {
    Flags is_batched;
    for (Tensor& tensor : tensors) {
      tensor = level_.admit(tensor, name_);
      is_batched.push_back(level_.own_wrapper(tensor) != nullptr);
      tensor = level_.unwrapped(tensor);
    }
    return is_batched;
  }

  Cotangent enter(const Cotangent& cotangent) const {
    return {enter(cotangent.value), enter(full_mask(cotangent)), cotangent.zeroed,
            cotangent.least_risk};
  }
  Cotangent leave(const Cotangent& cotangent) const {
    return {leave(cotangent.value),
            cotangent.mask.defined() ? with_lane_rank(leave(cotangent.mask), cotangent.value.dim())
                                     : Tensor(),
            cotangent.zeroed, cotangent.least_risk};
  }
  DualValue enter(const DualValue& dual) const {
    const Cotangent tangent = enter(Cotangent{dual.tangent, dual.mask});
    return {enter(dual.value), tangent.value, tangent.mask, dual.risk};
  }
  DualValue leave(const DualValue& dual) const {
    const Cotangent tangent = leave(Cotangent{dual.tangent, dual.mask});
    return {leave(dual.value), tangent.value, tangent.mask, dual.risk};
  }

 private:
  BatchLevel level_;
  const char* name_;
};

class BatchedOperation final : public Operation, public HasDegrees {
 public:
  BatchedOperation(OperationPtr lane, Flags is_batched)
      : lane_(std::move(lane)),
        is_batched_(std::move(is_batched)),
        first_batched_(std::ranges::find(is_batched_, true) - is_batched_.begin()) {}

  Traits traits() const override { return lane_->traits(); }
  Degrees degrees(const Degrees& inputs) const override { return degrees_of(*lane_, inputs); }

  Tensors evaluate(Tensors inputs) const override {
    const Dim size = shape_of(inputs[first_batched_])[0];
    if (!traits().has_batching) {
      Lanes lanes(size, traits().name);
      return lanes.leave(lane_->evaluate(lanes.enter(inputs, is_batched_)));
    }
    for (std::size_t i = 0; i < inputs.size(); ++i)
      if (!is_batched_[i]) inputs[i] = repeated(inputs[i], size);
    return lane_->evaluate_batch(inputs);
  }

  Tensors like(Leaves inputs) const override {
    Lanes lanes(shape_of(inputs[first_batched_])[0], traits().name);
    return lanes.leave(lane_->like(lanes.enter(inputs, is_batched_)));
  }

  // Two batches are one longer batch.
  Tensors evaluate_batch(Leaves inputs) const override {
    const Shape both = part(shape_of(inputs[first_batched_]), 0, 2);
    Tensors merged;
    for (const Tensor& input : inputs) {
      const Tensor nested =
          is_batched_[merged.size()] ? input : prim::swap_axes(repeated(input, both[1]), 0, 1);
      merged.push_back(prim::reshape(nested, spliced(shape_of(nested), 0, 2, {both.numel()})));
    }
    Tensors outputs = lane_->evaluate_batch(merged);
    for (Tensor& output : outputs)
      output = prim::reshape(output, spliced(shape_of(output), 0, 1, both));
    return outputs;
  }

  DualValues jvp(const DualValues& inputs) const override {
    Lanes lanes(shape_of(inputs[first_batched_].value)[0], traits().name);
    DualValues duals = inputs;
    for (std::size_t i = 0; i < duals.size(); ++i)
      if (is_batched_[i]) duals[i] = lanes.enter(duals[i]);
    duals = lane_->jvp(duals);
    for (DualValue& dual : duals) dual = lanes.leave(dual);
    return duals;
  }

  Recorded vjp(const WatchedValues& inputs) const override {
    const Dim size = shape_of(inputs[first_batched_].value)[0];
    Lanes lanes(size, traits().name);
    WatchedValues entered = inputs;
    for (std::size_t i = 0; i < entered.size(); ++i)
      if (is_batched_[i]) entered[i].value = lanes.enter(entered[i].value);
    Recorded recorded = lane_->vjp(entered);
    for (WatchedValue& output : recorded.outputs) output.value = lanes.leave(output.value);
    std::vector<Shape> shapes;
    for (const WatchedValue& input : inputs) shapes.push_back(input.value.shape());
    recorded.backward = [backward = std::move(recorded.backward), shapes = std::move(shapes),
                         saved_batched = lanes.unwrap(recorded.saved), size,
                         name = traits().name](Leaves saved, const Cotangents& of_outputs) {
      Lanes again(size, name);
      Cotangents cotangents;
      for (const Cotangent& each : of_outputs) cotangents.push_back(again.enter(each));
      cotangents = backward(again.enter(saved, saved_batched), cotangents);
      // An input that the lanes share gets the sum of their cotangents.
      for (std::size_t i = 0; i < shapes.size(); ++i)
        if (cotangents[i].value.defined())
          cotangents[i] = reduced_to(again.leave(cotangents[i]), shapes[i]);
      return cotangents;
    };
    return recorded;
  }

 private:
  OperationPtr lane_;
  Flags is_batched_;
  std::size_t first_batched_;  // the size is read from it, since a graph may run at other sizes
};

}  // namespace

OperationPtr batched_operation(OperationPtr lane, Flags is_batched) {
  return std::make_shared<BatchedOperation>(std::move(lane), std::move(is_batched));
}

}  // namespace lamina::detail
