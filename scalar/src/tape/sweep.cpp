#include "tape/sweep.h"

#include <algorithm>

#include "batching/batch_level.h"
#include "batching/rules.h"
#include "levels/degrees.h"
#include "rules/cotangent.h"
#include "support/traps.h"

namespace lamina::detail {
namespace {

// A linear map from values and their mask to values and their mask, along their last axis.
// Backward, it goes from the terms to the sources. Forward, it is the transpose of that.
class SweepOperation final : public Operation, public HasDegrees {
 public:
  SweepOperation(std::shared_ptr<const Stretch> stretch, bool is_backward)
      : stretch_(std::move(stretch)), is_backward_(is_backward) {}

  Traits traits() const override { return {.name = "scalar_sweep", .is_opaque = true}; }

  Degrees degrees(const Degrees& inputs) const override {
    const Degree of_mask = is_dependent(inputs[1]) ? Degree::nonlinear : Degree::constant;
    return {degree_of_product(inputs[0], of_mask), of_mask};
  }

  Tensors like(Leaves inputs) const override {
    const Shape shape = made_shape(inputs[0]);
    return {prim::zeros({shape, float64, Device::cpu()}),
            prim::zeros({shape, boolean, Device::cpu()})};
  }

  Tensors evaluate(Tensors inputs) const override {
    const WithoutTraps quiet;
    for (Tensor& input : inputs) input = bind(Primitive::contiguous, {input});
    const Shape shape = made_shape(inputs[0]);
    Tensors outputs{allocate({shape, float64, Device::cpu()}),
                    allocate({shape, boolean, Device::cpu()})};
    (is_backward_ ? pull_rows : push_rows)(*stretch_, rows_of(inputs[0], inputs[1]),
                                           rows_of(outputs[0], outputs[1]));
    return outputs;
  }

  std::optional<BatchedValues> batch(const BatchedValues& inputs) const override {
    Tensors lanes;
    for (const auto& [value, is_batched] : inputs)
      lanes.push_back(is_batched ? value : repeated(value, batch_size(inputs)));
    return as_items<BatchedValue>(call(shared_from_this(), std::move(lanes)), true);
  }

  DualValues jvp(const DualValues& inputs) const override {
    const Tensors outputs = call(shared_from_this(), values_of(inputs)),
                  tangent = call(shared_from_this(),
                                 {inputs[0].tangent, both_masks(inputs[1].value, inputs[0].mask)});
    return {{outputs[0], tangent[0], tangent[1]}, {outputs[1]}};
  }

  Recorded vjp(const WatchedValues& inputs) const override {
    const Tensors outputs = call(shared_from_this(), values_of(inputs));
    const OperationPtr transpose = std::make_shared<SweepOperation>(stretch_, !is_backward_);
    const auto backward = [transpose](Leaves saved, const Cotangents& of_outputs) {
      const Cotangent& given = of_outputs[0];
      const Tensors made = call(transpose, {given.value, spread_mask(given.mask, given.value)});
      return Cotangents{{made[0], both_masks(made[1], saved[0])}, {}};
    };
    return {{{outputs[0], true}, {outputs[1]}}, {inputs[1].value}, backward};
  }

 private:
  Shape made_shape(const Tensor& given) const {
    Shape shape = shape_of(given);
    shape[-1] = is_backward_ ? std::ssize(stretch_->sources) : std::ssize(stretch_->terms);
    return shape;
  }

  std::shared_ptr<const Stretch> stretch_;
  bool is_backward_;
};

}  // namespace

LaneRows rows_of(const Tensor& values, const Tensor& mask) {
  const std::size_t length = values.size(-1);
  return {plain(values).elements<double>(), plain(mask).elements<bool>(), values.numel() / length,
          length};
}

Cotangent SweptCotangents::part(std::int64_t first, const Shape& shape) const {
  const auto piece_of = [&](const Tensor& all) {
    return prim::reshape(prim::slice_along(all, 0, {first, shape.numel()}), shape);
  };
  if (wrapper_of(mask)) return {piece_of(values), unless_all_true(piece_of(mask)), true};
  const std::span marks(plain(mask).elements<bool>() + first, shape.numel().value());
  const std::size_t count = std::ranges::count(marks, true);
  if (count == 0) return {};
  return {piece_of(values), count < marks.size() ? piece_of(mask) : Tensor(), true};
}

SweptCotangents sweep_backward(ScalarTape& tape, Slot first, std::vector<Term> terms,
                               const Cotangents& seeds, std::vector<Slot> wanted) {
  const auto stretch =
      std::make_shared<const Stretch>(tape, first, std::move(terms), std::move(wanted));
  Tensors values, masks;
  for (const Cotangent& seed : seeds) {
    const Shape flat{shape_of(seed.value).numel()};
    values.push_back(prim::reshape(seed.value, flat));
    masks.push_back(prim::reshape(spread_mask(seed.mask, seed.value), flat));
  }
  const Tensors swept = call(std::make_shared<SweepOperation>(stretch, true),
                             {prim::concatenate(values, 0), prim::concatenate(masks, 0)});
  return {swept[0], swept[1], stretch->earlier};
}

}  // namespace lamina::detail
