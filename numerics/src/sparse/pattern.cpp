#include "sparse/pattern.h"

#include <algorithm>
#include <numeric>

namespace lamina::detail::sparse {

Pattern transposed(const Pattern& pattern) {
  Pattern result{pattern.row_count(),
                 std::vector<std::int64_t>(pattern.column_count + std::size_t{1}),
                 std::vector<std::int32_t>(pattern.columns.size())};
  for (const std::int32_t column : pattern.columns) ++result.starts[column + 1];
  std::partial_sum(result.starts.begin(), result.starts.end(), result.starts.begin());
  std::vector<std::int64_t> next = result.starts;
  for (std::int32_t i = 0; i < pattern.row_count(); ++i)
    for (const std::int32_t column : pattern.row(i)) result.columns[next[column]++] = i;
  return result;
}

Pattern symmetrised(const Pattern& pattern) {
  const Pattern mirrored = transposed(pattern);
  Pattern both{pattern.column_count, {0}, {}};
  both.columns.reserve(pattern.columns.size());
  for (std::int32_t i = 0; i < pattern.row_count(); ++i) {
    std::ranges::set_union(pattern.row(i), mirrored.row(i), std::back_inserter(both.columns));
    both.end_row();
  }
  return both;
}

Pattern lower_triangle(const Pattern& pattern) {
  Pattern lower{pattern.column_count, {0}, {}};
  for (std::int32_t i = 0; i < pattern.row_count(); ++i) {
    const Line row = pattern.row(i);
    lower.columns.insert(lower.columns.end(), row.begin(), std::ranges::upper_bound(row, i));
    lower.end_row();
  }
  return lower;
}

}  // namespace lamina::detail::sparse
