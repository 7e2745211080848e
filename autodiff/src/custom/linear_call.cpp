#include "custom/linear_call.h"

#include <lamina/operators/elementwise.h>
#include <lamina/operators/reduce.h>

#include <algorithm>

#include "custom/linearity.h"
#include "custom/transposition.h"
#include "levels/check.h"
#include "levels/degrees.h"
#include "rules/cotangent.h"
#include "support/messages.h"

namespace lamina::detail {
namespace {

using Places = std::vector<std::size_t>;

template <class Item>
std::vector<Item> at_places(const std::vector<Item>& items, const Places& places) {
  std::vector<Item> found;
  for (const std::size_t place : places) found.push_back(items[place]);
  return found;
}

template <class Item>
std::vector<Item> placed_in(std::vector<Item> items, const Places& places, Leaves values) {
  for (std::size_t i = 0; i < places.size(); ++i) items[places[i]] = Item{values[i]};
  return items;
}

// For f(a, b) that is linear in b, the t(a, c) with <t, b> = <c, f(a, b)>. Its derivatives in a
// come from f's rules. Its operands are f's, with zeros for b, and then c.
class TransposedFunction final : public Operation, public HasDegrees {
 public:
  // `linear` are the places of b among f's inputs, and `seeded` those of c among its outputs.
  TransposedFunction(OperationPtr function, Places linear, Places seeded, std::size_t output_count)
      : function_(std::move(function)),
        linear_(std::move(linear)),
        seeded_(std::move(seeded)),
        output_count_(output_count) {}

  Traits traits() const override { return {.name = "custom_function", .runs_users_code = true}; }

  Degrees degrees(const Degrees& inputs) const override {
    return {degree_of_product(degree_of_sum(point_in(inputs)) | Degree::constant,
                              degree_of_sum(std::span(inputs).last(seeded_.size())))};
  }

  Tensors evaluate(Tensors inputs) const override {
    return transposed_at(inputs, Code::function, [&](Leaves b) {
      return function_->evaluate(placed_in(point_in(inputs), linear_, b));
    });
  }

  DualValues jvp(const DualValues& duals) const override {
    const Tensors inputs = values_of(duals);
    DualValues results = as_items<DualValue>(call(shared_from_this(), inputs));
    const auto add = [&](const Tensors& terms) {
      for (std::size_t i = 0; i < terms.size(); ++i)
        results[i].tangent =
            results[i].tangent.defined() ? results[i].tangent + terms[i] : terms[i];
    };
    const auto moves = [](const DualValue& dual) { return dual.tangent.defined(); };
    const DualValues point = point_in(duals);
    if (const auto seeds = std::span(duals).subspan(point.size());
        std::ranges::any_of(seeds, moves)) {
      Tensors moved = values_of(point);
      for (const auto& [value, tangent, mask, risk] : seeds)
        moved.push_back(tangent.defined() ? tangent : zero_for(value));
      add(call(shared_from_this(), std::move(moved)));
    }
    if (std::ranges::any_of(point, moves))
      add(transposed_at(inputs, Code::variation, [&](Leaves b) {
        Tensors tangents;
        for (const DualValue& output : function_->jvp(placed_in(point, linear_, b)))
          tangents.push_back(output.tangent);
        return tangents;
      }));
    return results;
  }

  Recorded vjp(const WatchedValues& inputs) const override {
    const Tensors values = values_of(inputs);
    Flags varies;
    for (const WatchedValue& input : inputs) varies.push_back(input.varies);
    return {as_items<WatchedValue>(call(shared_from_this(), values), true), values,
            [self = *this, varies](Leaves saved, const Cotangents& of_outputs) {
              return self.pull(copied(saved), varies, of_outputs);
            }};
  }

 private:
  template <class Item>
  std::vector<Item> point_in(const std::vector<Item>& operands) const {
    return {operands.begin(), operands.end() - seeded_.size()};
  }
  Cotangents seeds_in(Leaves operands) const {
    return placed_in(Cotangents(output_count_), seeded_, operands.last(seeded_.size()));
  }
  // A tensor for each of b's, with its zeros written out.
  Tensors written_out(Cotangents cotangents, const Tensors& operands) const {
    Tensors values = at_places(operands, linear_);
    for (std::size_t i = 0; i < values.size(); ++i)
      if (cotangents[i].value.defined()) values[i] = take_zeroed(cotangents[i]);
    return values;
  }

  Tensors transposed_at(const Tensors& operands, Code code,
                        FunctionRef<Tensors(Leaves)> map) const {
    return written_out(
        transposed_if_linear(code, map, at_places(operands, linear_), seeds_in(operands)),
        operands);
  }

  // With b as the cotangent, these are the gradients of <c, f(a, b)>.
  Cotangents pull(const Tensors& operands, const Flags& varies,
                  const Cotangents& of_outputs) const {
    const Tensors point = placed_in(point_in(operands), linear_, written_out(of_outputs, operands));
    WatchedValues watched;
    for (const Tensor& value : point) watched.push_back({value, varies[watched.size()]});
    Cotangents pulled(point.size());
    if (std::ranges::any_of(watched, &WatchedValue::varies))
      if (const Recorded recorded = function_->vjp(watched); recorded.backward)
        pulled = recorded.backward(recorded.saved, seeds_in(operands));
    for (const Tensor& value : at_places(call(function_, point), seeded_))
      pulled.push_back({value, any_mask(of_outputs)});
    return pulled;
  }

  OperationPtr function_;
  Places linear_, seeded_;
  std::size_t output_count_;
};

// Numbers of both signs, in no pattern that a function would favour.
Tensor sample_like(const Tensor& value, double phase) {
  const Shape& shape = shape_of(value);
  const Tensor angle =
      phase +
      2.3 * prim::convert(prim::reshape(prim::iota(shape.numel(), value.device()), shape), float64);
  return prim::convert(
      is_complex(value.dtype()) ? bind(Primitive::complex, {sin(angle), cos(angle)}) : sin(angle),
      value.dtype());
}

Tensor total_size(const Tensor& x) { return sum(prim::convert(abs(x), float64)); }

}  // namespace

std::optional<Cotangents> pull_through_function(const OperationPtr& function,
                                                const WatchedValues& inputs,
                                                const Cotangents& of_outputs) {
  Places linear, seeded;
  Tensors operands;
  for (const auto& [value, varies, risk] : inputs) {
    if (varies) linear.push_back(operands.size());
    operands.push_back(varies ? zero_for(value) : value);
  }
  for (std::size_t i = 0; i < of_outputs.size(); ++i) {
    if (Cotangent seed = of_outputs[i]; seed.value.defined()) {
      seeded.push_back(i);
      operands.push_back(take_zeroed(seed));
    }
  }
  try {
    const Tensors values =
        call(std::make_shared<TransposedFunction>(function, linear, seeded, of_outputs.size()),
             std::move(operands));
    Cotangents pulled = placed_in(Cotangents(inputs.size()), linear, values);
    for (const std::size_t place : linear) pulled[place].mask = any_mask(of_outputs);
    return pulled;
  } catch (const NotLinear&) {
    return std::nullopt;
  }
}

void require_linear_on_samples(const OperationPtr& function, const WatchedValues& inputs,
                               Leaves outputs, const Cotangents& of_outputs) {
  constexpr double far = -64;
  const auto value_at = [&](double first, double second) {
    Tensors point;
    for (const auto& [value, varies, risk] : inputs) {
      const double phase = 1 + 0.7 * static_cast<double>(point.size());
      point.push_back(varies ? first * sample_like(value, phase) +
                                   second * sample_like(value, 2 * phase)
                             : detach(value));
    }
    return call(function, std::move(point));
  };
  const Tensors u = value_at(1, 0), v = value_at(0, 1), both = value_at(1, far);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (!of_outputs[i].value.defined()) continue;
    // It may be a solver that stops at a tolerance.
    const double tolerance = size_of(u[i].dtype()) == 2 ? 0.05 : 1e-3;
    const Tensor error = total_size(both[i] - u[i] - far * v[i]);
    raise_if(error > tolerance * (total_size(u[i]) - far * total_size(v[i])) ||
                 (isnan(error) && !isnan(total_size(detach(outputs[i])))),
             [](const Shape&) {
               fail_in<TransformError>(
                   "custom_function",
                   "its rule hands the derivative to a custom function that is not linear in it, "
                   "so the other rule cannot be derived. Give both with_jvp and with_vjp.");
             });
  }
}

}  // namespace lamina::detail
