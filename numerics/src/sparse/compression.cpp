#include "sparse/compression.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace lamina::detail::sparse {
namespace {

using Choice = std::vector<bool>;

// For each crossing line, the colours that it has met, as bits.
class Palettes {
 public:
  explicit Palettes(std::size_t count) : count_(count) {}

  std::int32_t first_free(Line crossings) {
    for (std::size_t word = 0;; ++word) {
      if (word == words_.size()) words_.emplace_back(count_);
      std::uint64_t taken = 0;
      for (const std::int32_t crossing : crossings) taken |= words_[word][crossing];
      if (~taken != 0) return static_cast<std::int32_t>(64 * word) + std::countr_one(taken);
    }
  }
  void take(Line crossings, std::int32_t colour) {
    for (const std::int32_t crossing : crossings)
      words_[colour / 64][crossing] |= std::uint64_t{1} << colour % 64;
  }

 private:
  std::size_t count_;
  std::vector<std::vector<std::uint64_t>> words_;
};

// Greedily colours the `chosen` rows, so that two with one colour share no column that `counts`.
Colouring colour_rows(const Pattern& pattern, const Choice& chosen, const Choice& counts) {
  Colouring colouring{std::vector(chosen.size(), Colouring::unused)};
  Palettes palettes(pattern.column_count);
  std::vector<std::int32_t> crossings;
  for (std::int32_t i = 0; i < pattern.row_count(); ++i) {
    if (!chosen[i]) continue;
    crossings.clear();
    std::ranges::copy_if(pattern.row(i), std::back_inserter(crossings),
                         [&](std::int32_t j) { return counts[j]; });
    if (crossings.empty()) continue;
    const std::int32_t colour = colouring.colours[i] = palettes.first_free(crossings);
    palettes.take(crossings, colour);
    colouring.count = std::max(colouring.count, colour + 1);
  }
  return colouring;
}

Choice all_but(Choice choice) {
  choice.flip();
  return choice;
}

std::int64_t longest_row(const Pattern& pattern) {
  std::int64_t longest = 0;
  for (std::int32_t i = 0; i < pattern.row_count(); ++i)
    longest = std::max(longest, std::ssize(pattern.row(i)));
  return longest;
}

struct Split {
  Choice is_long;
  std::int64_t products;  // a lower bound
};

// The rows that are best left to the other mode. The rest need as many colours as the longest of
// them has entries, and these as many as meet in one column.
Split best_split(const Pattern& pattern) {
  std::vector<std::int32_t> order(pattern.row_count());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::int32_t i) { return pattern.row(i).size(); });
  Split best{Choice(order.size()), longest_row(pattern)};
  std::size_t long_count = 0;
  std::vector<std::int64_t> meetings(pattern.column_count);
  std::int64_t most_meetings = 0;
  for (std::size_t taken = 1; taken <= order.size() && most_meetings < best.products; ++taken) {
    for (const std::int32_t column : pattern.row(order[taken - 1]))
      most_meetings = std::max(most_meetings, ++meetings[column]);
    const std::int64_t products =
        most_meetings + (taken < order.size() ? std::ssize(pattern.row(order[taken])) : 0);
    if (products >= best.products) continue;
    best.products = products;
    long_count = taken;
  }
  for (const std::int32_t row : std::span(order).first(long_count)) best.is_long[row] = true;
  return best;
}

// A second mode or palette has a cost of its own, so it must save much.
bool is_worthwhile(std::int64_t products, const Pattern& pattern) {
  return 2 * products < longest_row(pattern);
}

template <class Source>
std::vector<std::int64_t> sources_of(const Pattern& pattern, const Source& source) {
  std::vector<std::int64_t> sources;
  sources.reserve(pattern.columns.size());
  for (std::int32_t i = 0; i < pattern.row_count(); ++i)
    for (const std::int32_t j : pattern.row(i)) sources.push_back(source(i, j));
  return sources;
}

}  // namespace

Compression compress(const Pattern& pattern, Modes modes) {
  const Pattern mirrored = transposed(pattern);
  const std::int64_t height = pattern.row_count(), width = pattern.column_count;
  // Forward mode finds the entries whose row and column are both chosen, and reverse mode the rest.
  Choice rows(height, modes != Modes::reverse), columns(width, true);
  bool splits_columns = false;
  if (modes == Modes::both) {
    const Split by_rows = best_split(pattern), by_columns = best_split(mirrored);
    if (is_worthwhile(std::min(by_rows.products, by_columns.products), pattern)) {
      splits_columns = by_columns.products < by_rows.products;
      if (splits_columns) columns = by_columns.is_long;
      else rows = all_but(by_rows.is_long);
    }
  }
  Compression result{colour_rows(mirrored, columns, rows),
                     splits_columns ? colour_rows(pattern, rows, all_but(columns))
                                    : colour_rows(pattern, all_but(rows), columns),
                     {}};
  result.sources = sources_of(pattern, [&](std::int32_t i, std::int32_t j) {
    return rows[i] && columns[j]
               ? result.columns.colours[j] * height + i
               : result.columns.count * height + result.rows.colours[i] * width + j;
  });
  return result;
}

Compression compress_symmetric(const Pattern& pattern, const Pattern& wanted) {
  const std::int64_t size = pattern.row_count();
  const Split split = best_split(pattern);
  const Choice is_long = is_worthwhile(split.products, pattern) ? split.is_long : Choice(size);
  Colouring all = colour_rows(pattern, all_but(is_long), all_but(is_long));
  const Colouring of_long = colour_rows(pattern, is_long, Choice(size, true));
  for (std::int64_t i = 0; i < size; ++i)
    if (is_long[i] && of_long.colours[i] != Colouring::unused)
      all.colours[i] = all.count + of_long.colours[i];
  all.count += of_long.count;

  std::vector<std::int64_t> sources = sources_of(wanted, [&](std::int32_t i, std::int32_t j) {
    if (is_long[i] == is_long[j] ? i < j : is_long[i]) std::swap(i, j);
    return all.colours[j] * size + i;
  });
  return {std::move(all), {}, std::move(sources)};
}

}  // namespace lamina::detail::sparse
