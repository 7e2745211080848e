// Fourier transforms of any length, from an inner loop for short lines (lines.h).
//
// A long line of n = a b terms is a matrix: transform its b columns, turn each term by a root of
// unity, and transform the a rows. Each half then has many short lines, which fit the cache and
// fill the vectors. A length with a large prime factor becomes a convolution of a smooth length,
// by Bluestein's identity 2jk = j² + k² - (k - j)².
#include "cpu/fourier/plans.h"
#include "cpu/fourier/short_plan.h"
#include "cpu/kernels.h"

namespace lamina::detail::cpu {
namespace {

// std::complex's product checks for NaN, which keeps loops from being vectorised.
template <class T>
std::complex<T> times(std::complex<T> a, std::complex<T> b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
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
    for_each_line(lines, first_.length() * second_.length(),
                  [&](const Lines<T>& line) { run_one(line); });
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
      job.to.spacing = line.to;
      job.from.spacing = {width * line.from.stride, line.from.gap};
      for (int lane = 0; lane < job.count; ++lane) {
        job.to.starts[lane] = (column + lane) * height * line.to.stride;
        job.from.starts[lane] = (column + lane) * line.from.stride;
      }
      for (std::int64_t k = 0; k < height; ++k) turns[k] = std::complex<T>(roots_[k * column]);
      job.common_turns = turns;
      job.lane_turns = lane_turns_.data();
      job.scale = 1;
    };
    first_.run(line, divide_up(width, lanes), describe);

    line.source = line.target;
    line.starts.push({height, {line.to.stride, line.to.stride}});
    line.to.stride *= height;
    line.from = line.to;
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
      : filter_(smooth_length(2 * length - 1)),
        smooth_(plan_for<T>(std::ssize(filter_), std::ssize(filter_) <= longest_whole_row)) {
    const RootTable roots(2 * length);
    std::vector<std::complex<T>> kernel(filter_.size());
    chirp_.reserve(length);
    for (std::int64_t k = 0, square = 0; k < length;
         square = (square + 2 * k++ + 1) % (2 * length)) {
      chirp_.emplace_back(roots[square]);
      kernel[k] = kernel[k == 0 ? 0 : kernel.size() - k] = std::conj(chirp_.back());
    }
    smooth_->run({parts_of(filter_.data()),
                  parts_of(kernel.data()),
                  {},
                  {},
                  {},
                  false,
                  1.0 / std::ssize(filter_)});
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
    packed.push({count, {2 * padded, 2 * padded}});

    Cursor<2> from(lines.starts, lines.starts.rank(), first), to = from;
    for (std::complex<T>* signal = signals; signal != spectra; signal += padded, from.advance()) {
      const T* source = lines.source + from.offsets()[1];
      for (std::int64_t k = 0; k < length; ++k) {
        const T* term = source + k * lines.from.stride;
        signal[k] = times(oriented({term[0], term[lines.from.gap]}), chirp_[k]);
      }
      std::fill(signal + length, signal + padded, T(0));
    }
    smooth_->run({parts_of(spectra), parts_of(signals), packed, {}, {}, false, 1});
    for (std::int64_t start = 0; start < count * padded; start += padded)
      for (std::int64_t k = 0; k < padded; ++k)
        spectra[start + k] = times(spectra[start + k], filter_[k]);
    smooth_->run({parts_of(signals), parts_of(spectra), packed, {}, {}, true, lines.scale});
    for (const std::complex<T>* signal = signals; signal != spectra;
         signal += padded, to.advance()) {
      T* target = lines.target + to.offsets()[0];
      for (std::int64_t k = 0; k < length; ++k) {
        const std::complex<T> z = oriented(times(signal[k], chirp_[k]));
        target[k * lines.to.stride] = z.real();
        target[k * lines.to.stride + lines.to.gap] = z.imag();
      }
    }
  }

  std::vector<std::complex<T>> chirp_, filter_;
  PlanPtr<T> smooth_;
};

template <class T>
void transform_lines(const Call& call, const PlainNode& result) {
  const std::int64_t length = extent_of(result, call.axis());
  plan_for<T>(length, is_taken_whole(length, result, call.axis()))
      ->run(lines_of<T>(call, result, length));
}

}  // namespace

template <class T>
PlanPtr<T> plan_for(std::int64_t length, bool is_whole) {
  return kept_plan<T>({length, is_whole, false}, [&]() -> PlanPtr<T> {
    if (!radices_of(length)) return std::make_shared<ConvolutionPlan<T>>(length);
    if (is_whole) return std::make_shared<WholePlan<T>>(length);
    return std::make_shared<SplitPlan<T>>(length);
  });
}
template PlanPtr<float> plan_for(std::int64_t, bool);
template PlanPtr<double> plan_for(std::int64_t, bool);

void fourier_transform(const Call& call, const PlainNode& result) {
  if (count_of(result) == 0) return;
  if (result.dtype == complex64) transform_lines<float>(call, result);
  else transform_lines<double>(call, result);
}

}  // namespace lamina::detail::cpu
