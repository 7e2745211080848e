// Writing through `at` and the compound operators.
#include "support/checks.h"

namespace lamina::test {
namespace {

static_assert(!std::is_assignable_v<Tensor, double>, "x[i] = v would be lost");
static_assert(!std::is_assignable_v<Place&, Tensor>, "a Place lives for one statement");

TEST_CASE("each kind of write changes the part and nothing else") {
  Tensor x = counting({2, 3});
  x.at(0, 0) = 7;
  x.at(1) += tensor({10.0, 20.0, 30.0});
  x.at(slice(), 1) -= 4.0;
  x.at(ellipsis, slice(none, none, -2)) *= tensor({2.0, -1.0});
  x.at(none, 1, slice(1, none)) /= 10;
  CHECK(same(x, tensor({{-7.0, -3.0, 4.0}, {-13.0, 2.0, 7.0}})));
}

TEST_CASE("the value is broadcast to the part") {
  Tensor x = zeros({2, 2}, int64);
  x.at() = tensor({{1}, {2}});
  x.at(0) = tensor({{{3, 4}}});
  x.at(slice(1, 1)) = 9;
  CHECK(same(x, tensor({{3, 4}, {2, 2}})));
  CHECK_FAILS(ShapeError, x.at(0) = tensor({1, 2, 3}), "[3]", "[2]");
  CHECK_FAILS(ShapeError, x += ones({2, 2, 2}, int64), "+=", "[2, 2, 2]");
}

TEST_CASE("a write keeps the dtype, and refuses to drop a kind") {
  Tensor x = ones({2}, float32), counts = tensor({1, 2}, int32), flags = tensor({false, true});
  x *= tensor({0.5, 0.25});
  x.at(0) = tensor(3);
  x.at(tensor({1})) += tensor(1.0);
  CHECK(same(x, tensor({3.0, 1.25}, float32)));
  counts += tensor({10, 20});
  counts.at(0) = true;
  CHECK(same(counts, tensor({1, 22}, int32)));

  CHECK_FAILS(DTypeError, counts += 0.5, "float64", "int32");
  CHECK_FAILS(DTypeError, counts /= 2, "int32");
  CHECK_FAILS(DTypeError, counts.at(0) = 1.0, "int32");
  CHECK_FAILS(DTypeError, flags.at(0) = 1, "bool");
  CHECK_FAILS(DTypeError, x.at(0) *= Complex(0, 1), "complex");
}

TEST_CASE("repeated indices add up in a sum, and otherwise the last wins") {
  const Tensor index = tensor({0, 2, 0}), values = tensor({2.0, 3.0, 4.0});
  Tensors x(5, full({3}, 12.0));
  x[0].at(index) = values;
  x[1].at(index) += values;
  x[2].at(index) -= values;
  x[3].at(index) *= values;
  x[4].at(index) /= values;
  CHECK(same(stack(x),
             tensor({{4, 12, 3}, {18, 12, 15}, {6, 12, 9}, {48, 12, 36}, {3, 12, 4}}, float64)));
}

TEST_CASE("index tensors write where they would read") {
  Tensor x = zeros({2, 2, 3}, int64);
  x.at(tensor({1, 0}), slice(), tensor({0, -1})) = tensor({{1, 2}, {3, 4}});
  CHECK(same(x, tensor({{{0, 0, 3}, {0, 0, 4}}, {{1, 0, 0}, {2, 0, 0}}})));
}

TEST_CASE("a mask takes one value, or one for each marked position") {
  Tensor x = tensor({{1, -2}, {-3, 4}});
  x.at(x < 0) = tensor({20, 30});
  CHECK(same(x, tensor({{1, 20}, {30, 4}})));
  x.at(x > 10) -= 5;
  x.at(tensor({false, true})) *= tensor({2, 3});
  x.at(slice(), tensor({true, false})) += 100;
  CHECK(same(x, tensor({{101, 15}, {150, 12}})));
  CHECK_FAILS(ShapeError, x.at(x > 100) = tensor({1, 2, 3}), "[3]", "[2]");
  CHECK_FAILS(IndexError, x.at(tensor({true})) = 0, "mask");
}

TEST_CASE("a part can be narrowed, reshaped and transposed before it is written") {
  Tensor x = zeros({2, 4}, int64);
  x.at(1).at(slice(1, none)).at(-1) = 1;
  x.at(slice(), slice(0, 2)).reshape({-1}).at(slice(1, 3)) = tensor({2, 3});
  x.at().transpose(0, 1).at(2) += tensor({4, 5});
  CHECK(same(x, tensor({{0, 2, 4, 0}, {3, 0, 5, 1}})));
  x.at(tensor({0, 0})).at(slice(), 0) += tensor({10, 20});
  CHECK(same(x[0], tensor({30, 2, 4, 0})));
}

TEST_CASE("a value that overlaps the part is read before it is written") {
  for (const int n : {4, 300}) {
    Tensor shifted = arange(n), reversed = arange(n), permuted = arange(n);
    shifted.at(slice(1, none)) = shifted[slice(none, -1)];
    CHECK(same(shifted, maximum(arange(n) - 1, 0)));
    reversed.at(slice(none, none, -1)) = reversed;
    CHECK(same(reversed, n - 1 - arange(n)));
    permuted.at(n - 1 - permuted) = permuted;
    CHECK(same(permuted, n - 1 - arange(n)));
  }
}

TEST_CASE("a write that throws leaves the tensor as it was") {
  for (const int n : {2, 300}) {
    Tensor x = counting({n, 2});
    const Tensor late_failure = tensor({0, 1, 2 * n});
    CHECK_FAILS(IndexError, x.at(late_failure) = -1.0);
    CHECK_FAILS(IndexError, x.at().reshape({-1}).at(late_failure) += 1.0);
    CHECK_FAILS(ShapeError, x.at().transpose(0, 1).at(0) = ones({n + 1}));
    CHECK_FAILS(ShapeError, x.at(0).reshape({3}) = 0.0);
    CHECK_FAILS(ValueError, x *= Tensor());
    CHECK(same(x, counting({n, 2})));
  }
}

TEST_CASE("a write to a part of repeated rows is not undone by the rest of them") {
  const Tensor twice = tensor({0, 0});
  Tensor x = zeros({2, 2}), y = zeros({2});
  x.at(twice).at(0) = 5.0;
  CHECK(same(x, tensor({{5.0, 5.0}, {0.0, 0.0}})));
  x.at(twice).at(slice(), 1) += 1.0;
  CHECK(same(x, tensor({{5.0, 7.0}, {0.0, 0.0}})));
  y.at(twice).at(tensor({true, false})) = 5.0;
  CHECK(same(y, tensor({5.0, 0.0})));
}

}  // namespace
}  // namespace lamina::test
