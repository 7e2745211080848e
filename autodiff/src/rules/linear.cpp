// The linear primitives. Each is its own forward rule, and states its transpose.
#include <lamina/operators/elementwise.h>

#include <algorithm>

#include "rules/fold.h"
#include "rules/rule.h"

namespace lamina::detail {
namespace {

Tensor bind_donated(const PrimalCall& primal, std::span<const Tensor> inputs) {
  Operands donated;
  for (const Tensor& input : inputs) donated.emplace_back(input, true);
  return bind(Call{primal.primitive, donated, primal.attributes});
}

// For a primitive that only moves elements, and so moves the masks alike.
Tensor moved_masks(const PrimalCall& primal, Duals inputs) {
  SmallVector<Tensor, 3> masks;
  for (const Dual& input : inputs) {
    if (!is_inexact(input.value->dtype())) masks.push_back(*input.value);
    else masks.push_back(spread_mask(input.tangent ? input.take_mask() : false, *input.value));
  }
  return bind_donated(primal, masks);
}

Tensor chosen_mask(Duals inputs) {
  const Tensor& condition = *inputs[0].value;
  if (!inputs[2].tangent) return both_masks(condition, inputs[1].take_mask());
  if (!inputs[1].tangent) return both_masks(!condition, inputs[2].take_mask());
  return where(condition, inputs[1].mask ? inputs[1].take_mask() : true,
               inputs[2].mask ? inputs[2].take_mask() : true);
}

Tensor pushed_mask(const PrimalCall& primal, Duals inputs) {
  const auto is_whole = [](const Dual& input) {
    return input.tangent ? !input.mask : !is_inexact(input.value->dtype());
  };
  if (std::ranges::all_of(inputs, is_whole)) return {};
  const Dual& first = inputs[0];
  switch (primal.primitive) {
    case Primitive::where: return unless_all_true(chosen_mask(inputs));
    case Primitive::complex:
      if (!first.tangent || !inputs[1].tangent) return inputs[first.tangent ? 0 : 1].take_mask();
      return either_mask(first.take_mask(), inputs[1].take_mask());
    case Primitive::sum:
      return mask_along(first.take_mask(), first.value->dim(), axes_attribute(primal.attributes));
    case Primitive::fft:
    case Primitive::real_fft:
      return mask_along(first.take_mask(), first.value->dim(), {primal.axis()});
    case Primitive::cumsum:
      return marked_from_the_start(spread_mask(first.take_mask(), *first.value), primal.axis());
    case Primitive::transfer: return first.take_mask().to(device_attribute(primal.attributes[0]));
    case Primitive::reshape:
    case Primitive::permute:
    case Primitive::unfold:
      return first.mask->dim() == 0 ? first.take_mask() : moved_masks(primal, inputs);
    case Primitive::slice:
    case Primitive::gather:
      return first.mask->dim() == 0 ? first.take_mask()
                                    : unless_all_true(moved_masks(primal, inputs));
    case Primitive::scatter_add:
      if (is_whole(first)) return {};
      [[fallthrough]];
    case Primitive::scatter:
    case Primitive::update_slice:
    case Primitive::concatenate: return moved_masks(primal, inputs);
    default: return first.take_mask();
  }
}

Tangent push_linear(const PrimalCall& primal, Duals inputs) {
  SmallVector<Tensor, 3> tangents;
  for (const Dual& input : inputs) {
    if (input.tangent) tangents.push_back(input.take_tangent());
    else if (is_inexact(input.value->dtype()))
      tangents.push_back(structural_zeros(type_of(*input.value)));
    else tangents.push_back(*input.value);
  }
  return {bind_donated(primal, tangents), pushed_mask(primal, inputs)};
}

// Rearranges or picks out the value and the mask alike.
template <class Move>
Cotangent moved(const Cotangent& cotangent, const Move& move) {
  const bool is_uniform = !cotangent.mask.defined() || cotangent.mask.dim() == 0;
  return {move(cotangent.value), is_uniform ? cotangent.mask : move(full_mask(cotangent)),
          cotangent.zeroed, cotangent.least_risk};
}

// Gives the target of a write its cotangent, with what was overwritten cleared in place.
template <class Clear>
void add_cleared(const Accumulator& target, Cotangent& cotangent, const Clear& clear) {
  if (target.risk >= Risk::indirect && !cotangent.mask.defined())
    cotangent = {std::move(cotangent.value), true, true, Risk::indirect};
  if (cotangent.mask.defined()) {
    cotangent.mask = spread_mask(cotangent.mask, cotangent.value);
    cotangent.least_risk = std::min(cotangent.least_risk, Risk::indirect);
  }
  for (Tensor* each : {&cotangent.value, &cotangent.mask}) {
    if (!each->defined()) continue;
    const Tensor nothing = structural_zeros({{}, each->dtype(), each->device()});
    *each = clear(std::move(*each), nothing);
  }
  target.add(std::move(cotangent));
}

Cotangent with_value(const Cotangent& cotangent, Tensor value) {
  return {std::move(value), cotangent.mask, cotangent.zeroed, cotangent.least_risk};
}

// Accumulator::add undoes a broadcast, a conversion and a transfer.
void pull_unchanged(const PrimalCall&, Cotangent& cotangent, Accumulators inputs) {
  inputs[0].add(std::move(cotangent));
}

void pull_imag(const PrimalCall&, Cotangent& cotangent, Accumulators inputs) {
  inputs[0].add(with_value(cotangent, complex(0, cotangent.value)));
}

void pull_conj(const PrimalCall&, Cotangent& cotangent, Accumulators inputs) {
  inputs[0].add(with_value(cotangent, conj(cotangent.value)));
}

void pull_complex(const PrimalCall&, Cotangent& cotangent, Accumulators inputs) {
  if (inputs[0]) inputs[0].add(with_value(cotangent, real(cotangent.value)));
  if (inputs[1]) inputs[1].add(with_value(cotangent, imag(cotangent.value)));
}

void pull_where(const PrimalCall& primal, Cotangent& cotangent, Accumulators inputs) {
  const Tensor condition = prim::on_device(primal.x(), cotangent.value.device());
  const Risk least_risk = primal.attributes.empty() ? Risk::none : Risk::direct;  // see `choose`
  if (inputs[1])
    inputs[1].add_chosen(inputs[2] ? cotangent : std::exchange(cotangent, {}), condition, true,
                         least_risk);
  if (inputs[2]) inputs[2].add_chosen(std::move(cotangent), condition, false, least_risk);
}

void pull_reshape(const PrimalCall&, Cotangent& cotangent, Accumulators inputs) {
  inputs[0].add(moved(std::exchange(cotangent, {}),
                      [&](const Tensor& x) { return prim::reshape(x, inputs[0].shape()); }));
}

void pull_permute(const PrimalCall& primal, Cotangent& cotangent, Accumulators inputs) {
  const Axes order = inverse_order(axes_attribute(primal.attributes));
  inputs[0].add(moved(std::exchange(cotangent, {}),
                      [&](const Tensor& x) { return prim::permute(x, order); }));
}

void pull_slice(const PrimalCall& primal, Cotangent& cotangent, Accumulators inputs) {
  inputs[0].add_part(std::move(cotangent), [&](Tensor& total, Tensor part, bool replaces) {
    if (!replaces) part = prim::slice(total, primal.attributes) + std::move(part);
    total = prim::update_slice(std::move(total), part, primal.attributes);
  });
}

void pull_update_slice(const PrimalCall& primal, Cotangent& cotangent, Accumulators inputs) {
  if (inputs[1])
    inputs[1].add(
        moved(cotangent, [&](const Tensor& x) { return prim::slice(x, primal.attributes); }));
  if (!inputs[0]) return;
  add_cleared(inputs[0], cotangent, [&](Tensor x, const Tensor& nothing) {
    return prim::update_slice(std::move(x), nothing, primal.attributes);
  });
}

void pull_concatenate(const PrimalCall& primal, Cotangent& cotangent, Accumulators inputs) {
  Dim start = 0;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Range range{start, primal.attributes[i + 1]};
    if (inputs[i])
      inputs[i].add(moved(
          cotangent, [&](const Tensor& x) { return prim::slice_along(x, primal.axis(), range); }));
    start = start + range.count;
  }
}

void pull_unfold(const PrimalCall& primal, Cotangent& cotangent, Accumulators inputs) {
  inputs[0].add_part(std::move(cotangent), [&](Tensor& total, const Tensor& part, bool replaces) {
    total = fold(std::move(total), part, primal.axis(), primal.attributes[2], replaces);
  });
}

void pull_sum(const PrimalCall&, Cotangent& cotangent, Accumulators inputs) {
  inputs[0].add(with_value(cotangent, prim::expand(cotangent.value, inputs[0].shape())));
}

void pull_cumsum(const PrimalCall& primal, Cotangent& cotangent, Accumulators inputs) {
  Tensor mask = cotangent.mask.defined() ? marked_from_the_end(full_mask(cotangent), primal.axis())
                                         : Tensor();
  inputs[0].add({sum_from_the_end(take_zeroed(cotangent), primal.axis()), std::move(mask), true,
                 cotangent.least_risk});
}

// The conjugate transpose of a transform is the one in the other direction, at the same scale.
void pull_fft(const PrimalCall& primal, Cotangent& cotangent, Accumulators inputs) {
  Tensor mask = mask_along(cotangent.mask, cotangent.value.dim(), {primal.axis()});
  Attributes reversed(primal.attributes.begin(), primal.attributes.end());
  reversed[1] = 1 - reversed[1];
  inputs[0].add({bind(primal.primitive, {take_zeroed(cotangent)}, reversed), std::move(mask), true,
                 cotangent.least_risk});
}

void pull_gather(const PrimalCall& primal, Cotangent& cotangent, Accumulators inputs) {
  inputs[0].add_part(std::move(cotangent), [&](Tensor& total, const Tensor& part, bool) {
    total =
        prim::scatter(Primitive::scatter_add, std::move(total), primal.y(), part, primal.axis());
  });
}

Cotangent gathered(const PrimalCall& primal, const Cotangent& cotangent) {
  return moved(cotangent,
               [&](const Tensor& x) { return prim::gather(x, primal.y(), primal.axis()); });
}

void pull_scatter_add(const PrimalCall& primal, Cotangent& cotangent, Accumulators inputs) {
  if (inputs[2]) inputs[2].add(gathered(primal, cotangent));
  if (inputs[0]) inputs[0].add(std::move(cotangent));
}

// Which writes no later one replaces.
Tensor is_last_write(const Tensor& index, int axis, Dim extent) {
  const Dim count = shape_of(index)[axis];
  // A few writes to a long axis must not cost its length.
  if (!count.is_symbolic() && likely(count * 16 < extent)) {
    const Tensor order = prim::argsort(index, axis, false),
                 sorted = prim::gather(index, order, axis);
    const Range front{0, count - 1};
    const Tensor ends_a_run =
        prim::slice_along(sorted, axis, front) != prim::slice_along(sorted, axis, {1, count - 1});
    return prim::scatter(Primitive::scatter,
                         prim::constant(true, {index.shape(), boolean, index.device()}),
                         prim::slice_along(order, axis, front), ends_a_run, axis);
  }
  TensorType slots = type_of(index);
  slots.shape[axis] = extent;
  const Tensor turn = prim::iota_along(axis, index.dim(), count, index.device());
  return prim::gather(prim::scatter(Primitive::scatter, prim::zeros(slots), index, turn, axis),
                      index, axis) == turn;
}

void pull_scatter(const PrimalCall& primal, Cotangent& cotangent, Accumulators inputs) {
  const Tensor& index = primal.y();
  const int axis = primal.axis();
  if (inputs[2]) {
    Cotangent written = gathered(primal, cotangent);
    if (known(shape_of(index)[axis] <= 1)) inputs[2].add(std::move(written));
    else
      inputs[2].add_chosen(std::move(written),
                           is_last_write(index, axis, shape_of(cotangent.value)[axis]), true,
                           Risk::indirect);
  }
  if (!inputs[0]) return;
  add_cleared(inputs[0], cotangent, [&](Tensor x, const Tensor& nothing) {
    return prim::scatter(Primitive::scatter, std::move(x), index, nothing, axis);
  });
}

}  // namespace

Tensor sum_from_the_end(const Tensor& x, int axis) {
  return prim::reverse(prim::cumulate(Primitive::cumsum, prim::reverse(x, axis), axis), axis);
}

Tensor marked_from_the_start(const Tensor& mask, int axis) {
  return prim::cumulate(Primitive::cumsum, prim::convert(mask, int64), axis) > 0;
}

Tensor marked_from_the_end(const Tensor& mask, int axis) {
  return sum_from_the_end(prim::convert(mask, int64), axis) > 0;
}

Rule linear_rule(Primitive primitive) {
  switch (primitive) {
    case Primitive::convert:
    case Primitive::real:
    case Primitive::contiguous:
    case Primitive::own:
    case Primitive::transfer:
    case Primitive::expand: return {push_linear, pull_unchanged};
    case Primitive::imag: return {push_linear, pull_imag};
    case Primitive::conj: return {push_linear, pull_conj};
    case Primitive::complex: return {push_linear, pull_complex};
    case Primitive::where: return {push_linear, pull_where, {0, reads_x, reads_x}};
    case Primitive::reshape: return {push_linear, pull_reshape};
    case Primitive::permute: return {push_linear, pull_permute};
    case Primitive::slice: return {push_linear, pull_slice};
    case Primitive::update_slice: return {push_linear, pull_update_slice};
    case Primitive::concatenate: return {push_linear, pull_concatenate};
    case Primitive::unfold: return {push_linear, pull_unfold};
    case Primitive::sum: return {push_linear, pull_sum};
    case Primitive::cumsum: return {push_linear, pull_cumsum};
    case Primitive::fft:
    case Primitive::real_fft: return {push_linear, pull_fft};
    case Primitive::gather: return {push_linear, pull_gather, {reads_y}};
    case Primitive::scatter: return {push_linear, pull_scatter, {reads_y, 0, reads_y}};
    case Primitive::scatter_add: return {push_linear, pull_scatter_add, {0, 0, reads_y}};
    default: return {};
  }
}

}  // namespace lamina::detail
