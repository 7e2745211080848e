// A program that reaches every layer, so that it links only if the package is whole.
#include <lamina/lamina.h>

#include <iostream>

#include "batched_gradient.h"

namespace {

// Each pair of storage orders, in a batch, against a sum that no BLAS takes part in.
bool multiplies(lamina::DType dtype) {
  const auto drawn = [&](const lamina::Shape& shape, bool is_transposed) {
    lamina::Tensor x = lamina::rand(shape);
    if (dtype == lamina::complex128) x = complex(x, lamina::rand(shape));
    x = x.to(dtype);
    return is_transposed ? transpose(contiguous(transpose(x, 1, 2)), 1, 2) : x;
  };
  for (int orders = 0; orders < 4; ++orders) {
    const lamina::Tensor a = drawn({2, 20, 30}, orders & 1), b = drawn({2, 30, 10}, orders & 2);
    if (!allclose(matmul(a, b), sum(unsqueeze(a, 3) * unsqueeze(b, 1), 2))) return false;
  }
  return true;
}

}  // namespace

int main() try {
  const bool products =
      multiplies(lamina::float32) && multiplies(lamina::float64) && multiplies(lamina::complex128);
  std::cout << "products on " << lamina::instruction_set()
            << (products ? ": right\n" : ": wrong\n");
  return compiles_a_batched_gradient() && products ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
