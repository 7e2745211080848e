#include "support/sampler.h"

#include <lamina/factories.h>

#include "support/device.h"

namespace lamina::test {
namespace {

template <class T, class Draw>
Tensor generate(const Shape& shape, Draw draw) {
  std::vector<T> values(static_cast<std::size_t>(shape.numel().value()));
  std::generate(values.begin(), values.end(), draw);
  return tensor(values, shape).to(device());
}

}  // namespace

// SplitMix64. The standard distributions would draw other numbers with each standard library.
std::uint64_t Sampler::bits() {
  std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  return z ^ (z >> 31);
}

double Sampler::real(double low, double high) {
  return low + (high - low) * (static_cast<double>(bits() >> 11) * 0x1p-53);
}

std::int64_t Sampler::integer(std::int64_t low, std::int64_t high) {
  return low + static_cast<std::int64_t>(bits() % static_cast<std::uint64_t>(high - low));
}

Tensor Sampler::reals(const Shape& shape, double low, double high) {
  return generate<double>(shape, [&] { return real(low, high); });
}

Tensor Sampler::integers(const Shape& shape, std::int64_t low, std::int64_t high) {
  return generate<std::int64_t>(shape, [&] { return integer(low, high); });
}

Tensor Sampler::booleans(const Shape& shape) {
  return generate<bool>(shape, [&] { return integer(0, 2) == 1; });
}

Tensor Sampler::complexes(const Shape& shape, double low, double high) {
  return generate<Complex>(shape, [&] { return Complex{real(low, high), real(low, high)}; });
}

Tensors Sampler::like(const Tensors& tensors) {
  Tensors drawn;
  drawn.reserve(tensors.size());
  for (const Tensor& x : tensors) {
    const Tensor wide =
        is_complex(x.dtype()) ? complexes(x.shape(), -1, 1) : reals(x.shape(), -1, 1);
    drawn.push_back(wide.to(x.dtype()));
  }
  return drawn;
}

}  // namespace lamina::test
