// Prepares the inner loop's tasks, and shares them out among threads.
#pragma once

#include <cmath>
#include <numbers>
#include <optional>
#include <vector>

#include "cpu/fourier/plans.h"
#include "cpu/runtime/buffers.h"

namespace lamina::detail::cpu {

// exp(-2πi k / n). Whole quarter turns are taken out first, so that they are exact.
inline std::complex<double> root_of_unity(std::int64_t k, std::int64_t n) {
  const std::int64_t quarters = (8 * k + n) / (2 * n);
  const double angle =
      std::numbers::pi / 2 * (static_cast<double>(4 * k - quarters * n) / static_cast<double>(n));
  std::complex<double> root(std::cos(angle), -std::sin(angle));
  for (int turn = 0; turn < quarters % 4; ++turn) root = {root.imag(), -root.real()};
  return root;
}

// Nothing if a prime factor is too large for a butterfly.
inline std::optional<std::vector<int>> radices_of(std::int64_t n) {
  std::vector<int> radices;
  for (; n % 4 == 0; n /= 4) radices.push_back(4);
  for (int radix = 2; radix <= largest_radix && n > 1; ++radix)
    for (; n % radix == 0; n /= radix) radices.push_back(radix);
  return n == 1 ? std::optional(radices) : std::nullopt;
}

template <class T>
const FourierLoop& fourier_loop() {
  return loops_for(std::is_same_v<T, float> ? float32 : float64).fourier;
}

// A length that the inner loop takes whole.
template <class T>
class ShortPlan {
 public:
  explicit ShortPlan(std::int64_t length)
      : radices_(radices_of(length).value_or(std::vector<int>())) {
    for (std::int64_t k = 0; k < length; ++k) roots_.emplace_back(root_of_unity(k, length));
  }

  std::int64_t length() const { return std::ssize(roots_); }

  // Runs `count` tasks on threads. `describe` says where the lines of each are, and may write
  // length() numbers of its own at the address that it is given.
  void run(const Lines<T>& lines, std::int64_t count, const auto& describe) const {
    const FourierLoop& loop = fourier_loop<T>();
    const std::int64_t numbers = (2 * length() + 1) * loop.lanes;
    parallel_for(count, grain_for(2 * numbers), [&](std::int64_t begin, std::int64_t end) {
      // For a signal of a thousand terms, malloc would take a twentieth of the time.
      alignas(cache_line) std::byte on_stack[10 << 10];
      const std::size_t bytes = (numbers + length()) * sizeof(std::complex<T>);
      const Scratch on_heap(bytes > sizeof on_stack ? bytes : 0);
      auto* workspace =
          reinterpret_cast<std::complex<T>*>(bytes > sizeof on_stack ? on_heap.data() : on_stack);
      FourierLines job{};
      job.length = length();
      job.radices = radices_.data();
      job.roots = roots_.data();
      job.source = lines.source;
      job.target = lines.target;
      job.inverse = lines.inverse;
      job.scale = lines.scale;
      job.workspace = workspace;
      for (std::int64_t task = begin; task < end; ++task) {
        describe(task, job, workspace + numbers);
        loop.run(job);
      }
    });
  }

  void run(const Lines<T>& lines, const Untangling& untangling = {}) const {
    const std::int64_t lanes = fourier_loop<T>().lanes, count = lines.starts.count();
    run(lines, divide_up(count, lanes), [&](std::int64_t task, FourierLines& job, void*) {
      job.count = static_cast<int>(std::min(lanes, count - task * lanes));
      job.to.spacing = lines.to;
      job.from.spacing = lines.from;
      job.untangling = untangling;
      Cursor<2> line(lines.starts, lines.starts.rank(), task * lanes);
      for (int lane = 0; lane < job.count; ++lane, line.advance()) {
        job.to.starts[lane] = line.offsets()[0];
        job.from.starts[lane] = line.offsets()[1];
      }
    });
  }

 private:
  std::vector<int> radices_;
  std::vector<std::complex<T>> roots_;
};

}  // namespace lamina::detail::cpu
