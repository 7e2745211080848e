// The squared error of a polynomial against sign(t) across [-1, 1], and its gradient in the
// coefficients.
#include "gradbench/eval.h"

namespace gradbench {
namespace {

constexpr std::int64_t block_size = 16;

// The rows 1, t, ..., t^(count - 1). Halving the exponent keeps the chains of products short.
Tensor powers(const Tensor& t, std::int64_t count) {
  std::vector<Tensor> rows = {ones_like(t), t};
  rows.resize(count);
  for (std::int64_t j = 2; j < count; ++j) rows[j] = rows[j / 2] * rows[j - j / 2];
  return lm::stack(rows);
}

// Horner's rule is one long chain. Blocks of coefficients are independent, and share their powers.
Tensor polynomial(const Tensor& coefficients, const Tensor& t) {
  const std::int64_t count = coefficients.size(0), blocks = (count + block_size - 1) / block_size;
  const Tensor table =
      reshape(lm::nn::pad(coefficients, {0, blocks * block_size - count}), {blocks, block_size});
  const Tensor within_block = powers(t, block_size);
  return sum(matmul(table, within_block) * powers(within_block[-1] * t, blocks), 0);
}

Tensor plain_polynomial(const Tensor& coefficients, const Tensor& t) {
  Tensor total = zeros_like(t), power = ones_like(t);
  for (const Tensor& coefficient : unbind(coefficients)) {
    total += coefficient * power;
    power *= t;
  }
  return total;
}

template <auto fit>
Tensor objective(const Tensor& coefficients, std::int64_t points) {
  // Dividing last keeps the middle point at exactly 0, where the sign jumps.
  const auto intervals = static_cast<double>(points - 1);
  const Tensor t = (lm::arange(points, lm::float64) * 2.0 - intervals) / intervals;
  return 0.5 * sum(square(sign(t) - fit(coefficients, t)));
}

}  // namespace

Eval llsq_eval() {
  const auto timed = [](auto transform) {
    return [transform](const Input& input, Timer& timer) {
      return timer.run(transform(timer.form(objective<polynomial>, objective<plain_polynomial>)),
                       input["x"].tensor(), input["n"].integer(2));
    };
  };
  return {{"primal", timed(std::identity())},
          {"gradient", timed([](auto f) { return lm::grad(f); })}};
}

}  // namespace gradbench
