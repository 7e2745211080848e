#include "emit/grids.h"

#include <algorithm>
#include <set>

#include "emit/pieces.h"
#include "reroll/thresholds.h"

namespace lamina::detail::scalars {
namespace {

class GridSearch {
 public:
  GridSearch(const Columns& columns, PlaceSpan inputs, Index width)
      : columns_(columns), width_(width) {
    for (std::size_t first = 0; first < inputs.size(); first += width)
      lists_.push_back(inputs.subspan(first, width));
  }

  // The rows of an input win a tie, since they need no reshaping.
  Grid best() && {
    for (const PlaceSpan list : lists_)
      if (const Place middle = list[width_ / 2]; !middle.is_constant()) {
        Grid own = columns_.extents(middle.column);
        if (own.size() < 2) continue;
        own[0] = width_ / (product_of(own) / own[0]);
        if (product_of(own) == width_ && std::ranges::count(own, 1) == 0) weigh(own);
      }
    weigh({width_});
    if (least_cost_ > 2 * lists_.size()) divide({width_});
    return best_;
  }

 private:
  static constexpr std::size_t most_axes = 4, breaks_tried = 3, most_divisions = 4;
  static constexpr std::int64_t longest_unrolled = 16;

  std::size_t cost_of(PlaceSpan list, const Grid& grid) const {
    const std::optional<Piece> pieces = pieces_of(columns_, list, grid);
    if (pieces) return pieces->box_count();
    // A short axis may be unrolled, with a gather for each of its indices.
    const bool is_short = grid.size() > 1 && std::ranges::min(grid) <= longest_unrolled;
    return (is_short ? 8 : 4) * thresholds.most_pieces;
  }

  // The costliest lists go first, so that a grid which does not help them is soon given up.
  void weigh(const Grid& grid) {
    if (!tried_.emplace(grid.begin(), grid.end()).second) return;
    std::vector<std::pair<std::size_t, PlaceSpan>> costs;
    std::size_t cost = lists_.size();
    for (const PlaceSpan list : lists_) {
      cost += costs.emplace_back(cost_of(list, grid), list).first - 1;
      if (cost >= least_cost_) return;
    }
    least_cost_ = cost;
    best_ = grid;
    std::ranges::stable_sort(costs, std::greater(), [](const auto& each) { return each.first; });
    for (std::size_t i = 0; i < costs.size(); ++i) lists_[i] = costs[i].second;
  }

  // Tries the grid's first axis as two. A row ends at one of the first breaks in some list.
  void divide(const Grid& grid) {
    const Index outer = grid[0], step = width_ / outer;
    std::set<Index, std::greater<>> lengths;
    for (const PlaceSpan list : lists_) {
      Index length = 0;
      for (std::size_t i = 0; i < breaks_tried; ++i) {
        length += even_run(&list[length * step + step / 2], step, outer - length);
        if (length == outer) break;
        if (length > 1 && outer % length == 0) lengths.insert(length);
      }
    }
    std::size_t divisions = 0;
    for (const Index length : lengths) {
      if (++divisions > most_divisions || least_cost_ == lists_.size()) return;
      Grid finer = grid;
      finer[0] = length;
      finer.insert(0, outer / length);
      weigh(finer);
      if (finer.size() < most_axes) divide(finer);
    }
  }

  const Columns& columns_;
  const Index width_;
  std::vector<PlaceSpan> lists_;
  std::set<std::vector<std::int64_t>> tried_;
  Grid best_;
  std::size_t least_cost_ = SIZE_MAX;
};

}  // namespace

Grid best_grid(const Columns& columns, PlaceSpan inputs, Index width) {
  return width == 1 ? Grid() : GridSearch(columns, inputs, width).best();
}

}  // namespace lamina::detail::scalars
