// What one core of this machine can do. It prints the seconds for each of: one lane of a vector
// multiply-add at the peak, one byte written to memory, and a dependent multiply-add, and 1 / sqrt.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>
#include <iostream>
#include <vector>

namespace {

#ifdef __AVX512F__
constexpr int lanes = 8;
#else
constexpr int lanes = 4;
#endif
using Vector [[gnu::vector_size(8 * lanes)]] = double;

constexpr int steps = 1'000'000, chains = 12;
volatile double factor = 0.5, sink;

double best_seconds(const auto& work) {
  double best = INFINITY;
  for (int run = 0; run < 15; ++run) {
    const auto start = std::chrono::steady_clock::now();
    work();
    best = std::min(
        best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

void independent_chains() {
  const double by = factor;
  Vector sums[chains];
  for (int i = 0; i < chains; ++i) sums[i] = Vector{} + i * by;
  for (int step = 0; step < steps; ++step) {
#pragma GCC unroll 12
    for (Vector& sum : sums) sum = sum * by + by;
  }
  for (const Vector& sum : sums)
    for (int lane = 0; lane < lanes; ++lane) sink = sum[lane];
}

double dependent_seconds(const auto& next) {
  return best_seconds([&] {
           const double by = factor;
           double x = by;
           for (int step = 0; step < steps; ++step) x = next(x, by);
           sink = x;
         }) /
         steps;
}

}  // namespace

int main() {
  std::vector<char> memory(std::size_t{80} << 20);
  const auto fill = [&] {
    std::memset(memory.data(), static_cast<int>(factor), memory.size());
    sink = memory[static_cast<std::size_t>(factor)];
  };
  std::cout << best_seconds(independent_chains) / (1.0 * steps * chains * lanes) << ' '
            << best_seconds(fill) / static_cast<double>(memory.size()) << ' '
            << dependent_seconds([](double x, double by) { return x * by + by; }) << ' '
            << dependent_seconds([](double x, double by) { return by / std::sqrt(x); }) << '\n';
}
