// Running totals and sorting: the kernels that turn each line into another.
#include <algorithm>
#include <functional>
#include <numeric>

#include "kernels/cpu/variations.h"

namespace lamina::test {
namespace {

using Line = std::vector<double>;

Tensor map_lines(const Tensor& x, int axis, const std::function<void(Line&)>& change) {
  const Tensor moved = movedim(x, axis, -1);
  Line values = moved.to_vector();
  for (auto start = values.begin(); start != values.end(); start += x.size(axis)) {
    Line line(start, start + x.size(axis));
    change(line);
    std::ranges::copy(line, start);
  }
  return movedim(tensor(values, moved.shape()), -1, axis);
}

Tensor naive_cumsum(const Tensor& x, int axis) {
  return map_lines(x, axis,
                   [](Line& line) { std::partial_sum(line.begin(), line.end(), line.begin()); });
}

Tensor naive_argsort(const Tensor& x, int axis, bool descending) {
  const auto below = [](double a, double b) { return std::isnan(b) ? !std::isnan(a) : a < b; };
  const auto sort_line = [&](Line& line) {
    std::vector<std::size_t> order(line.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
      return descending ? below(line[b], line[a]) : below(line[a], line[b]);
    });
    line.assign(order.begin(), order.end());
  };
  return map_lines(x, axis, sort_line).to(int64);
}

TEST_CASE("running totals follow any axis of any layout") {
  Sampler sampler(12);
  for (const Shape& shape : {Shape{2, 3, 4}, Shape{1, 40, 1}, Shape{3, 2, 1030}}) {
    const Tensor x = sampler.reals(shape, 0.9, 1.1);
    for (const int axis : {0, 1, 2}) {
      INFO(shape, " along ", axis);
      const Tensor sums = naive_cumsum(x, axis);
      const Tensor products = map_lines(x, axis, [](Line& line) {
        std::partial_sum(line.begin(), line.end(), line.begin(), std::multiplies());
      });
      for (const Tensor& stored : layouts_of(x)) {
        CHECK(same(cumsum(stored, axis), sums));
        CHECK(same(cumprod(stored, axis), products));
      }
      CHECK(same(cumsum(x.to(float32), axis), naive_cumsum(x.to(float32), axis).to(float32)));
      CHECK(same(cumsum(x > 1, axis), naive_cumsum(x > 1, axis).to(int64)));
    }
  }
  CHECK(same(cumprod(full({3}, Complex{0, 1}), 0),
             tensor({Complex{0, 1}, Complex{-1, 0}, Complex{0, -1}})));
  CHECK(same(cumsum(zeros({2, 0}), 1), zeros({2, 0})));
}

TEST_CASE("sorting is stable, with NaN above every number") {
  Sampler sampler(13);
  const Tensor special = tensor({nan, -nan, inf, -inf, 0.0, -0.0, 1e-310, -1e-310, 1.0, -1.0});
  for (const std::int64_t length : {1, 2, 20, 127, 128, 700}) {
    const Tensor reals = where(sampler.booleans({length}), sampler.reals({length}, -1e3, 1e3),
                               special[sampler.integers({length}, 0, special.size(0))]);
    for (const DType dtype : {boolean, int32, int64, float16, float32, float64}) {
      INFO(length, " of ", dtype);
      const Tensor x = reals.to(dtype);
      for (const bool descending : {false, true})
        CHECK(same(argsort(x, 0, descending), naive_argsort(x, 0, descending)));
    }
  }
}

TEST_CASE("sorting follows any axis of any layout") {
  const Tensor x = Sampler(14).integers({3, 130, 4}, -20, 20);
  for (const int axis : {0, 1, 2}) {
    const Tensor expected = naive_argsort(x, axis, false);
    for (const Tensor& stored : layouts_of(x)) CHECK(same(argsort(stored, axis), expected));
  }
  CHECK(same(argsort(zeros({2, 0})), zeros({2, 0}, int64)));
}

TEST_CASE("threads share out the lines") {
  const Tensor x = Sampler(15).reals({333, 301}), corner = x(slice(0, 70), slice(0, 50));
  for (const int axis : {0, 1}) {
    CHECK(same(at_any_thread_count([&] { return cumsum(x, axis); }), naive_cumsum(x, axis)));
    CHECK(same(at_any_thread_count([&] { return argsort(corner, axis); }),
               naive_argsort(corner, axis, false)));
  }
}

}  // namespace
}  // namespace lamina::test
