// A plan holds the tables that transform lines of one length.
#pragma once

#include <complex>
#include <list>
#include <memory>
#include <mutex>

#include "cpu/fourier/lines.h"
#include "cpu/kernels.h"
#include "cpu/layout.h"
#include "cpu/runtime/threads.h"
#include "math/fft_scale.h"
#include "support/locks.h"

namespace lamina::detail::cpu {

// Longer lines are split: early if their terms are adjacent, and late if the lines themselves are.
inline constexpr std::int64_t longest_whole_row = 256, longest_whole_column = 65536;
// Taken whole, a lone line would use one lane.
inline constexpr std::int64_t longest_whole_lone_line = 127;

inline bool is_taken_whole(std::int64_t length, const PlainNode& result, int axis) {
  if (count_of(result) == extent_of(result, axis)) return length <= longest_whole_lone_line;
  return length <= (result.strides[axis] >= 4 ? longest_whole_column : longest_whole_row);
}

template <class T>
T* parts_of(std::complex<T>* numbers) {
  return reinterpret_cast<T*>(numbers);
}

// The starts count real numbers. Their strides are the target's, then the source's.
template <class T>
struct Lines {
  T* target;
  const T* source;
  Layout<2> starts;
  Spacing to, from;
  bool inverse;
  double scale;
  double inner_weight = 1;  // for real signals: see Untangling
};

// Those of a call of fft or real_fft. Two samples of a real signal of even length are one term.
template <class T>
Lines<T> lines_of(const Call& call, const PlainNode& result, std::int64_t length) {
  const PlainNode& input = plain(call.input(0));
  const auto parts = [](const PlainNode& node) { return is_complex(node.dtype) ? 2 : 1; };
  const auto spacing = [&](const PlainNode& node) {
    const std::int64_t stride = node.strides[call.axis()];
    if (is_complex(node.dtype)) return Spacing{2 * stride, 1};
    return length % 2 == 0 ? Spacing{2 * stride, stride} : Spacing{stride, 0};
  };
  Lines<T> lines{result.elements<T>(),   input.elements<T>(), {},
                 spacing(result),        spacing(input),      call.attributes[1].value() != 0,
                 fft_scale(call, length)};
  for (const auto& [extent, strides] : line_starts(call.axis(), result, input))
    lines.starts.push({extent, {strides[0] * parts(result), strides[1] * parts(input)}});
  return lines;
}

// Threads share out short lines, and work together on each long one.
constexpr std::int64_t grain_of_lines(std::int64_t count, std::int64_t length) {
  return length > work_per_thread ? count : grain_for(4 * length);
}

// Calls visit(line) with each line alone.
template <class T>
void for_each_line(const Lines<T>& lines, std::int64_t length, const auto& visit) {
  const std::int64_t count = lines.starts.count();
  if (count == 1) return visit(lines);
  parallel_for(count, grain_of_lines(count, length), [&](std::int64_t begin, std::int64_t end) {
    Cursor<2> start(lines.starts, lines.starts.rank(), begin);
    for (std::int64_t i = begin; i < end; ++i, start.advance())
      visit(Lines<T>{lines.target + start.offsets()[0],
                     lines.source + start.offsets()[1],
                     {},
                     lines.to,
                     lines.from,
                     lines.inverse,
                     lines.scale,
                     lines.inner_weight});
  });
}

template <class T>
class Plan {
 public:
  Plan() = default;
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  virtual ~Plan() = default;
  virtual void run(const Lines<T>& lines) const = 0;
};

template <class T>
using PlanPtr = std::shared_ptr<const Plan<T>>;

struct PlanKey {
  std::int64_t length;
  bool is_whole, is_real;

  bool operator==(const PlanKey&) const = default;
};

// The plans that were used last are kept. They are made outside the lock, as one may need another.
template <class T>
PlanPtr<T> kept_plan(const PlanKey& key, FunctionRef<PlanPtr<T>()> make) {
  constexpr std::size_t most_plans = 16;
  using Kept = std::pair<PlanKey, PlanPtr<T>>;
  static auto& mutex = *new std::mutex;
  static auto& kept = *new std::list<Kept>;
  {
    const BriefLock lock(mutex);
    if (const auto found = std::ranges::find(kept, key, &Kept::first); found != kept.end()) {
      kept.splice(kept.begin(), kept, found);
      return found->second;
    }
  }
  PlanPtr<T> plan = make();
  const BriefLock lock(mutex);
  kept.emplace_front(key, plan);
  if (kept.size() > most_plans) kept.pop_back();
  return plan;
}

// For complex lines.
template <class T>
PlanPtr<T> plan_for(std::int64_t length, bool is_whole);

}  // namespace lamina::detail::cpu
