#include "custom/transposition.h"

#include "checks/boundary.h"
#include "modes/reverse_level.h"
#include "operators/promotion.h"

namespace lamina::detail {

Tensor zero_for(const Tensor& value) {
  return is_weak(value) ? promoted(false, value.dtype()) : prim::zeros(type_of(value));
}

Cotangents transposed(FunctionRef<Tensors(Leaves)> linear, Leaves domain, const Cotangents& seeds) {
  ReverseLevel level;
  // The map multiplies by slopes that may be infinite, and to the tape those are constants.
  Tensors inputs;
  for (const Tensor& value : domain)
    inputs.push_back(can_vary(value) ? level.watch(zero_for(value), Risk::direct)
                                     : zero_for(value));
  const Tensors outputs = linear(inputs);
  std::vector<Seed> placed;
  for (std::size_t i = 0; i < outputs.size(); ++i)
    if (outputs[i].defined())
      placed.push_back({level.position_of(level.admit(outputs[i], "custom_function")), seeds[i]});
  const std::vector<Position> wanted = level.positions_of(inputs);
  return level.finish().pull(std::move(placed), wanted);
}

}  // namespace lamina::detail
