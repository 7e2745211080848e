// A determinant by cofactor expansion, and its gradient. The eval wants all ell! terms, so each
// level of the recursion is one batch of matrices, in which no compiler can share a minor.
#include "gradbench/eval.h"

namespace gradbench::det {

// [size, size, count] to [count].
Tensor determinants(const Tensor& matrices) {
  const std::int64_t size = matrices.size(0), count = matrices.size(2);
  if (size == 1) return matrices(0, 0);

  const Tensor lower_rows = matrices[lm::slice(1)];
  std::vector<Tensor> without_column(size);
  for (std::int64_t j = 0; j < size; ++j)
    without_column[j] =
        lm::cat({narrow(lower_rows, 1, 0, j), narrow(lower_rows, 1, j + 1, size - j - 1)}, 1);
  const std::vector<Tensor> minors = split(determinants(lm::cat(without_column, 2)), count);

  Tensor total = matrices(0, 0) * minors[0];
  for (std::int64_t j = 1; j < size; ++j) {
    const Tensor term = matrices(0, j) * minors[j];
    total = j % 2 == 0 ? total + term : total - term;
  }
  return total;
}

Tensor determinant(const Tensor& entries, std::int64_t size) {
  return determinants(reshape(entries, {size, size, 1}))[0];
}

Eval eval() {
  const auto timed = [](auto f) {
    return [f](const Input& input, Timer& timer) {
      return timer.run(f, input["A"].tensor(), input["ell"].integer(1));
    };
  };
  return {{"primal", timed(determinant)}, {"gradient", timed(lm::grad(determinant))}};
}

}  // namespace gradbench::det
