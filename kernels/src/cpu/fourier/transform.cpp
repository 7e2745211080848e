// Fourier transforms of any length, from an inner loop for short lines (lines.h).
//
// A long line of n = a b terms is a matrix: transform its b columns, turn each term by a root of
// unity, and transform the a rows. Each half then has many short lines, which fit the cache and
// fill the vectors. A length with a large prime factor becomes a convolution of a smooth length,
// by Bluestein's identity 2jk = j² + k² - (k - j)².
#include <cmath>
#include <complex>
#include <list>
#include <memory>
#include <mutex>
#include <numbers>
#include <vector>

#include "cpu/fourier/lines.h"
#include "cpu/kernels.h"
#include "cpu/layout.h"
#include "cpu/runtime/buffers.h"
#include "cpu/runtime/threads.h"
#include "math/fft_scale.h"
#include "support/locks.h"

namespace lamina::detail::cpu {
namespace {

// Longer lines are split: early if their terms are adjacent, and late if the lines themselves are.
constexpr std::int64_t longest_whole_row = 256, longest_whole_column = 65536;
constexpr std::size_t most_plans = 16;

// std::complex's product checks for NaN, which keeps loops from being vectorised.
template <class T>
std::complex<T> times(std::complex<T> a, std::complex<T> b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

// exp(-2πi k / n). Whole quarter turns are taken out first, so that they are exact.
std::complex<double> root_of_unity(std::int64_t k, std::int64_t n) {
  const std::int64_t quarters = (8 * k + n) / (2 * n);
  const double angle =
      std::numbers::pi / 2 * (static_cast<double>(4 * k - quarters * n) / static_cast<double>(n));
  std::complex<double> root(std::cos(angle), -std::sin(angle));
  for (int turn = 0; turn < quarters % 4; ++turn) root = {root.imag(), -root.real()};
  return root;
}

// Any root of unity, as a product of two from tables of about sqrt(n).
class RootTable {
 public:
  explicit RootTable(std::int64_t n) : bits_(std::bit_width(static_cast<std::uint64_t>(n)) / 2) {
    for (std::int64_t k = 0; k < std::int64_t{1} << bits_; ++k)
      fine_.push_back(root_of_unity(k, n));
    for (std::int64_t k = 0; k < n; k += std::ssize(fine_)) coarse_.push_back(root_of_unity(k, n));
  }
  std::complex<double> operator[](std::int64_t k) const {
    return times(coarse_[k >> bits_], fine_[k & (std::ssize(fine_) - 1)]);
  }

 private:
  int bits_;
  std::vector<std::complex<double>> fine_, coarse_;
};

// Nothing if a prime factor is too large for a butterfly.
std::optional<std::vector<int>> radices_of(std::int64_t n) {
  std::vector<int> radices;
  for (; n % 4 == 0; n /= 4) radices.push_back(4);
  for (int radix = 2; radix <= largest_radix && n > 1; ++radix)
    for (; n % radix == 0; n /= radix) radices.push_back(radix);
  return n == 1 ? std::optional(radices) : std::nullopt;
}

// The first length from n on whose factors are 2, 3 and 5.
std::int64_t smooth_length(std::int64_t n) {
  std::int64_t best = INT64_MAX;
  for (std::int64_t fives = 1; fives < 2 * n; fives *= 5) {
    for (std::int64_t odd = fives; odd < 2 * n; odd *= 3) {
      std::int64_t length = odd;
      while (length < n) length *= 2;
      best = std::min(best, length);
    }
  }
  return best;
}

// Threads share out short lines, and work together on each long one.
std::int64_t grain_of_lines(std::int64_t count, std::int64_t length) {
  return length > work_per_thread ? count : grain_for(4 * length);
}

// The strides are the target's, then the source's.
template <class T>
struct Lines {
  std::complex<T>* target;
  const std::complex<T>* source;
  Layout<2> starts;
  std::int64_t target_stride, source_stride;
  bool inverse;
  double scale;
};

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
    const std::int64_t numbers = 2 * length() * loop.lanes;
    parallel_for(count, grain_for(2 * numbers), [&](std::int64_t begin, std::int64_t end) {
      // Never so small that it is on the stack, where it would not be aligned for vectors.
      const Scratch scratch((numbers + length()) * sizeof(std::complex<T>) + sizeof(Scratch));
      FourierLines job{};
      job.length = length();
      job.radices = radices_.data();
      job.roots = roots_.data();
      job.source = lines.source;
      job.target = lines.target;
      job.swaps_parts = lines.inverse;
      job.scale = lines.scale;
      job.workspace = scratch.data();
      for (std::int64_t task = begin; task < end; ++task) {
        describe(task, job, scratch.data<std::complex<T>>() + numbers);
        loop.run(job);
      }
    });
  }

  void run(const Lines<T>& lines) const {
    const std::int64_t lanes = fourier_loop<T>().lanes, count = lines.starts.count();
    run(lines, divide_up(count, lanes), [&](std::int64_t task, FourierLines& job, void*) {
      job.count = static_cast<int>(std::min(lanes, count - task * lanes));
      job.to.stride = lines.target_stride;
      job.from.stride = lines.source_stride;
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
std::shared_ptr<const Plan<T>> plan_for(std::int64_t length, bool is_column);

template <class T>
class WholePlan final : public Plan<T> {
 public:
  explicit WholePlan(std::int64_t length) : whole_(length) {}
  void run(const Lines<T>& lines) const override { whole_.run(lines); }

 private:
  ShortPlan<T> whole_;
};

// The first half writes each column's transform as a row of the target, so the second is in place.
template <class T>
class SplitPlan final : public Plan<T> {
 public:
  explicit SplitPlan(std::int64_t length)
      : first_(divisor_near_root(length)), second_(length / first_.length()), roots_(length) {
    const int lanes = fourier_loop<T>().lanes;
    lane_turns_.resize(2 * first_.length() * lanes);
    for (std::int64_t k = 0; k < first_.length(); ++k) {
      for (int lane = 0; lane < lanes; ++lane) {
        const std::complex<T> turn(root_of_unity(k * lane % length, length));
        lane_turns_[2 * k * lanes + lane] = turn.real();
        lane_turns_[(2 * k + 1) * lanes + lane] = turn.imag();
      }
    }
  }

  // A line at a time, so that the second half finds it in the cache.
  void run(const Lines<T>& lines) const override {
    const std::int64_t length = first_.length() * second_.length();
    const auto run_each = [&](std::int64_t begin, std::int64_t end) {
      Cursor<2> line(lines.starts, lines.starts.rank(), begin);
      for (std::int64_t i = begin; i < end; ++i, line.advance())
        run_one({lines.target + line.offsets()[0],
                 lines.source + line.offsets()[1],
                 {},
                 lines.target_stride,
                 lines.source_stride,
                 lines.inverse,
                 lines.scale});
    };
    parallel_for(lines.starts.count(), grain_of_lines(lines.starts.count(), length), run_each);
  }

 private:
  static std::int64_t divisor_near_root(std::int64_t length) {
    auto divisor = static_cast<std::int64_t>(std::sqrt(static_cast<double>(length)));
    while (length % divisor != 0) --divisor;
    return divisor;
  }

  void run_one(Lines<T> line) const {
    const std::int64_t lanes = fourier_loop<T>().lanes, height = first_.length(),
                       width = second_.length();
    const auto describe = [&](std::int64_t task, FourierLines& job, std::complex<T>* turns) {
      const std::int64_t column = task * lanes;
      job.count = static_cast<int>(std::min(lanes, width - column));
      job.to.stride = line.target_stride;
      job.from.stride = width * line.source_stride;
      for (int lane = 0; lane < job.count; ++lane) {
        job.to.starts[lane] = (column + lane) * height * line.target_stride;
        job.from.starts[lane] = (column + lane) * line.source_stride;
      }
      for (std::int64_t k = 0; k < height; ++k) turns[k] = std::complex<T>(roots_[k * column]);
      job.common_turns = turns;
      job.lane_turns = lane_turns_.data();
      job.scale = 1;
    };
    first_.run(line, divide_up(width, lanes), describe);

    line.source = line.target;
    line.starts.push({height, {line.target_stride, line.target_stride}});
    line.source_stride = line.target_stride *= height;
    second_.run(line);
  }

  ShortPlan<T> first_, second_;
  RootTable roots_;
  std::vector<T> lane_turns_;
};

template <class T>
class ConvolutionPlan final : public Plan<T> {
 public:
  explicit ConvolutionPlan(std::int64_t length)
      : filter_(smooth_length(2 * length - 1)), smooth_(plan_for<T>(std::ssize(filter_), false)) {
    const RootTable roots(2 * length);
    std::vector<std::complex<T>> kernel(filter_.size());
    chirp_.reserve(length);
    for (std::int64_t k = 0, square = 0; k < length;
         square = (square + 2 * k++ + 1) % (2 * length)) {
      chirp_.emplace_back(roots[square]);
      kernel[k] = kernel[k == 0 ? 0 : kernel.size() - k] = std::conj(chirp_.back());
    }
    smooth_->run({filter_.data(), kernel.data(), {}, 1, 1, false, 1.0 / std::ssize(filter_)});
  }

  void run(const Lines<T>& lines) const override {
    const std::int64_t padded = std::ssize(filter_);
    // Short lines go together, to fill the vectors.
    const std::int64_t group = padded <= longest_whole_row ? fourier_loop<T>().lanes : 1;
    const std::int64_t count = lines.starts.count();
    parallel_for(divide_up(count, group), grain_of_lines(count, padded * group),
                 [&](std::int64_t begin, std::int64_t end) {
                   const Scratch scratch(2 * group * padded * sizeof(std::complex<T>));
                   for (std::int64_t first = begin * group; first < end * group; first += group)
                     run_group(lines, first, std::min(group, count - first),
                               scratch.data<std::complex<T>>());
                 });
  }

 private:
  void run_group(const Lines<T>& lines, std::int64_t first, std::int64_t count,
                 std::complex<T>* signals) const {
    const std::int64_t length = std::ssize(chirp_), padded = std::ssize(filter_);
    std::complex<T>* spectra = signals + count * padded;
    const auto oriented = [&](std::complex<T> z) { return lines.inverse ? std::conj(z) : z; };
    Layout<2> packed;
    packed.push({count, {padded, padded}});

    Cursor<2> from(lines.starts, lines.starts.rank(), first), to = from;
    for (std::complex<T>* signal = signals; signal != spectra; signal += padded, from.advance()) {
      const std::complex<T>* source = lines.source + from.offsets()[1];
      for (std::int64_t k = 0; k < length; ++k)
        signal[k] = times(oriented(source[k * lines.source_stride]), chirp_[k]);
      std::fill(signal + length, signal + padded, T(0));
    }
    smooth_->run({spectra, signals, packed, 1, 1, false, 1});
    for (std::int64_t start = 0; start < count * padded; start += padded)
      for (std::int64_t k = 0; k < padded; ++k)
        spectra[start + k] = times(spectra[start + k], filter_[k]);
    smooth_->run({signals, spectra, packed, 1, 1, true, lines.scale});
    for (const std::complex<T>* signal = signals; signal != spectra;
         signal += padded, to.advance()) {
      std::complex<T>* target = lines.target + to.offsets()[0];
      for (std::int64_t k = 0; k < length; ++k)
        target[k * lines.target_stride] = oriented(times(signal[k], chirp_[k]));
    }
  }

  std::vector<std::complex<T>> chirp_, filter_;
  std::shared_ptr<const Plan<T>> smooth_;
};

// The plans that were used last are kept. They are made outside the lock, as one may need another.
template <class T>
std::shared_ptr<const Plan<T>> plan_for(std::int64_t length, bool is_column) {
  using Key = std::pair<std::int64_t, bool>;
  using Kept = std::pair<Key, std::shared_ptr<const Plan<T>>>;
  static auto& mutex = *new std::mutex;
  static auto& kept = *new std::list<Kept>;
  const bool is_whole = length <= (is_column ? longest_whole_column : longest_whole_row);
  const Key key{length, is_whole};
  {
    const BriefLock lock(mutex);
    if (const auto found = std::ranges::find(kept, key, &Kept::first); found != kept.end()) {
      kept.splice(kept.begin(), kept, found);
      return found->second;
    }
  }
  std::shared_ptr<const Plan<T>> plan;
  if (!radices_of(length)) plan = std::make_shared<ConvolutionPlan<T>>(length);
  else if (is_whole) plan = std::make_shared<WholePlan<T>>(length);
  else plan = std::make_shared<SplitPlan<T>>(length);
  const BriefLock lock(mutex);
  kept.emplace_front(key, plan);
  if (kept.size() > most_plans) kept.pop_back();
  return plan;
}

template <class T>
void transform_lines(const Call& call, const PlainNode& result) {
  const PlainNode& input = plain(call.input(0));
  const int axis = call.axis();
  const std::int64_t length = extent_of(result, axis);
  plan_for<T>(length, result.strides[axis] >= 4)
      ->run({reinterpret_cast<std::complex<T>*>(result.data), input.elements<std::complex<T>>(),
             line_starts(axis, result, input), result.strides[axis], input.strides[axis],
             call.attributes[1].value() != 0, fft_scale(call, length)});
}

}  // namespace

void fourier_transform(const Call& call, const PlainNode& result) {
  if (count_of(result) == 0) return;
  if (result.dtype == complex64) transform_lines<float>(call, result);
  else transform_lines<double>(call, result);
}

}  // namespace lamina::detail::cpu
