// Where a matrix may have entries.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace lamina::detail::sparse {

using Line = std::span<const std::int32_t>;

struct Pattern {
  std::int32_t column_count = 0;
  std::vector<std::int64_t> starts{0};
  std::vector<std::int32_t> columns;  // ascending within a row

  std::int32_t row_count() const { return static_cast<std::int32_t>(starts.size() - 1); }
  Line row(std::int32_t i) const {
    return Line(columns).subspan(starts[i], starts[i + 1] - starts[i]);
  }
  void end_row() { starts.push_back(std::ssize(columns)); }
};

Pattern transposed(const Pattern& pattern);
// The entries of a square pattern and of its transpose.
Pattern symmetrised(const Pattern& pattern);
Pattern lower_triangle(const Pattern& pattern);

}  // namespace lamina::detail::sparse
