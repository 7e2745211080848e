// A program that reaches every layer, so that it links only if the package is whole.
#include <lamina/lamina.h>

#include <iostream>

int main() try {
  const lamina::Tensor x = lamina::linspace(0, 1, 100'000);
  const auto slope = lamina::grad([](const lamina::Tensor& t) { return sin(t); });
  const bool right = allclose(lamina::vmap(slope)(x), cos(x));
  std::cout << lamina::instruction_set() << (right ? ": right\n" : ": wrong\n");
  return right ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
