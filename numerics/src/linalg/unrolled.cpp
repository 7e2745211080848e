#include "linalg/unrolled.h"

#include "cpu/determinants.h"
#include "matrices/small_determinant.h"

namespace lamina::detail::unrolled {
namespace {

using Grid = std::vector<Tensors>;

// Each element has the batch's shape, and with `keeps_axis` a last extent of 1, to go with a row.
Grid elements_of(const Tensor& a, bool keeps_axis) {
  const std::int64_t n = rows_of(a).value();
  Attributes batch;
  for (const Dim extent : batch_of(a)) append_range(batch, {0, extent});
  Grid grid(n);
  for (std::int64_t i = 0; i < n; ++i) {
    for (std::int64_t j = 0; j < n; ++j) {
      Attributes ranges = batch;
      append_range(ranges, Range::at(i));
      append_range(ranges, keeps_axis ? Range{j, 1} : Range::at(j));
      grid[i].push_back(prim::slice(a, ranges));
    }
  }
  return grid;
}

Tensor diagonal_from(const Grid& grid) {
  Tensors entries;
  for (const Tensors& row : grid) entries.push_back(row[entries.size()]);
  return cat(entries, -1);
}

Tensor pivot_size(const Tensor& x) {
  return is_complex(x.dtype()) ? abs(real(x)) + abs(imag(x)) : abs(x);
}

struct TensorArithmetic {
  using Number = Tensor;
  static Tensor size(const Tensor& x) { return pivot_size(x); }
  static Tensor choose(const Tensor& condition, const Tensor& a, const Tensor& b) {
    return where(condition, a, b);
  }
  static bool is_certain(const Tensor& /*condition*/) { return false; }
};

// Leaves U in `a`, does the same to the rows of b if there are any, and returns whether the number
// of swaps was odd. Cramer's rule would be shorter, but it is not stable and its determinant
// overflows.
Tensor eliminate(Grid& a, Tensors& b) {
  const std::size_t n = a.size();
  Tensor is_odd = zeros_like(a[0][0], boolean);
  for (std::size_t k = 0; k < n; ++k) {
    for (std::size_t i = k + 1; i < n; ++i) {
      const Tensor swaps = pivot_size(detach(a[i][k])) > pivot_size(detach(a[k][k]));
      const auto swap = [&](Tensor& x, Tensor& y) {
        const Tensor first = x;
        x = where(swaps, y, first);
        y = where(swaps, first, y);
      };
      for (std::size_t j = k; j < n; ++j) swap(a[k][j], a[i][j]);
      if (!b.empty()) swap(b[k], b[i]);
      is_odd = is_odd != swaps;
    }
    // Below a pivot of zero there are only zeros.
    const Tensor divisor = a[k][k] + (a[k][k] == 0);
    for (std::size_t i = k + 1; i < n; ++i) {
      const Tensor factor = a[i][k] / divisor;
      for (std::size_t j = k + 1; j < n; ++j) a[i][j] = a[i][j] - factor * a[k][j];
      if (!b.empty()) b[i] = b[i] - factor * b[k];
    }
  }
  return is_odd;
}

Tensor substituted(const Grid& a, Tensors rows, TriangleKind triangle) {
  const std::size_t n = a.size();
  const auto in_turn = [&](std::size_t step) { return triangle.is_upper ? n - 1 - step : step; };
  for (std::size_t step = 0; step < n; ++step) {
    const std::size_t i = in_turn(step);
    for (std::size_t done = 0; done < step; ++done)
      rows[i] = rows[i] - a[i][in_turn(done)] * rows[in_turn(done)];
    if (!triangle.is_unit) rows[i] = rows[i] / a[i][i];
  }
  return stack(rows, -2);
}

Tensors rows_beside(const Tensor& a, const Tensor& b) {
  return unbind(prim::expand(b, joined(common_batch(a, b), tail(shape_of(b), b.dim() - 2))), -2);
}

}  // namespace

Tensor determinant(const Tensor& a) {
  if (!is_tracing() && !wrapper_of(a) && a.device().is_cpu())
    return cpu::small_determinants(bind(Primitive::contiguous, {a}));
  const Tensor wide = in_double(a);
  const Grid elements = elements_of(wide, false);
  const int n = static_cast<int>(elements.size());
  math::SmallSquare<Tensor> m;
  for (int i = 0; i < n; ++i) std::ranges::copy(elements[i], m[i].begin());
  return wide.dtype() == a.dtype() ? math::SmallDeterminant<TensorArithmetic>::of(m, n)
                                   : math::expanded_determinant(m, n).to(a.dtype());
}

Tensor cofactors(const Tensor& a) {
  const Grid m = elements_of(a, true);
  const std::size_t n = m.size();
  Tensors rows;
  for (std::size_t i = 0; i < n; ++i) {
    Tensors row;
    for (std::size_t j = 0; j < n; ++j) {
      const auto after = [&](std::size_t down, std::size_t right) -> const Tensor& {
        return m[(i + down) % n][(j + right) % n];
      };
      if (n == 2) row.push_back(i == j ? after(1, 1) : -after(1, 1));
      else row.push_back(after(1, 1) * after(2, 2) - after(1, 2) * after(2, 1));
    }
    rows.push_back(cat(row, -1));
  }
  return stack(rows, -2);
}

Pivots pivots(const Tensor& a) {
  Grid u = elements_of(a, true);
  Tensors no_rows;
  const Tensor is_odd = eliminate(u, no_rows);
  return {diagonal_from(u), select(is_odd, -1, 0)};
}

std::pair<Tensor, Tensor> cholesky(const Tensor& a) {
  const Grid given = elements_of(a, true);
  const std::size_t n = given.size();
  Grid lower(n, Tensors(n, zeros_like(given[0][0])));
  Tensors rows;
  for (std::size_t i = 0; i < n; ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      Tensor rest = i == j ? given[i][i] : given[i][j] * 0.5 + conj(given[j][i]) * 0.5;
      for (std::size_t k = 0; k < j; ++k) rest = rest - lower[i][k] * conj(lower[j][k]);
      lower[i][j] = i == j ? sqrt(real(rest)).to(a.dtype()) : rest / lower[j][j];
    }
    rows.push_back(cat(lower[i], -1));
  }
  return {stack(rows, -2), diagonal_from(lower)};
}

std::pair<Tensor, Tensor> solve(const Tensor& a, const Tensor& b) {
  Grid u = elements_of(a, true);
  Tensors rows = rows_beside(a, b);
  eliminate(u, rows);
  return {substituted(u, std::move(rows), {.is_upper = true}), diagonal_from(u)};
}

Tensor substitute(const Tensor& a, const Tensor& b, TriangleKind triangle) {
  return substituted(elements_of(a, true), rows_beside(a, b), triangle);
}

}  // namespace lamina::detail::unrolled
