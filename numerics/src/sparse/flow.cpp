// A primitive that is not named here gets its family's rule or else a dense one, so a new primitive
// can only make a pattern larger than it need be, never wrong.
#include "sparse/flow.h"

#include <lamina/operators/elementwise.h>
#include <lamina/operators/reduce.h>

#include <algorithm>

namespace lamina::detail::sparse {
namespace {

bool has_run_time_size(const Step& step) {
  const auto has_symbol = [](DimSpan sizes) {
    return std::ranges::any_of(sizes, &Dim::is_symbolic);
  };
  return has_symbol(step.attributes) || has_symbol(step.type.shape) ||
         std::ranges::any_of(step.operand_types,
                             [&](const TensorType* type) { return has_symbol(type->shape); });
}

Tensor folded_value(const Step& step, std::span<Facts> operands) {
  if (step.primitive == Primitive::transfer) return operands[0].value;
  if (step.primitive == Primitive::iota) return prim::iota(step.attributes[0], Device::cpu());
  Operands values;
  for (const Facts& operand : operands) values.emplace_back(operand.value, true);
  try {
    return evaluate({step.primitive, values, step.attributes});
  } catch (const Error&) {
    return {};  // the program may never get this far
  }
}

class Flow {
 public:
  Flow(IndexSets& store, const Step& step, std::span<Facts> operands)
      : store_(store), step_(step), operands_(operands), shape_(summary_shape(step.type.shape)) {}

  Tensor sets() { return spread(unbroadcast_sets(), shape_); }

 private:
  Tensor unbroadcast_sets() {
    using enum Primitive;
    const Family family = info_of(step_.primitive).family;
    if (family == Family::elementwise || family == Family::identity) return elementwise();
    if (step_.primitive == expand) return sets_of(0);
    if (step_.primitive == permute) return moved();
    if (family == Family::reduce)
      return united_along(store_, sets_of(0), axes_attribute(step_.attributes));
    if (has_run_time_size(step_)) return united_whole(store_, operands_);
    switch (step_.primitive) {
      case reshape:
      case slice:
      case update_slice:
      case concatenate:
      case unfold: return moved();
      case cumsum:
      case cumprod:
      case recur: return united_so_far(store_, elementwise(), axis());
      case gather:
        return is_known(1) ? moved_by_index() : united_along(store_, sets_of(0), {axis()});
      case scatter:
      case scatter_add: return scattered();
      case matmul: return product();
      default: return dense();
    }
  }

  int axis() const { return static_cast<int>(step_.attributes[0].value()); }
  bool is_known(std::size_t i) const { return operands_[i].value.defined(); }
  bool has_zeros(std::size_t i) const {
    return is_known(i) && !all(operands_[i].value).item<bool>();
  }
  const Tensor& sets_of(std::size_t i) const { return operands_[i].sets; }
  const Shape& operand_shape(std::size_t i) const { return step_.operand_types[i]->shape; }
  // The operand's sets, written out even if they are empty.
  Tensor& filled(std::size_t i) {
    Tensor& own = operands_[i].sets;
    if (!own.defined()) own = spread({}, summary_shape(operand_shape(i)));
    return own;
  }

  Tensor elementwise() {
    if (step_.primitive == Primitive::where && is_known(0))
      return where(operands_[0].value, filled(1), filled(2));
    if (step_.primitive == Primitive::mul)
      for (const std::size_t i : {0, 1})
        if (has_zeros(i)) return where(operands_[i].value != 0, sets_of(1 - i), 0);
    Tensor all_sets;
    for (const Facts& operand : operands_) all_sets = united(store_, all_sets, operand.sets);
    return all_sets;
  }

  Tensor moved() {
    Operands inputs;
    for (std::size_t i = 0; i < operands_.size(); ++i) inputs.emplace_back(filled(i), true);
    return evaluate({step_.primitive, inputs, step_.attributes});
  }

  Tensor moved_by_index() { return prim::gather(filled(0), operands_[1].value, axis()); }

  Tensor scattered() {
    if (!is_known(1)) return united(store_, sets_of(0), united_along(store_, sets_of(2), {axis()}));
    const Tensor& index = operands_[1].value;
    Tensor written = filled(2);
    if (step_.primitive == Primitive::scatter_add)
      written = united(store_, moved_by_index(), united_by_index(store_, written, index, axis()));
    return prim::scatter(Primitive::scatter, std::move(filled(0)), index, written, axis());
  }

  Tensor product() {
    const int rank = rank_of(shape_);
    if (has_zeros(0)) return united_by_product(store_, operands_[0].value, sets_of(1), shape_);
    if (has_zeros(1))
      return prim::matrix_transpose(united_by_product(
          store_, prim::matrix_transpose(operands_[1].value), prim::matrix_transpose(sets_of(0)),
          spliced(shape_, rank - 2, rank, {shape_[-1], shape_[-2]})));
    return united(store_, united_along(store_, sets_of(0), {rank - 1}),
                  united_along(store_, sets_of(1), {rank - 2}));
  }

  // The axes on which the family mixes elements, if the call looks as its family's do.
  std::optional<Axes> mixed_axes() const {
    const PrimitiveInfo& info = info_of(step_.primitive);
    const std::string_view names = info.attribute_names;
    const int rank = rank_of(shape_);
    Axes mixed;
    if (info.family == Family::along_axis && names.starts_with("axis")) mixed = {axis()};
    else if (info.family == Family::matrices && rank >= 2 && names.find("ax") == names.npos)
      mixed = {rank - 2, rank - 1};
    else return {};
    for (std::size_t i = 0; i < operands_.size(); ++i) {
      Shape kept = operand_shape(i);
      if (rank_of(kept) != rank) return {};
      for (const int each : mixed) kept[each] = 1;
      if (!broadcasts_to(kept, shape_)) return {};
    }
    return mixed;
  }

  Tensor dense() {
    const std::optional<Axes> mixed = mixed_axes();
    if (!mixed) return united_whole(store_, operands_);
    Tensor all_sets;
    for (const Facts& operand : operands_)
      all_sets = united(store_, all_sets, united_along(store_, operand.sets, *mixed));
    return all_sets;
  }

  IndexSets& store_;
  const Step& step_;
  std::span<Facts> operands_;
  Shape shape_;
};

}  // namespace

Shape summary_shape(const Shape& shape) {
  Shape summary;
  for (const Dim extent : shape) summary.push_back(extent.is_symbolic() ? Dim(1) : extent);
  return summary;
}

Tensor united_whole(IndexSets& store, std::span<const Facts> operands) {
  Tensor whole;
  for (const auto& [value, sets] : operands)
    if (sets.defined())
      whole = united(store, whole,
                     prim::reshape(united_along(store, sets, axis_range(0, sets.dim())), {}));
  return whole;
}

Facts flow_through(IndexSets& store, const Step& step, std::span<Facts> operands) {
  if (std::ranges::all_of(operands, &Tensor::defined, &Facts::value))
    return {has_run_time_size(step) ? Tensor() : folded_value(step, operands), {}};
  if (!is_inexact(step.type.dtype) ||
      std::ranges::none_of(operands, &Tensor::defined, &Facts::sets))
    return {};
  return {{}, Flow(store, step, operands).sets()};
}

}  // namespace lamina::detail::sparse
