#include <lamina/lamina.h>

using lamina::Tensor;

// 2x, through threaded kernels, a derivative and the compiler; or -1 if an error is not caught.
extern "C" double plugin_slope(double at) {
  const auto f = [](const Tensor& x) { return mean(square(x + lamina::zeros({100'000}))); };
  const lamina::Compiled<Tensor(Tensor)> slope = lamina::jit(lamina::grad(f));
  try {
    slope(lamina::ones({3}));
  } catch (const lamina::ShapeError&) {
    return (slope(at) + lamina::grad(f)(at)).item() / 2;
  }
  return -1;
}
