// Columns that share no row can be found by one jvp, and rows that share no column by one vjp. They
// get one colour. A few long rows would part all the columns, so those go to the other mode.
#pragma once

#include "sparse/pattern.h"

namespace lamina::detail::sparse {

struct Colouring {
  static constexpr std::int32_t unused = -1;

  std::vector<std::int32_t> colours;
  std::int32_t count = 0;
};

struct Compression {
  Colouring columns, rows;
  // Where each entry is in the products: those of the columns' colours, and then the rows'.
  std::vector<std::int64_t> sources;
};

enum class Modes : std::uint8_t { both, forward, reverse };

Compression compress(const Pattern& pattern, Modes modes);

// For the `wanted` entries of a symmetric matrix, whose long rows are read from their columns. It
// colours only columns. An entry and its mirror image have one source.
Compression compress_symmetric(const Pattern& pattern, const Pattern& wanted);

}  // namespace lamina::detail::sparse
