// Seeded test data that owes nothing to the library's own generator.
#pragma once

#include "support/tensors.h"

namespace lamina::test {

class Sampler {
 public:
  explicit Sampler(std::uint64_t seed) : state_(seed) {}

  double real(double low, double high);
  // On [low, high).
  std::int64_t integer(std::int64_t low, std::int64_t high);

  Tensor reals(const Shape& shape, double low = -2, double high = 2);
  Tensor integers(const Shape& shape, std::int64_t low, std::int64_t high);
  Tensor booleans(const Shape& shape);
  Tensor complexes(const Shape& shape, double low = -2, double high = 2);
  // Tangents or cotangents for these floating-point or complex tensors.
  Tensors like(const Tensors& tensors);

 private:
  std::uint64_t bits();

  std::uint64_t state_;
};

}  // namespace lamina::test
