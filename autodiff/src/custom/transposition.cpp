#include "custom/transposition.h"

#include "checks/boundary.h"
#include "modes/reverse_level.h"
#include "operators/promotion.h"

namespace lamina::detail {
namespace {

constexpr int deepest_transposition = 32;
constinit thread_local int open_transpositions = 0;

// A rule that calls its own function on a derivative would be transposed for ever.
struct DepthGuard {
  DepthGuard() {
    if (open_transpositions == deepest_transposition)
      fail_in<TransformError>("custom_function",
                              "its rule calls the function itself, so the other rule cannot be "
                              "derived from it. Give both with_jvp and with_vjp.");
    ++open_transpositions;
  }
  DepthGuard(const DepthGuard&) = delete;
  DepthGuard& operator=(const DepthGuard&) = delete;
  ~DepthGuard() { --open_transpositions; }
};

}  // namespace

Tensor zero_for(const Tensor& value) {
  return is_weak(value) ? promoted(false, value.dtype()) : prim::zeros(type_of(value));
}

Cotangents transposed(FunctionRef<Tensors(Leaves)> linear, Leaves domain, const Cotangents& seeds) {
  const DepthGuard guard;
  ReverseLevel level;
  // The map runs on zeros, so what it would read from them says nothing about it.
  level.read_refusal =
      "a custom_function's rule reads the values of a derivative, so the other rule cannot be "
      "derived from it. Give both with_jvp and with_vjp.";
  Tensors inputs;
  for (const Tensor& value : domain)
    inputs.push_back(can_vary(value) ? level.watch(zero_for(value)) : zero_for(value));
  const Tensors outputs = linear(inputs);
  std::vector<Seed> placed;
  for (std::size_t i = 0; i < outputs.size(); ++i)
    if (outputs[i].defined())
      placed.push_back({level.position_of(level.admit(outputs[i], "custom_function")), seeds[i]});
  const std::vector<Position> wanted = level.positions_of(inputs);
  return level.finish().pull(std::move(placed), wanted);
}

}  // namespace lamina::detail
