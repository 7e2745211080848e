// Lists of tensors, as the tables of operators pass them around.
#pragma once

#include <lamina/operators/reduce.h>

#include <vector>

namespace lamina::test {

using Complex = std::complex<double>;
using Tensors = std::vector<Tensor>;

// Whatever an operator returns, as a list.
struct Outputs : Tensors {
  Outputs(Tensor only) : Tensors{std::move(only)} {}
  Outputs(Tensors pieces) : Tensors(std::move(pieces)) {}
  template <class Named>
    requires std::is_aggregate_v<Named>
  Outputs(const Named& results) : Tensors(tree_flatten(results).leaves) {}
};

inline bool is_complex(DType dtype) { return dtype == complex64 || dtype == complex128; }
inline bool is_integer(DType dtype) { return dtype == int32 || dtype == int64; }
inline bool is_differentiable(DType dtype) { return dtype != boolean && !is_integer(dtype); }

inline Tensors differentiable_only(Tensors tensors) {
  std::erase_if(tensors, [](const Tensor& each) { return !is_differentiable(each.dtype()); });
  return tensors;
}

inline Tensors pick(const Tensors& tensors, const std::vector<std::size_t>& positions) {
  Tensors picked;
  picked.reserve(positions.size());
  for (const std::size_t position : positions) picked.push_back(tensors[position]);
  return picked;
}

inline Tensors replace(Tensors tensors, const std::vector<std::size_t>& positions,
                       const Tensors& replacements) {
  for (std::size_t i = 0; i < positions.size(); ++i) tensors[positions[i]] = replacements[i];
  return tensors;
}

}  // namespace lamina::test
