// The caller's memory: borrow, output and write_into.
#include <numeric>

#include "support/checks.h"
#include "support/models.h"

namespace lamina::test {
namespace {

TEST_CASE("borrow reads in place, by any strides") {
  int values[] = {0, 1, 2, 3, 4, 5};
  const Tensor rows = borrow(values, {2, 3});
  CHECK(rows.data<int>() == &values[0]);
  CHECK(same(rows, tensor({{0, 1, 2}, {3, 4, 5}}, int32)));
  CHECK(same(borrow(values, {3, 2}, {1, 3}), tensor({{0, 3}, {1, 4}, {2, 5}}, int32)));
  CHECK(same(borrow(values + 5, {3}, {-2}), tensor({5, 3, 1}, int32)));
  CHECK(same(borrow(values + 1, {2}, {0}), tensor({1, 1}, int32)));
  CHECK(same(borrow<double>(nullptr, {0, 3}), zeros({0, 3})));
}

TEST_CASE("borrowed memory is never written, not even as a temporary") {
  std::vector<double> values(200, 1.0);
  const auto view = [&] { return borrow(values.data(), {200}); };
  Tensor added = view(), poked = view(), scattered = view();
  added += 1.0;
  poked.at(3) = 5.0;
  scattered.at(tensor({3})) += 5.0;
  CHECK(same(sum(added), 400.0));
  CHECK(same(sum(poked), 204.0));
  CHECK(same(sum(scattered), 205.0));
  CHECK(same(sum(-view()), -200.0));
  CHECK(values == std::vector<double>(200, 1.0));
}

TEST_CASE("what is written or filled from borrowed memory no longer depends on it") {
  std::vector<double> values(200, 1.0);
  const Tensor view = borrow(values.data(), {200}), filled = full({200}, view);
  Tensor assigned = zeros({200}), written = zeros({200});
  assigned.at() = view;
  write_into(written, view);
  values[0] = 7;
  CHECK(same(stack({filled, assigned, written}), ones({3, 200})));
}

TEST_CASE("borrow and output take a vector, whose size the shape must fit") {
  std::vector<double> values = {0, 1, 2, 3}, results(4);
  const Tensor matrix = borrow(values, {2, -1});
  values[3] = 7;
  CHECK(same(borrow(values), tensor({0.0, 1.0, 2.0, 7.0})));
  write_into(output(results, {2, 2}), transpose(matrix, 0, 1));
  CHECK(results == std::vector<double>{0, 2, 1, 7});
  CHECK_FAILS(ShapeError, borrow(values, {5}), "borrow: ");
  CHECK_FAILS(ShapeError, output(results, {3}), "output: ");
}

TEST_CASE("borrow and output check their arguments") {
  double values[4] = {};
  CHECK_FAILS(ValueError, borrow<double>(nullptr, {2}), "borrow", "null");
  CHECK_FAILS(ShapeError, borrow(values, {2, 2}, {1}), "borrow", "strides");
  CHECK_FAILS(ShapeError, borrow(values, {-1}), "negative");
  CHECK_FAILS(ValueError, output(values, {2}, {0}), "output", "share");
  CHECK_FAILS(ValueError, output(values, {2, 2}, {1, 1}), "share");
}

TEST_CASE("write_into fills the caller's memory by its strides, and leaves the gaps") {
  std::vector<float> memory(6, -1);
  write_into(output(memory.data(), {2, 2}, {1, 3}), tensor({{1.0, 2.0}, {3.0, 4.0}}));
  CHECK(memory == std::vector<float>{1, 3, -1, 2, 4, -1});
  write_into(output(&memory[5], {2}, {-3}), tensor({7, 8}));
  CHECK(memory == std::vector<float>{1, 3, 8, 2, 4, 7});
}

TEST_CASE("write_into may read the memory that it writes") {
  std::vector<double> memory(400);
  std::iota(memory.begin(), memory.end(), 0.0);
  write_into(output(memory.data(), {20, 20}), transpose(borrow(memory.data(), {20, 20}), 0, 1));
  CHECK(same(tensor(memory, {20, 20}), transpose(counting({20, 20}), 0, 1)));
}

TEST_CASE("write_into refuses another shape or a lossy dtype, and then writes nothing") {
  std::vector<int> memory = {1, 2};
  const Output out = output(memory.data(), {2});
  CHECK_FAILS(ShapeError, write_into(out, tensor({9})), "write_into", "[1]", "[2]");
  CHECK_FAILS(DTypeError, write_into(out, zeros({2})), "float64", "int32");
  CHECK_FAILS(DTypeError, write_into(out, tensor({9, 9}), {.exact_dtype = true}), "int64");
  CHECK(memory == std::vector<int>{1, 2});
}

TEST_CASE("an integer that does not fit where it is read or written is refused") {
  std::vector<std::int32_t> memory{1, 2};
  const Tensor large = tensor({std::int64_t{3}, std::int64_t{5'000'000'000}});
  CHECK_FAILS(ValueError, write_into(output(memory), large), "write_into", "int32");
  CHECK_FAILS(ValueError,
              jit([](const Tensor& x) { return x + 1; }).call_into({output(memory)}, large),
              "call_into", "int32");
  CHECK(memory == std::vector<std::int32_t>{1, 2});
  Layer out{zeros({2}, int32), zeros({2}, int32)};
  CHECK_FAILS(ValueError, write_into(out, Layer{tensor({3, 4}), large}), "bias");

  for (const double number : {0x1p63, -inf, nan}) {
    CHECK_FAILS(ValueError, tensor(number).item<std::int64_t>(), "item", "integer");
    CHECK_FAILS(ValueError, tensor({1.0, number}, float32).to_vector<int>(), "to_vector");
  }
  CHECK(tensor(-0x1p63).item<std::int64_t>() == INT64_MIN);
}

TEST_CASE("write_into a tree keeps each leaf's dtype, and resizes only an empty one") {
  Layer out = {zeros({2}, float32), zeros({0})};
  const Layer copy = out;
  write_into(out, Layer{tensor({1.0, 2.0}), tensor({3, 4, 5})});
  CHECK(same(out.weight, tensor({1.0, 2.0}, float32)));
  CHECK(same(out.bias, tensor({3.0, 4.0, 5.0})));
  CHECK(same(copy.weight, zeros({2}, float32)));

  CHECK_FAILS(ShapeError, write_into(out, Layer{zeros({2}), zeros({4})}), "bias", "[4]", "[3]");
  CHECK(same(out.weight, tensor({1.0, 2.0}, float32)));
  Tensors one = {zeros({})};
  CHECK_FAILS(ValueError, write_into(one, Tensors(2, zeros({}))), "structure");
}

TEST_CASE("a write may read the tensor's own elements through borrow") {
  Tensor x = counting({5000});
  x += flip(borrow(x.data(), {5000}), 0);
  CHECK(same(x, full({5000}, 4999.0)));
  Tensor y = counting({5000});
  y.at(slice(1, none)) = borrow(y.data(), {4999});
  CHECK(same(y[slice(1, none)], counting({4999})));
}

}  // namespace
}  // namespace lamina::test
