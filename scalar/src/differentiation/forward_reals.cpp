// An element that a tangent's mask leaves out is a constant, and the other way round. See
// Note [masks].
#include "differentiation/forward_reals.h"

#include "rules/masks.h"

namespace lamina::detail {

std::vector<RealParts> ForwardReals::take_apart(const Tensor& tensor) {
  const Wrapper& dual = *wrapper_of(tensor);
  const std::vector<double> values = dual.value.to_vector(), tangents = dual.tangent.to_vector();
  const std::vector<bool> counts = dual.mask.defined()
                                       ? spread_mask(dual.mask, dual.value).to_vector<bool>()
                                       : std::vector(values.size(), true);
  const std::int64_t id = marked(first_id_, dual.reads_before);
  std::vector<RealParts> reals;
  reals.reserve(values.size());
  for (std::size_t i = 0; i < values.size(); ++i)
    reals.push_back(counts[i] ? RealParts{values[i], tangents[i], id} : RealParts{values[i]});
  return reals;
}

RealParts ForwardReals::sum(double value, RealParts x, RealParts y) {
  const double tangent = y.id == 0 ? x.weight : x.id == 0 ? y.weight : x.weight + y.weight;
  return {value, tangent, marked(first_id_, level_.read_count())};
}

Tensor ForwardReals::put_together(std::span<const RealParts> reals, Tensor values) {
  const Tensor tangent = tensor_of_numbers(reals, &RealParts::weight, values.shape()),
               mask = allocate({values.shape(), boolean, Device::cpu()});
  for (std::size_t i = 0; i < reals.size(); ++i) {
    const bool varies = of(reals[i].id) == this;
    plain(mask).elements<bool>()[i] = varies;
    if (!varies) plain(tangent).elements<double>()[i] = 0;
  }
  return static_cast<ForwardLevel&>(level_).make_dual(
      std::move(values), {tangent, unless_all_true(mask)}, Risk::direct);
}

}  // namespace lamina::detail
