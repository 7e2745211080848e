// Values, and what gdb must print for each. check_printers.py stops in `prints` to compare them.
#include <lamina/lamina.h>

#include <array>
#include <iostream>

namespace lm = lamina;
using lm::Tensor;

void stop_for_gdb() {}

template <class T>
void prints([[maybe_unused]] const T& value, [[maybe_unused]] const char* text) {
  stop_for_gdb();
}

namespace {

Tensor matrix() { return reshape(lm::arange(6).to(lm::float64), {3, 2}); }

void dtypes() {
  const Tensor x = lm::tensor({-1.5, 0.0});
  prints(x.to(lm::boolean), "bool[2] on cpu = [true, false]");
  prints(x.to(lm::int32), "int32[2] on cpu = [-1, 0]");
  prints(x.to(lm::int64), "int64[2] on cpu = [-1, 0]");
  prints(x.to(lm::float16), "float16[2] on cpu = [-1.5, 0]");
  prints(x.to(lm::bfloat16), "bfloat16[2] on cpu = [-1.5, 0]");
  prints(x.to(lm::float32), "float32[2] on cpu = [-1.5, 0]");
  prints(x / 0.0, "float64[2] on cpu = [-inf, nan]");
  prints(complex(x, x + 1).to(lm::complex64), "complex64[2] on cpu = [-1.5-0.5j, 0+1j]");
  prints(complex(x, x + 1), "complex128[2] on cpu = [-1.5-0.5j, 0+1j]");
  prints(Tensor(0.1), "weak float64[] on cpu = 0.1");
}

void layouts() {
  prints(transpose(matrix(), 0, 1), "float64[2, 3] on cpu = [[0, 2, 4], [1, 3, 5]]");
  prints(expand(matrix()[1], {2, 2}), "float64[2, 2] on cpu = [[2, 3], [2, 3]]");
  prints(lm::zeros({2, 0}), "float64[2, 0] on cpu = []");
  prints(lm::ones({1, 1, 1, 1, 1, 2}), "float64[1, 1, 1, 1, 1, 2] on cpu = [[[[[[1, 1]]]]]]");
  prints(reshape(lm::arange(2000), {2, 1000}),
         "int64[2, 1000] on cpu = "
         "[[0, 1, 2, ..., 997, 998, 999], [1000, 1001, 1002, ..., 1997, 1998, 1999]]");
  const double memory[] = {1, 2, 3};
  prints(lm::borrow(memory, {3}), "borrowed float64[3] on cpu = [1, 2, 3]");
}

void levels() {
  Tensor leaked;
  const auto inner = [&](const Tensor& x) {
    prints(x, "float64[2] on cpu, grad over vmap over float64[3, 2] = [[0, 1], [2, 3], [4, 5]]");
    return sum(x);
  };
  lm::vmap(lm::grad(inner))(matrix());

  const auto dual = [&](const Tensor& x) {
    prints(x, "float64[] on cpu, jvp (tangent float64[] on cpu = 1) over float64[] = 2");
    prints(3 * lm::Real(x), "6 (differentiated, weight 3)");
    return leaked = x;
  };
  lm::jvp(dual, lm::tensor(2.0), lm::tensor(1.0));
  prints(leaked, "float64[] on cpu, ended jvp over float64[] = 2");

  const auto traced = [](const Tensor& x) {
    prints(x, "float64[?, ?] on cpu, grad over trace with no value");
    prints(x.shape()[0], "?");
    return sum(x);
  };
  lm::jit(lm::grad(traced), {.dynamic_shapes = true}).source(matrix());
}

void other_types() {
  prints(lm::Shape{2, 3}, "[2, 3]");
  prints(lm::Shape{}, "[]");
  prints(lm::Dim(-1), "-1");
  prints(lm::Real(0.25), "0.25");
  prints(lm::Real(lm::tensor(2.0, lm::float32)), "float32[] on cpu = 2");
  struct Pair {
    Tensor set, unset;
  };
  prints(Pair{1, {}}, "{set = weak int64[] on cpu = 1, unset = undefined}");
}

void missing_values() {
  Tensor moved = matrix();
  const Tensor taken = std::move(moved);
  prints(moved, "undefined");  // NOLINT(bugprone-use-after-move)

  // What a variable may hold before its constructor has run.
  alignas(Tensor) std::array<unsigned char, sizeof(Tensor)> noise{};
  noise.fill(0xab);
  prints(*reinterpret_cast<const Tensor*>(noise.data()), "<invalid>");

  // Only the label is changed, so that this needs no GPU.
  lm::detail::TensorNode* node = *reinterpret_cast<lm::detail::TensorNode* const*>(&taken);
  node->device = lm::detail::cuda_device(1);
  prints(taken, "float64[3, 2] on cuda:1");
  node->device = lm::Device::cpu();
}

}  // namespace

int main() try {
  dtypes();
  layouts();
  levels();
  other_types();
  missing_values();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
