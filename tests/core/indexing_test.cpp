// Reading by NumPy's indices. The expected values are NumPy's.
#include "support/checks.h"

namespace lamina::test {
namespace {

static_assert(!std::is_constructible_v<Index, bool> && !std::is_convertible_v<double, Index>);

TEST_CASE("an integer picks a position and drops the dimension") {
  const Tensor x = counting({2, 3}, int64);
  CHECK(same(x[1], tensor({3, 4, 5})));
  CHECK(same(x[-2], tensor({0, 1, 2})));
  CHECK(same(x(1, -1), 5));
  CHECK(same(x[std::size_t{1}][Dim(0)], 3));
  CHECK(same(x(), x));
  CHECK_FAILS(IndexError, x[2], "index 2", "extent 2");
  CHECK_FAILS(IndexError, x(0, -4), "index -4", "dimension 1");
  CHECK_FAILS(IndexError, x(0, 0, 0), "too many");
  CHECK_FAILS(IndexError, tensor(1.0)[0], "too many");
}

TEST_CASE("a slice is Python's") {
  const Tensor x = arange(5), nothing = zeros({0}, int64);
  CHECK(same(x[slice()], x));
  CHECK(same(x[slice(3)], tensor({3, 4})));
  CHECK(same(x[slice(1, -1)], tensor({1, 2, 3})));
  CHECK(same(x[slice(none, none, 2)], tensor({0, 2, 4})));
  CHECK(same(x[slice(-99, 99, 3)], tensor({0, 3})));
  CHECK(same(x[slice(none, none, -1)], tensor({4, 3, 2, 1, 0})));
  CHECK(same(x[slice(3, 0, -2)], tensor({3, 1})));
  CHECK(same(x[slice(99, -99, -4)], tensor({4, 0})));
  CHECK(same(x[slice(1, INT64_MAX, INT64_MAX)], tensor({1})));
  CHECK(same(x[slice(none, none, INT64_MIN)], tensor({4})));
  CHECK(same(x[slice(3, 1)], nothing));
  CHECK(same(x[slice(5, none)], nothing));
  CHECK(same(x[slice(none, -1, -1)], nothing));
  CHECK(same(nothing[slice(none, none, -1)], nothing));
  CHECK_FAILS(ValueError, x[slice(0, 5, 0)], "step");
}

TEST_CASE("slices of slices of a large tensor add up") {
  const Tensor x = arange(1000)[slice(900, 100, -2)][slice(10, none, 3)][slice(none, none, -1)];
  CHECK(same(x, arange(106, 881, 6)));
}

TEST_CASE("none adds a dimension, and ellipsis skips the rest") {
  const Tensor x = counting({2, 3, 4}, int64);
  CHECK(x(none, slice(), none).shape() == Shape{1, 2, 1, 3, 4});
  CHECK(same(x(1, ellipsis, 2), tensor({14, 18, 22})));
  CHECK(same(x(1, ellipsis, 2, none), tensor({{14}, {18}, {22}})));
  CHECK(same(x(1, 2, ellipsis, 3), 23));
  CHECK(same(tensor(7)(ellipsis, none), tensor({7})));
  CHECK_FAILS(IndexError, x(ellipsis, 0, ellipsis), "one ellipsis");
}

TEST_CASE("an integer tensor lists positions, and gives the result its shape") {
  const Tensor x = tensor({10, 20, 30});
  CHECK(same(x[tensor({{2, 2}, {-3, 1}})], tensor({{30, 30}, {10, 20}})));
  CHECK(same(x[tensor({1}, int32)], tensor({20})));
  CHECK(same(x[tensor(-1)], 30));
  CHECK(same(x[zeros({0, 2}, int64)], zeros({0, 2}, int64)));
  CHECK_FAILS(IndexError, x[tensor({0, 3})], "3");
  CHECK_FAILS(IndexError, x[tensor({-4})], "-4");
  CHECK_FAILS(IndexError, zeros({0})[tensor({0})], "0");
  CHECK_FAILS(DTypeError, x[tensor({1.0})], "float64");
}

TEST_CASE("each index tensor is checked against its own dimension") {
  // Flattened, (0, 3) would pass for (1, 0).
  const Tensor x = counting({2, 3});
  CHECK_FAILS(IndexError, x(tensor({0}), tensor({3})), "3");
  CHECK_FAILS(IndexError, x(tensor({1}), tensor({-4})), "-4");
}

TEST_CASE("index tensors broadcast together, and go first if something comes between them") {
  const Tensor x = counting({2, 3, 4}, int64), i = tensor({1, 0}), j = tensor({3, 1});
  CHECK(same(x(slice(), i, j), tensor({{7, 1}, {19, 13}})));
  CHECK(same(x(slice(), 0, j), tensor({{3, 1}, {15, 13}})));
  CHECK(same(x(i(slice(), none), tensor({0, 2}), -1), tensor({{15, 23}, {3, 11}})));
  CHECK(same(x(i, slice(), j), tensor({{15, 19, 23}, {1, 5, 9}})));
  CHECK(same(x(0, slice(), j), tensor({{3, 7, 11}, {1, 5, 9}})));
  CHECK(same(x(i, none, i), tensor({{{16, 17, 18, 19}}, {{0, 1, 2, 3}}})));
  CHECK(same(x(slice(), i, ellipsis, j), tensor({{7, 19}, {1, 13}})));
  CHECK_FAILS(ShapeError, x(i, tensor({0, 1, 2})), "[2]", "[3]");
}

TEST_CASE("a mask picks what it marks, in row-major order") {
  const Tensor x = counting({2, 3, 4}, int64), ends = tensor({true, false, true});
  CHECK(same(x[x > 20], tensor({21, 22, 23})));
  CHECK(same(x[x < 0], zeros({0}, int64)));
  CHECK(same(x[tensor({{true, false, false}, {false, false, true}})],
             tensor({{0, 1, 2, 3}, {20, 21, 22, 23}})));
  CHECK(same(x(slice(), ends, 1), tensor({{1, 9}, {13, 21}})));
  CHECK(same(x(tensor({1, 0}), ends), tensor({{12, 13, 14, 15}, {8, 9, 10, 11}})));
  CHECK(x[tensor(true)].shape() == Shape{1, 2, 3, 4});
  CHECK(x[tensor(false)].shape() == Shape{0, 2, 3, 4});
  CHECK_FAILS(IndexError, x[ends], "mask", "[3]");
}

TEST_CASE("nonzero lists one position a row") {
  CHECK(same(nonzero(tensor({{0.0, nan}, {-2.0, -0.0}})), tensor({{0, 1}, {1, 0}})));
  CHECK(same(nonzero(zeros({2, 3})), zeros({0, 2}, int64)));
  CHECK(same(nonzero(tensor(1)), zeros({1, 0}, int64)));
}

TEST_CASE("every index operator refuses a position out of range") {
  const Tensor x = ones({3}), value = ones({1});
  for (const int position : {3, -4}) {
    INFO(position);
    const Tensor index = tensor({position});
    CHECK_FAILS(IndexError, index_select(x, 0, index), "index_select");
    CHECK_FAILS(IndexError, gather(x, 0, index), "gather");
    CHECK_FAILS(IndexError, take_along_dim(x, index, 0), "take_along_dim");
    CHECK_FAILS(IndexError, scatter(x, 0, index, value), "scatter");
    CHECK_FAILS(IndexError, scatter_add(x, 0, index, value), "scatter_add");
    CHECK_FAILS(IndexError, index_add(x, 0, index, value), "index_add");
    CHECK_FAILS(IndexError, index_put(x, {index}, value), "index_put");
    CHECK_FAILS(IndexError, nn::one_hot(index, 3), "one_hot");
  }
}

TEST_CASE("a huge unsigned index does not count from the end, and a huge value does not wrap") {
  const Tensor x = counting({3});
  CHECK_FAILS(IndexError, x[SIZE_MAX], "out of range");
  CHECK(same(x[slice(0, SIZE_MAX)], x));
  CHECK_THROWS_AS(tensor(5000000000).to_vector<int>(), Error);
}

}  // namespace
}  // namespace lamina::test
