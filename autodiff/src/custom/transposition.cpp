#include "custom/transposition.h"

#include "checks/boundary.h"
#include "modes/reverse_level.h"
#include "operators/promotion.h"

namespace lamina::detail {
namespace {

constexpr int deepest_transposition = 32;
constinit thread_local int open_transpositions = 0;

// The map runs on zeros, so what it would read from them says nothing about it.
class TransposingLevel final : public ReverseLevel {
 public:
  explicit TransposingLevel(const char* rule) : rule_(rule) {
    if (open_transpositions == deepest_transposition)
      fail_in<TransformError>("custom_function", "its ", rule,
                              " rule calls the function itself, so the other rule cannot be "
                              "derived from it. Give both with_jvp and with_vjp.");
    ++open_transpositions;
  }
  ~TransposingLevel() override { --open_transpositions; }

  Tensor read(const Wrapper&) const override {
    fail_in<TransformError>("custom_function", "its ", rule_,
                            " rule reads the values of a derivative, so the other rule cannot be "
                            "derived from it. Give both with_jvp and with_vjp.");
  }

 private:
  const char* rule_;
};

}  // namespace

Tensor zero_for(const Tensor& value) {
  return is_weak(value) ? promoted(false, value.dtype()) : prim::zeros(type_of(value));
}

Cotangents transposed(const char* rule, FunctionRef<Tensors(Leaves)> linear, Leaves domain,
                      const Cotangents& seeds) {
  TransposingLevel level(rule);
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
