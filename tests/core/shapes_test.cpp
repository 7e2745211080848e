// Extents, shapes, broadcasting, and what an operator says when shapes do not fit.
#include "support/checks.h"

namespace lamina::test {
namespace {

static_assert(!std::is_constructible_v<Dims, bool>, "sum(x, true) must not pass for keepdim");

TEST_CASE("extents divide as Python's integers do") {
  CHECK((Dim(7) / 2).value() == 3);
  CHECK((Dim(-7) / 2).value() == -4);
  CHECK((Dim(7) / -2).value() == -4);
  CHECK((Dim(-7) % 2).value() == 1);
  CHECK((Dim(3) * 4 - 2 + -Dim(1)).value() == 9);
  CHECK_FAILS(ValueError, Dim(1) / 0, "zero");
}

TEST_CASE("a size that overflows is a ShapeError, not a small tensor") {
  constexpr std::int64_t huge = std::int64_t{1} << 32;
  CHECK_FAILS(ShapeError, Dim(huge) * huge, "too large");
  CHECK_FAILS(ShapeError, Dim(INT64_MAX) + 1, "too large");
  CHECK_FAILS(ShapeError, Dim(INT64_MAX) / -1, "too large");
  CHECK_FAILS(ShapeError, zeros({huge, huge}), "too large");
  CHECK_FAILS(ShapeError, zeros({huge, huge / 4}), "too large");  // in bytes, not in elements
  CHECK_FAILS(ShapeError, expand(tensor(1.0), {huge, huge}), "too large");
  CHECK_FAILS(ShapeError, sum(ones({2}), huge), "too large");
}

TEST_CASE("a shape is a list of extents") {
  Shape shape = std::vector<int>{2, 3};
  shape.push_back(4);
  shape[0] = 5;
  CHECK(shape == Shape{5, 3, 4});
  CHECK(shape != Shape{5, 3});
  CHECK(shape[-1].value() == 4);
  CHECK(shape.numel().value() == 60);
  CHECK(Shape().numel().value() == 1);
  CHECK(to_string(shape) == "[5, 3, 4]");
  CHECK(to_string(Shape()) == "[]");
}

TEST_CASE("operands broadcast from their last dimensions") {
  CHECK(same(tensor({{10}, {20}}) + tensor({1, 2, 3}), tensor({{11, 12, 13}, {21, 22, 23}})));
  CHECK(same(ones({2, 1}) * ones({0}), zeros({2, 0})));
  CHECK_FAILS(ShapeError, ones({2, 3}) + ones({2}), "[2, 3]", "[2]", "broadcast");
  CHECK_FAILS(ShapeError, ones({0}) + ones({2}), "broadcast");
}

TEST_CASE("an error opens with the operator that was called, not with what it is built from") {
  const Tensor x = ones({2, 3});
  CHECK_FAILS(ShapeError, lerp(x, x, ones({2})), "lerp: ");
  CHECK_FAILS(IndexError, softmax(x, 2), "softmax: ", "dimension 2");
  CHECK_FAILS(IndexError, var(x, -3), "var: ", "dimension -3");
  CHECK_FAILS(ShapeError, mv(x, ones({2})), "mv: ", "[2, 3]");
  CHECK_FAILS(ShapeError, matmul(x, x), "matmul: ", "[2, 3]");
  CHECK_FAILS(ShapeError, reshape(x, {4, -1}), "reshape: ", "[4, -1]", "[2, 3]");
  CHECK_FAILS(ShapeError, stack({x, x[0]}), "stack: ", "[2, 3]", "[3]");
  CHECK_FAILS(ValueError, sum(x, {0, -2}), "sum: ", "twice");
  CHECK_FAILS(ShapeError, amax(ones({0})), "amax: ", "empty");
  CHECK_FAILS(ShapeError, zeros({2, -1}), "zeros: ", "negative");
}

}  // namespace
}  // namespace lamina::test
