// How a derivative's cost grows with the length of a program. Work that is quadratic copies a
// whole tensor at each step, so it shows in the bytes allocated.
#include "support/derivatives.h"

#include "allocations/counting.h"

namespace lamina::test {
namespace {

// Whether ten times the steps take about ten times the memory. Arrays that double their capacity
// may take twice that, where quadratic work would take a hundred times.
Verdict grows_linearly(const std::function<void(int)>& run) {
  const MemoryUse small = cold_memory_use([&] { run(1000); });
  const MemoryUse large = cold_memory_use([&] { run(10'000); });
  if (large.total_bytes <= 20 * small.total_bytes && large.peak_bytes <= 20 * small.peak_bytes)
    return {};
  return {"total bytes grew from " + std::to_string(small.total_bytes) + " to " +
          std::to_string(large.total_bytes) + ", and the peak from " +
          std::to_string(small.peak_bytes) + " to " + std::to_string(large.peak_bytes)};
}

Tensor sum_of_rows(const Tensor& x) {
  Tensor total = tensor(0.0);
  for (int i = 0; i < x.size(0); ++i) total += sum(x[i]);
  return total;
}

Tensor sum_of_chosen_rows(const Tensor& x) {
  Tensor total = tensor(0.0);
  for (int i = 0; i < x.size(0); ++i) total += sum(where(x[i] > 0, x[i], 0.0));
  return total;
}

Tensor last_running_sum(Tensor x) {
  for (int i = 1; i < x.size(0); ++i) x.at(i) = x[i - 1] + x[i];
  return sum(x[-1]);
}

Tensor last_chosen_running_sum(Tensor x) {
  for (int i = 1; i < x.size(0); ++i) x.at(i) += where(x[i - 1] > 0, x[i - 1], 0.0);
  return sum(x[-1]);
}

TEST_CASE("reads and writes in a loop cost linear memory, in both modes") {
  const std::map<std::string, Function> loops = {{"reads", sum_of_rows},
                                                 {"reads under where", sum_of_chosen_rows},
                                                 {"writes", last_running_sum},
                                                 {"writes under where", last_chosen_running_sum}};
  for (const auto& loop : loops) {
    for (const int width : {1, 20}) {
      INFO(loop.first, " of rows of ", width);
      CHECK(grows_linearly([&](int n) {
        CHECK(same(gradient_of(loop.second)(ones({n, width})), ones({n, width})));
      }));
      CHECK(grows_linearly([&](int n) {
        CHECK(same(slope_of(loop.second)(ones({n, width})), 1.0 * n * width));
      }));
    }
  }
}

TEST_CASE("the tape keeps no tensor that no rule reads") {
  constexpr int length = 100'000, bytes = 8 * length;
  const Function f = [](Tensor x) {
    for (int i = 0; i < 50; ++i) x = flip(-(x * 1.0 + 1.0), 0);
    return sum(x);
  };
  const Tensor at = ones({length});
  Tensor gradient;
  CHECK(cold_memory_use([&] { gradient = gradient_of(f)(at); }).peak_bytes < 5 * bytes);
  CHECK(same(gradient, at));
}

TEST_CASE("results do not keep the tape alive") {
  constexpr int length = 100'000, bytes = 8 * length;
  Tensor escaped;
  const Function f = [&](Tensor x) {
    for (int i = 0; i < 50; ++i) x = sin(x);
    return escaped = sum(x);
  };
  const Tensor at = zeros({length});
  Tensor gradient;
  CHECK(cold_memory_use([&] { gradient = gradient_of(f)(at); }).kept_bytes < 2 * bytes);
  CHECK(same(gradient, ones({length})));
}

}  // namespace
}  // namespace lamina::test
