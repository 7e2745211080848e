// Transforms of real signals, from complex ones. See Note [real signals].
#include "cpu/fourier/plans.h"
#include "cpu/fourier/short_plan.h"
#include "cpu/kernels.h"
#include "real_fft_by_complex.h"

namespace lamina::detail::cpu {
namespace {

template <class T>
std::vector<std::complex<T>> untangling_turns(std::int64_t half_length) {
  std::vector<std::complex<T>> turns(half_length / 2 + 1);
  for (std::int64_t k = 0; k < std::ssize(turns); ++k)
    turns[k] = std::complex<T>(root_of_unity(2 * k + half_length, 4 * half_length));
  return turns;
}

// The inner loop untangles each line while it is in a lane.
template <class T>
class ShortRealPlan final : public Plan<T> {
 public:
  explicit ShortRealPlan(std::int64_t half_length)
      : half_(half_length), turns_(untangling_turns<T>(half_length)) {}
  void run(const Lines<T>& lines) const override {
    half_.run(lines, {turns_.data(), lines.inner_weight});
  }

 private:
  ShortPlan<T> half_;
  std::vector<std::complex<T>> turns_;
};

template <class T>
class OddRealPlan final : public Plan<T> {
 public:
  explicit OddRealPlan(std::int64_t length) : whole_(length) {}
  void run(const Lines<T>& lines) const override {
    whole_.run(lines, {.turns = nullptr, .inner_weight = lines.inner_weight, .is_odd = true});
  }

 private:
  ShortPlan<T> whole_;
};

// Untangling is a pass of its own, a line at a time so that it finds the line in the cache.
template <class T>
class LongRealPlan final : public Plan<T> {
 public:
  explicit LongRealPlan(std::int64_t half_length)
      : half_length_(half_length),
        half_(plan_for<T>(half_length, false)),
        turns_(untangling_turns<T>(half_length)) {}

  void run(const Lines<T>& lines) const override {
    for_each_line(lines, half_length_, [&](const Lines<T>& line) {
      if (line.inverse) {
        const Scratch tangled(half_length_ * sizeof(std::complex<T>));
        untangle(line, line.source, line.from, tangled.data<T>(), {});
        half_->run({line.target, tangled.data<T>(), {}, line.to, {}, true, line.scale});
      } else {
        half_->run(line);
        untangle(line, line.target, line.to, line.target, line.to);
      }
    });
  }

 private:
  void untangle(const Lines<T>& line, const T* source, Spacing from, T* target, Spacing to) const {
    const TangledLine job{half_length_,
                          source,
                          target,
                          from.stride,
                          to.stride,
                          line.inverse,
                          {turns_.data(), line.inner_weight}};
    const auto loop = fourier_loop<T>().untangle;
    // Threads take whole vectors, since the pairs that are left over may round differently.
    constexpr std::int64_t unit = most_fourier_lanes;
    const std::int64_t pairs = half_length_ / 2;
    parallel_for(divide_up(pairs, unit), grain_for(4 * unit),
                 [&](std::int64_t begin, std::int64_t end) {
                   loop(job, begin * unit, std::min(end * unit, pairs));
                 });
  }

  std::int64_t half_length_;
  PlanPtr<T> half_;
  std::vector<std::complex<T>> turns_;
};

template <class T>
void transform_real_lines(const Call& call, const PlainNode& result, std::int64_t length,
                          bool is_whole) {
  const PlanPtr<T> plan = kept_plan<T>({length, is_whole, true}, [&]() -> PlanPtr<T> {
    if (length % 2 != 0) return std::make_shared<OddRealPlan<T>>(length);
    if (is_whole && radices_of(length)) return std::make_shared<ShortRealPlan<T>>(length / 2);
    return std::make_shared<LongRealPlan<T>>(length / 2);
  });
  Lines<T> lines = lines_of<T>(call, result, length);
  lines.inner_weight = call.attributes[4].value() != 0 ? 2 : 1;
  plan->run(lines);
}

}  // namespace

void real_fourier_transform(const Call& call, const PlainNode& result) {
  const std::int64_t length = call.attributes[3].value();
  if (count_of(result) == 0) return;
  const bool is_whole = is_taken_whole(length, result, call.axis());
  if (length % 2 != 0 && (!is_whole || (length > largest_radix && !radices_of(length))))
    return real_fft_by_complex(call, result);
  if (real_dtype(result.dtype) == float32)
    transform_real_lines<float>(call, result, length, is_whole);
  else transform_real_lines<double>(call, result, length, is_whole);
}

}  // namespace lamina::detail::cpu
