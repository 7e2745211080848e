// The matrix that is wanted, as products with it: the Jacobian of the function or of its gradient.
#pragma once

#include "sparse/compression.h"
#include "sparse/plan.h"
#include "tracing/trace_level.h"

namespace lamina::detail::sparse {

enum class Mode : std::uint8_t { forward, reverse };

// Constant positions for a gather or a scatter, stored as narrowly as they allow.
Tensor as_positions(const std::vector<std::int64_t>& positions, Device device);

class LinearMap {
 public:
  explicit LinearMap(const Problem& problem);

  // The dtype and the device of the entries.
  const TensorType& entry_type() const { return entry_type_; }
  // Empty if it has more entries than that. An opaque function may have a rule for just one mode,
  // and the other is then a TransformError.
  std::optional<Pattern> pattern(Mode mode, std::int64_t most_entries) const;
  // What the compression's sources point to, as a vector.
  Tensor at_sources(const Compression& compression, const Tensors& operands) const;

 private:
  const Types& seed_types(Mode mode) const { return mode == Mode::forward ? inputs_ : outputs_; }
  Tensors evaluate(Tensors operands) const;
  Tensors pulled(TensorFunction function, const Tensors& operands, const Cotangents& seeds) const;
  Tensors product(Mode mode, const Tensors& operands, const Cotangents& seeds) const;
  Program traced_product(Mode mode) const;
  Tensors products(Mode mode, const Colouring& colouring, const Tensors& operands) const;

  const Problem& problem_;
  Types inputs_, outputs_;
  TensorType entry_type_;
};

}  // namespace lamina::detail::sparse
