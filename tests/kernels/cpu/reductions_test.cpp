// Reductions and the positions of extremes.
#include <cstdlib>
#include <memory>

#include "kernels/cpu/variations.h"

namespace lamina::test {
namespace {

using AxisList = std::vector<int>;

Shape with_axes_reduced(Shape shape, const AxisList& axes) {
  for (const int axis : axes) shape[axis] = 1;
  return shape;
}

Tensor naive_reduction(const Tensor& x, const AxisList& axes, double start,
                       double (*combine)(double, double)) {
  const Shape shape = with_axes_reduced(x.shape(), axes);
  const std::vector<double> values = x.to_vector();
  std::vector<double> totals(shape.numel().value(), start);
  const double* next = values.data();
  for_each_position(x.shape(), [&](const Position& at) {
    double& total = totals[flat_index(at, shape)];
    total = combine(total, *next++);
  });
  return tensor(totals, shape);
}

Tensor naive_sum(const Tensor& x, const AxisList& axes) {
  return naive_reduction(x, axes, 0, [](double a, double b) { return a + b; });
}
Tensor naive_max(const Tensor& x, const AxisList& axes) {
  return naive_reduction(x, axes, -inf, [](double a, double b) { return a > b ? a : b; });
}

Tensor naive_argmax(const Tensor& x, int axis) {
  const Shape shape = with_axes_reduced(x.shape(), {axis});
  const std::vector<double> values = x.to_vector();
  std::vector<double> best(shape.numel().value(), -inf);
  std::vector<std::int64_t> positions(best.size(), 0);
  const double* next = values.data();
  for_each_position(x.shape(), [&](const Position& at) {
    const std::size_t line = flat_index(at, shape);
    const double value = *next++;
    if (std::isnan(best[line]) || value <= best[line]) return;
    best[line] = value;
    positions[line] = at[axis];
  });
  return tensor(positions, shape);
}

TEST_CASE("reductions take every element of a line once") {
  Sampler sampler(9);
  for (const std::int64_t length : awkward_lengths) {
    const Tensor x = sampler.integers({2, length}, -1000, 1000);
    const Tensor signs = sampler.integers({2, length}, 0, 2) * 2 - 1;
    const Tensor sums = naive_sum(x, {1}), largest = naive_max(x, {1}),
                 position = naive_argmax(x, 1);
    const Tensor products =
        naive_reduction(signs, {1}, 1, [](double a, double b) { return a * b; });
    for (const DType dtype : {int32, int64, float32, float64}) {
      INFO(length, " of ", dtype);
      CHECK(same(sum(x, 1, true, dtype), sums.to(dtype)));
      CHECK(same(prod(signs, 1, true, dtype), products.to(dtype)));
      CHECK(same(amax(x.to(dtype), 1, true), largest.to(dtype)));
      CHECK(same(amin(-x.to(dtype), 1, true), -largest.to(dtype)));
      CHECK(same(argmax(x.to(dtype), 1, true), position));
      CHECK(same(argmin(-x.to(dtype), 1, true), position));
    }
    CHECK(same(sum(x * Complex{1, 2}, 1, true), sums * Complex{1, 2}));
    CHECK(same(prod(signs, 1, true, complex64), products.to(complex64)));
  }
}

TEST_CASE("any set of axes is reduced from any layout") {
  Sampler sampler(10);
  for (const Shape& shape :
       {Shape{2, 3, 4}, Shape{5, 1, 37}, Shape{131, 5, 3}, Shape{3, 270, 9}, Shape{9, 2, 1030}}) {
    const Tensor x = sampler.integers(shape, -50, 50).to(float64);
    const Tensors layouts = layouts_of(x);
    for (const AxisList& axes :
         std::vector<AxisList>{{0}, {1}, {2}, {0, 1}, {0, 2}, {1, 2}, {0, 1, 2}}) {
      INFO(shape, " to ", with_axes_reduced(shape, axes));
      const Tensor sums = naive_sum(x, axes), largest = naive_max(x, axes),
                   position = naive_argmax(x, axes[0]);
      for (const Tensor& stored : layouts) {
        CHECK(same(sum(stored, axes, true), sums));
        CHECK(same(amax(stored, axes, true), largest));
        CHECK(same(argmax(stored, axes[0], true), position));
      }
      CHECK(same(sum(x, axes, true, complex128), sums.to(complex128)));
    }
  }
}

TEST_CASE("broadcast and overlapping views are reduced as their copies would be") {
  const Tensor x = counting({300});
  for (const Tensor& view :
       {expand(x, {200, 300}), expand(unsqueeze(x, 1), {300, 5}), unfold(x, 0, 20, 3)})
    for (const AxisList& axes : std::vector<AxisList>{{0}, {1}, {0, 1}})
      CHECK(same(sum(view, axes, true), naive_sum(view, axes)));
}

TEST_CASE("an empty reduction gives its identity") {
  const Tensor x = zeros({3, 0});
  CHECK(same(sum(x, 1), zeros({3})));
  CHECK(same(sum(x, 0), zeros({0})));
  CHECK(same(prod(x), tensor(1.0)));
  CHECK(same(any(x, 1), zeros({3}, boolean)));
  CHECK(same(all(x, 1), ones({3}, boolean)));
  CHECK(same(argmax(x, 0), zeros({0}, int64)));
}

TEST_CASE("one element decides any, all and NaN, wherever it is") {
  for (const std::int64_t length : {3, 17, 70, 300, 1100}) {
    // Row i is marked at i and at its end.
    const Tensor columns = arange(length),
                 rows = unsqueeze(columns[slice(0, none, 1 + length / 100)], 1);
    const Tensor marked = rows == columns, first = squeeze(rows, 1);
    const Tensor yes = ones_like(first, boolean);
    for (const Tensor& marks : {marked, transpose(contiguous(transpose(marked, 0, 1)), 0, 1)}) {
      INFO(length);
      CHECK(same(any(marks, 1), yes));
      CHECK(same(all(!marks, 1), !yes));
      CHECK(same(sum(marks, 1, false, boolean), yes));
      CHECK(same(argmax(marks, 1), first));
    }
    for (const DType dtype : {float32, float64}) {
      for (const Tensor& x :
           layouts_of(where(marked || columns == length - 1, nan, columns.to(dtype)))) {
        CHECK(same(isnan(amax(x, 1)) && isnan(amin(x, 1)), yes));
        CHECK(same(argmax(x, 1), first));
        CHECK(same(argmin(x, 1), first));
      }
    }
  }
}

TEST_CASE("the first of equal extremes is the one found") {
  for (const double value : {-inf, 0.0, inf}) {
    const Tensor x = full({5, 1500}, value);
    for (const int axis : {0, 1}) {
      CHECK(same(argmax(x, axis), zeros({x.size(1 - axis)}, int64)));
      CHECK(same(argmin(x, axis), zeros({x.size(1 - axis)}, int64)));
    }
  }
}

TEST_CASE("positions beyond 2^31 are reached") {
  // Pages from calloc take no memory until they are written.
  const std::int64_t position = (std::int64_t{1} << 31) + 5, count = position + 100;
  const std::unique_ptr<bool, void (*)(void*)> memory(static_cast<bool*>(std::calloc(count, 1)),
                                                      std::free);
  REQUIRE(memory != nullptr);
  memory.get()[position] = true;
  const Tensor marks = borrow(memory.get(), {count});
  CHECK(argmax(marks).item<std::int64_t>() == position);
  CHECK(any(marks).item<bool>());
  CHECK(same(marks[tensor({position, position - 1})], tensor({true, false})));
}

TEST_CASE("reductions have the same bits at any thread count") {
  Sampler sampler(11);
  for (const Shape& shape : {Shape{1, 120001}, Shape{40001, 3}, Shape{301, 401}, Shape{5, 24001}}) {
    const Tensor x = sampler.reals(shape);
    for (const AxisList& axes : std::vector<AxisList>{{0}, {1}, {0, 1}}) {
      INFO(shape, " to ", with_axes_reduced(shape, axes));
      CHECK(
          near(at_any_thread_count([&] { return sum(x, axes, true); }), naive_sum(x, axes), 1e-10));
    }
    for (const int axis : {0, 1})
      CHECK(
          same(at_any_thread_count([&] { return argmax(x, axis, true); }), naive_argmax(x, axis)));
  }
}

TEST_CASE("float32 sums keep their accuracy along any axis") {
  const std::int64_t count = 20'000'000;  // beyond 2^24, where adding 1 has no effect
  const Tensor units = ones({count}, float32);
  CHECK(sum(units).item() == count);
  CHECK(dot(units, units).item() == count);
  CHECK(same(sum(expand(unsqueeze(units, 1), {count, 2}), 0), full({2}, count, float32)));
  CHECK(same(sum(expand(ones({4}, float32), {count, 4}), 0), full({4}, count, float32)));
  CHECK(cumsum(units, 0)[-1].item() == count);

  const Tensor tenths = full({500'000, 8}, 0.1, float32);
  CHECK(relatively_near(sum(tenths), tensor(4e5, float32), 1e-6));
  CHECK(relatively_near(sum(tenths, 0), full({8}, 5e4, float32), 1e-6));
}

}  // namespace
}  // namespace lamina::test
