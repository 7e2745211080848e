// Generated inputs, the same for both libraries: neither one's own generator is used.
#pragma once

#include <algorithm>
#include <functional>
#include <numeric>

#include "library/library.h"

namespace bench {

using Extents = std::vector<std::int64_t>;

// Knuth's 64-bit linear congruential generator. The standard ones would take longer to fill the
// inputs than the benchmarks take to run.
class Generator {
 public:
  // Uniform on [-1, 1).
  double real() { return static_cast<double>(next() >> 11) * 0x1p-52 - 1; }

  // Uniform on [-bound, bound).
  Tensor reals(const Extents& shape, double bound = 1) {
    std::vector<double> values(count(shape));
    for (double& value : values) value = bound * real();
    return from_vector(values, shape);
  }

  // Positions along `dim`, which may repeat.
  Tensor positions(const Extents& shape, int dim) {
    std::vector<std::int64_t> values(count(shape));
    for (std::int64_t& value : values) value = below(shape[dim]);
    return from_vector(values, shape);
  }

  // Positions along `dim`, each once in every line: LibTorch leaves repeated writes unspecified.
  Tensor permutations(const Extents& shape, int dim) {
    const std::int64_t length = shape[dim], total = count(shape);
    const std::int64_t stride = count({shape.begin() + dim + 1, shape.end()});
    std::vector<std::int64_t> values(total), line(length);
    std::iota(line.begin(), line.end(), 0);
    for (std::int64_t block = 0; block < total; block += length * stride) {
      for (std::int64_t start = block; start < block + stride; ++start) {
        for (std::int64_t i = 1; i < length; ++i) std::swap(line[i], line[below(i + 1)]);
        for (std::int64_t i = 0; i < length; ++i) values[start + i * stride] = line[i];
      }
    }
    return from_vector(values, shape);
  }

 private:
  static std::int64_t count(const Extents& shape) {
    return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
  }
  std::uint64_t next() { return state_ = state_ * 6364136223846793005U + 1442695040888963407U; }
  // For bounds up to 2³².
  std::int64_t below(std::uint64_t bound) { return ((next() >> 32) * bound) >> 32; }

  std::uint64_t state_ = 1;
};

}  // namespace bench
