// A tensor is a value: copying, moving, reading, and sharing among threads.
#include <thread>

#include "support/checks.h"

namespace lamina::test {
namespace {

static_assert(sizeof(Tensor) == sizeof(void*));
static_assert(std::is_nothrow_move_constructible_v<Tensor>);
static_assert(!std::is_convertible_v<Tensor, bool> && !std::is_convertible_v<Tensor, double>);

TEST_CASE("a write shows through no copy and no view, whether the elements are shared or not") {
  for (const int columns : {1, 3, 500}) {
    INFO(columns, " columns");
    const Tensor before = counting({2, columns});
    Tensor x = counting({2, columns});
    const Tensor copy = x, row = x[0], turned = transpose(x, 0, 1), flat = flatten(x);
    x.at(0, 0) = -7.0;
    x *= 2.0;
    CHECK(same(x(0, 0), -14.0));
    CHECK(same(x(1, 0), 2.0 * columns));
    CHECK(same(copy, before));
    CHECK(same(row, counting({columns})));
    CHECK(same(turned, transpose(before, 0, 1)));
    CHECK(same(flat, counting({2 * columns})));
  }
}

TEST_CASE("a write to a view leaves its source alone") {
  const Tensor source = counting({4, 100});
  Tensor row = source[1], reshaped = reshape(source, {400});
  row.at(0) = -1.0;
  reshaped += 1.0;
  CHECK(same(source, counting({4, 100})));
  CHECK(same(row[slice(0, 2)], tensor({-1.0, 101.0})));
}

TEST_CASE("a write to a broadcast or to windows changes one position") {
  for (const int n : {2, 100}) {
    Tensor repeated = expand(counting({n}), {3, n});
    repeated.at(1, 0) = 9.0;
    CHECK(same(repeated(slice(), 0), tensor({0.0, 9.0, 0.0})));

    Tensor windows = unfold(counting({n + 1}), 0, 2, 1);
    windows.at(0, 1) = 9.0;
    CHECK(same(windows[slice(0, 2)], tensor({{0.0, 9.0}, {1.0, 2.0}})));

    Tensor shifted = unfold(counting({n + 1}), 0, 2, 1);
    shifted += 1.0;
    CHECK(same(shifted[slice(0, 2)], tensor({{1.0, 2.0}, {2.0, 3.0}})));
  }
}

TEST_CASE("a temporary's buffer is not reused while another operand reads it") {
  Tensor x = counting({200});
  Tensor reversed = flip(x, 0);
  CHECK(same(std::move(x) + std::move(reversed), full({200}, 199.0)));

  Tensor square_matrix = counting({20, 20});
  square_matrix -= transpose(square_matrix, 0, 1);
  CHECK(same(square_matrix(0, 1), -19.0));
  CHECK(same(square_matrix(1, 0), 19.0));
}

TEST_CASE("assignment takes the other's shape and dtype") {
  Tensor x = zeros({2});
  x = tensor({{1, 2, 3}});
  CHECK(same(x, tensor({{1, 2, 3}})));
  const Tensor& itself = x;
  x = itself;
  x = x[0];
  CHECK(same(x, tensor({1, 2, 3})));
}

TEST_CASE("an undefined tensor is refused") {
  Tensor x;
  CHECK_FALSE(x.defined());
  CHECK_FAILS(ValueError, sin(x), "sin", "undefined");
  CHECK_FAILS(ValueError, ones({2}) + x, "undefined");
  CHECK_FAILS(ValueError, sum(x), "sum", "undefined");
  CHECK_FAILS(ValueError, x.shape(), "undefined");
  CHECK_FAILS(ValueError, x.item(), "undefined");
  CHECK_FAILS(ValueError, x.at(0) = 1.0, "undefined");
  CHECK_FAILS(ValueError, stack({ones({2}), x}), "undefined");
}

TEST_CASE("a tensor reports its extents") {
  const Tensor x = zeros({2, 3, 4}, float32);
  CHECK(x.dim() == 3);
  CHECK(x.size(0) == 2);
  CHECK(x.size(-1) == 4);
  CHECK(x.numel() == 24);
  CHECK(x.device() == Device::cpu());
  CHECK_FAILS(IndexError, x.size(3), "3");
  CHECK_FAILS(IndexError, x.size(-4), "-4");

  const Tensor deep = counting({1, 2, 1, 2, 1, 2, 1, 2, 1});
  CHECK(same(sum(deep + deep, {1, 3, 5, 7}), full({1, 1, 1, 1, 1}, 240.0)));
}

TEST_CASE("item reads the one element as any type that holds it") {
  CHECK(tensor({{2.5}}).item() == 2.5);
  CHECK(tensor(2.5).item<float>() == 2.5F);
  CHECK(tensor(-2.5).item<int>() == -2);
  CHECK(tensor(INT64_MAX).item<std::int64_t>() == INT64_MAX);
  CHECK(tensor(Complex(1, 2)).item<Complex>() == Complex(1, 2));
  CHECK(tensor(0.25).item<bool>());
  CHECK_FALSE(static_cast<bool>(tensor(0.0)));

  CHECK_FAILS(ShapeError, ones({2}).item(), "item", "[2]");
  CHECK_FAILS(ShapeError, ones({0}).item(), "[0]");
  CHECK_FAILS(ShapeError, static_cast<void>(static_cast<bool>(ones({2}))), "any()");
  CHECK_FAILS(DTypeError, tensor(Complex(1, 2)).item(), "complex");
  CHECK_FAILS(ValueError, tensor(300).item<std::int8_t>(), "fit");
  CHECK_FAILS(ValueError, tensor(-1).item<std::size_t>(), "fit");
}

TEST_CASE("to_vector reads in row-major order, whatever the strides") {
  const Tensor turned = transpose(counting({2, 3}), 0, 1);
  CHECK(turned.to_vector() == std::vector<double>{0, 3, 1, 4, 2, 5});
  CHECK(turned.to_vector<short>() == std::vector<short>{0, 3, 1, 4, 2, 5});
  CHECK(turned[0].to_vector<bool>() == std::vector<bool>{false, true});
  CHECK(zeros({0, 2}).to_vector().empty());
}

TEST_CASE("data needs the right dtype and a contiguous tensor") {
  const Tensor x = counting({20, 30}), turned = transpose(x, 0, 1), packed = contiguous(turned);
  CHECK(x.data()[31] == 31);
  CHECK(packed.data()[1] == 30);
  CHECK_FAILS(DTypeError, x.data<float>(), "float64", "float32");
  CHECK_FAILS(ValueError, turned.data(), "contiguous");
}

TEST_CASE("a tensor outlives the thread that made it") {
  Tensors made;
  std::thread([&] {
    for (int i = 0; i < 100; ++i) made.push_back(full({i % 2 == 0 ? 1 : 100}, i));
  }).join();
  CHECK(same(sum(cat(made)), 2450 + 100 * 2500));
  std::thread([&] { made.clear(); }).join();
}

TEST_CASE("threads write to their own copies of one tensor") {
  const Tensor shared = zeros({100});
  Tensors results(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (int i = 0; i < 4; ++i) {
      threads.emplace_back([&, i] {
        for (int round = 0; round < 500; ++round) {
          results[i] = shared;
          results[i].at(i) += round;
        }
      });
    }
  }
  CHECK(same(stack(results), 499.0 * eye(4, 100)));
  CHECK(same(shared, zeros({100})));
}

TEST_CASE("work on an absent device is a DeviceError") {
  CHECK(to_string(Device::cpu()) == "cpu");
  CHECK(to_string(Device::cuda(100)) == "cuda:100");
  CHECK(Device::cuda(0) != Device::cpu());
  CHECK_FAILS(DeviceError, Device::cuda(-1), "-1");
  CHECK_FAILS(DeviceError, zeros({2}, float64, Device::cuda(100)), "cuda:100");
  CHECK_FAILS(DeviceError, ones({2}).to(Device::cuda(100)), "cuda:100");
  CHECK(same(ones({2}).to(Device::cpu()), ones({2})));
}

}  // namespace
}  // namespace lamina::test
