#include "batching/batched_operation.h"

#include "batching/batch_level.h"
#include "batching/rules.h"
#include "rules/cotangent.h"

namespace lamina::detail {
namespace {

using Flags = std::vector<bool>;

// A level for one of the lane's rules to run under.
class Lanes {
 public:
  Lanes(Dim size, const char* name) : level_(size), name_(name) {}

  // Undefined tensors pass through all of these.
  Tensor enter(const Tensor& tensor) const {
    return tensor.defined() ? level_.batch(settled(tensor)) : tensor;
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
    return {enter(cotangent.value), enter(full_mask(cotangent)), cotangent.zeroed};
  }
  Cotangent leave(const Cotangent& cotangent) const {
    return {leave(cotangent.value),
            cotangent.mask.defined() ? with_lane_rank(leave(cotangent.mask), cotangent.value.dim())
                                     : Tensor(),
            cotangent.zeroed};
  }

 private:
  BatchLevel level_;
  const char* name_;
};

class BatchedOperation final : public Operation {
 public:
  BatchedOperation(OperationPtr lane, Flags is_batched, Dim size)
      : lane_(std::move(lane)), is_batched_(std::move(is_batched)), size_(size) {}

  Traits traits() const override { return lane_->traits(); }

  Tensors evaluate(Leaves inputs) const override {
    if (!traits().has_batching) {
      Lanes lanes(size_, traits().name);
      return lanes.leave(lane_->evaluate(lanes.enter(inputs, is_batched_)));
    }
    Tensors all;
    for (const Tensor& input : inputs)
      all.push_back(is_batched_[all.size()] ? input : repeated(input, size_));
    return lane_->evaluate_batch(all);
  }

  // Two batches are one longer batch.
  Tensors evaluate_batch(Leaves inputs) const override {
    const Shape both{shape_of(inputs[0])[0], size_};
    Tensors merged;
    for (const Tensor& input : inputs) {
      const Tensor nested =
          is_batched_[merged.size()] ? input : prim::swap_axes(repeated(input, size_), 0, 1);
      merged.push_back(prim::reshape(nested, spliced(shape_of(nested), 0, 2, {both.numel()})));
    }
    Tensors outputs = lane_->evaluate_batch(merged);
    for (Tensor& output : outputs)
      output = prim::reshape(output, spliced(shape_of(output), 0, 1, both));
    return outputs;
  }

  Pushed jvp(Leaves inputs, Leaves tangents) const override {
    Lanes lanes(size_, traits().name);
    Pushed pushed =
        lane_->jvp(lanes.enter(inputs, is_batched_), lanes.enter(tangents, is_batched_));
    return {lanes.leave(std::move(pushed.outputs)), lanes.leave(std::move(pushed.tangents))};
  }

  Recorded vjp(Leaves inputs) const override {
    Lanes lanes(size_, traits().name);
    Recorded recorded = lane_->vjp(lanes.enter(inputs, is_batched_));
    recorded.outputs = lanes.leave(std::move(recorded.outputs));
    std::vector<Shape> shapes;
    for (const Tensor& input : inputs) shapes.push_back(input.shape());
    recorded.backward = [backward = std::move(recorded.backward), shapes = std::move(shapes),
                         saved_batched = lanes.unwrap(recorded.saved), size = size_,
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
  Dim size_;
};

}  // namespace

OperationPtr batched_operation(OperationPtr lane, std::vector<bool> is_batched, Dim size) {
  return std::make_shared<BatchedOperation>(std::move(lane), std::move(is_batched), size);
}

}  // namespace lamina::detail
