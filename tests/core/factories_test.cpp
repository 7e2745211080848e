// Making tensors from literals, vectors and ranges.
#include "support/checks.h"

namespace lamina::test {
namespace {

TEST_CASE("a literal's braces give the shape, and its widest number the dtype") {
  const Tensor matrix = tensor({{1, 2, 3}, {4, 5, 6.5}});
  CHECK(matrix.shape() == Shape{2, 3});
  CHECK(matrix.to_vector() == std::vector<double>{1, 2, 3, 4, 5, 6.5});
  CHECK(matrix.dtype() == float64);
  CHECK(tensor(3).shape() == Shape{});
  CHECK(tensor({3}).shape() == Shape{1});
  CHECK(tensor({{3}}).shape() == Shape{1, 1});
  CHECK(tensor({true, false}).dtype() == boolean);
  CHECK(tensor({true, 2}).dtype() == int64);
  CHECK(tensor({1, Complex(0, 1)}).dtype() == complex128);
  CHECK(tensor({1, 2}, float32).to_vector<float>() == std::vector<float>{1, 2});
  CHECK(tensor({1, 2}, float32).dtype() == float32);
  CHECK(tensor({INT64_MAX, 1})[0].item<std::int64_t>() == INT64_MAX);

  CHECK_FAILS(ShapeError, tensor({{1, 2}, {3}}), "ragged");
  CHECK_FAILS(ShapeError, tensor({1, {2, 3}}), "ragged");
  CHECK_FAILS(ValueError, tensor(UINT64_MAX), "fit");
}

TEST_CASE("a literal may hold tensors, which keep their derivatives") {
  const auto matrix = [](const Tensor& a) { return tensor({{a, 0.5}, {0, a * a}}); };
  CHECK(same(matrix(tensor(3.0)), tensor({{3.0, 0.5}, {0.0, 9.0}})));
  CHECK(same(jacrev(matrix)(3.0), tensor({{1.0, 0.0}, {0.0, 6.0}})));
  CHECK(same(vmap(matrix)(tensor({2.0, 3.0}))[1], matrix(tensor(3.0))));
  CHECK(same(make_graph(matrix)(2.0)(3.0), matrix(tensor(3.0))));
  CHECK(matrix(tensor(3.0, float32)).dtype() == float32);
  CHECK(same(tensor({counting({2}), ones({2})}, int32), tensor({{0, 1}, {1, 1}}, int32)));
  CHECK(same(tensor(counting({2})), counting({2})));
  std::vector<double> memory = {1, 2};
  const Tensor copy = tensor(borrow(memory));
  memory[0] = 9;
  CHECK(same(copy, tensor({1.0, 2.0})));
  CHECK_FAILS(Error, tensor({ones({}), INT64_MAX}, int32), "int32");
  CHECK_FAILS(ShapeError, tensor({counting({2}), 1.0}), "tensor: ", "[2]");
  CHECK_FAILS(Error, tensor({Tensor(), 1.0}), "undefined");
}

TEST_CASE("a vector is copied, and gives its own dtype") {
  std::vector<float> values = {1, 2, 3, 4};
  const Tensor matrix = tensor(values, {2, -1});
  values[0] = 9;
  CHECK(same(matrix, tensor({{1, 2}, {3, 4}}, float32)));
  CHECK(same(tensor(std::vector<int>{1, 2}), tensor({1, 2}, int32)));
  CHECK(same(tensor(std::vector<std::uint8_t>{1, 255}), tensor({1, 255})));
  CHECK(same(tensor(std::vector<bool>{true, false}), tensor({true, false})));
  CHECK(same(tensor(std::vector<double>()), zeros({0})));
  CHECK_FAILS(ShapeError, tensor(values, {3}), "[3]", "4");
}

TEST_CASE("zeros, ones and full come in every dtype") {
  for (const DType dtype :
       {boolean, int32, int64, float16, bfloat16, float32, float64, complex64, complex128}) {
    INFO(dtype);
    CHECK(same(zeros({2}, dtype), tensor({0, 0}, dtype)));
    CHECK(same(ones({1, 2}, dtype), tensor({{1, 1}}, dtype)));
    CHECK(same(ones_like(zeros({2}, dtype)), tensor({1, 1}, dtype)));
    CHECK(same(eye(2, dtype), tensor({{1, 0}, {0, 1}}, dtype)));
    CHECK(ones({100}, dtype).to_vector<Complex>() == std::vector<Complex>(100, 1));
  }
  CHECK(same(full({2}, 7), tensor({7, 7})));
  CHECK(same(full({2}, 7, float32), tensor({7, 7}, float32)));
  CHECK(same(full({2, 2}, tensor({1.0, 2.0})), tensor({{1.0, 2.0}, {1.0, 2.0}})));
  CHECK(same(full_like(tensor({1, 2}), 2.5), tensor({2, 2})));
  CHECK(same(zeros_like(tensor({1, 2}), float64), tensor({0.0, 0.0})));
  CHECK(same(eye(2, 3), tensor({{1.0, 0.0, 0.0}, {0.0, 1.0, 0.0}})));
  CHECK_FAILS(ShapeError, full({2}, ones({3})), "full", "[3]", "[2]");
}

TEST_CASE("arange ends before its stop") {
  CHECK(same(arange(3), tensor({0, 1, 2})));
  CHECK(same(arange(3, float32), tensor({0, 1, 2}, float32)));
  CHECK(same(arange(2, 9, 3), tensor({2, 5, 8})));
  CHECK(same(arange(3, 0, -1), tensor({3, 2, 1})));
  CHECK(same(arange(0, 1, 0.25), tensor({0.0, 0.25, 0.5, 0.75})));
  CHECK(same(arange(2, 2), zeros({0}, int64)));
  CHECK(same(arange(INT64_MAX - 2, INT64_MAX), tensor({INT64_MAX - 2, INT64_MAX - 1})));
  CHECK_FAILS(ValueError, arange(0, 1, 0), "arange", "step");
  CHECK_FAILS(ValueError, arange(0, inf), "arange");
}

TEST_CASE("linspace hits both ends exactly") {
  CHECK(same(linspace(1, -1, 5), tensor({1.0, 0.5, 0.0, -0.5, -1.0})));
  CHECK(same(linspace(0.1, 0.7, 7)[0], 0.1));
  CHECK(same(linspace(0.1, 0.7, 7)[-1], 0.7));
  CHECK(same(linspace(2, 5, 1), tensor({2.0})));
  CHECK(same(linspace(2, 5, 0), zeros({0})));
  CHECK(same(linspace(-1e308, 1e308, 3), tensor({-1e308, 0.0, 1e308})));
}

}  // namespace
}  // namespace lamina::test
