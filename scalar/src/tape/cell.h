// The sums that a sweep keeps for one slot of a tape, one for each of its lanes.
//
// Note [unreached slots]. What an `if` discarded may have an infinite weight, and must have no
// effect. But a computed zero times infinity must be NaN; see Note [masks]. So a cell knows which
// of its lanes anything has reached.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

namespace lamina::detail {

inline constexpr std::size_t most_lanes = 8;

// A row for each lane, one after another, and for each value whether anything reaches it.
struct LaneRows {
  LaneRows from(std::size_t row) const {
    return {values + row * length, mask + row * length, count - row, length};
  }

  double* values;
  bool* mask;
  std::size_t count, length;
};

template <std::size_t lanes>
class Cell {
 public:
  Cell() = default;
  // That column of the first rows.
  Cell(const LaneRows& rows, std::size_t column) {
    for (std::size_t lane = 0; lane < std::min(lanes, rows.count); ++lane)
      if (const std::size_t at = lane * rows.length + column; rows.mask[at]) {
        pairs_[lane / 2][lane % 2] = rows.values[at];
        reached_ |= 1U << lane;
      }
  }
  void write(double weight, const LaneRows& rows, std::size_t column) const {
    for (std::size_t lane = 0; lane < std::min(lanes, rows.count); ++lane) {
      const std::size_t at = lane * rows.length + column;
      rows.mask[at] = is_reached(lane);
      rows.values[at] = is_reached(lane) ? weight * pairs_[lane / 2][lane % 2] : 0;
    }
  }

  bool is_reached() const { return reached_ != 0; }
  // Something must reach `part`.
  [[gnu::always_inline]] void add(double weight, const Cell& part) {
    reached_ |= part.reached_;
    if (std::isfinite(weight)) [[likely]] {
      for (std::size_t i = 0; i < lanes / 2; ++i) pairs_[i] += weight * part.pairs_[i];
      return;
    }
    for (std::size_t i = 0; i < lanes / 2; ++i) {
      const Pair product = weight * part.pairs_[i];
      pairs_[i] += Pair{part.is_reached(2 * i) ? product[0] : 0,
                        part.is_reached(2 * i + 1) ? product[1] : 0};
    }
  }

 private:
  using Pair [[gnu::vector_size(2 * sizeof(double))]] = double;

  bool is_reached(std::size_t lane) const { return (reached_ >> lane & 1U) != 0; }

  Pair pairs_[lanes / 2]{};
  std::uint64_t reached_ = 0;
};

// A single sum needs no flag. It is -0 until it is reached, and whatever is added to it is added to
// +0 first, which no sum then turns into -0.
template <>
class Cell<1> {
 public:
  Cell() = default;
  Cell(const LaneRows& rows, std::size_t column) {
    if (rows.mask[column]) sum_ = rows.values[column] + 0.0;
  }
  void write(double weight, const LaneRows& rows, std::size_t column) const {
    rows.mask[column] = is_reached();
    rows.values[column] = is_reached() ? weight * sum_ : 0;
  }

  bool is_reached() const { return std::bit_cast<std::int64_t>(sum_) != INT64_MIN; }
  void add(double weight, Cell part) { sum_ = (sum_ + 0.0) + weight * part.sum_; }

 private:
  double sum_ = -0.0;
};

template <std::size_t lanes>
void add_to(Cell<lanes>& total, double weight, const Cell<lanes>& part) {
  if (part.is_reached()) total.add(weight, part);
}

}  // namespace lamina::detail
