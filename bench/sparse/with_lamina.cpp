// Usage: lamina-sparse-worker SIDE. Prints the entry count, the checksum, and the seconds for an
// evaluation and for the set-up: the pattern, the colouring and the generated code.
#include <lamina/lamina.h>

#include <cstdio>
#include <cstdlib>

#include "sparse/surface.h"

namespace lm = lamina;
using lm::Tensor;

int main(int argc, char** argv) try {
  const int side = argc == 2 ? static_cast<int>(std::strtol(argv[1], nullptr, 10)) : 0;
  if (side < 2) return std::fputs("usage: lamina-sparse-worker SIDE\n", stderr), 2;
  lm::set_num_threads(1);
  const auto total_area = [side](const Tensor& u) {
    const auto at = [&](int row, int column) {
      return u(lm::slice(row, row + side - 1), lm::slice(column, column + side - 1));
    };
    return sum(surface::area(at(0, 0), at(1, 0), at(0, 1)) +
               surface::area(at(1, 1), at(0, 1), at(1, 0)));
  };
  const Tensor u = lm::tensor(surface::heights(side), {side, side});
  const auto hessian = lm::sparse_hessian(total_area, {.lower_triangle = true});
  lm::SparseMatrix found;
  const auto evaluate = [&] { found = hessian(u); };
  const double set_up = surface::seconds_for(evaluate),
               evaluation = surface::best_seconds_for(evaluate);

  const auto *starts = found.crow_indices.data<std::int64_t>(),
             *columns = found.col_indices.data<std::int64_t>();
  const double* values = found.values.data();
  double checksum = 0;
  for (std::int64_t row = 0; row < u.numel(); ++row)
    for (std::int64_t k = starts[row]; k < starts[row + 1]; ++k)
      checksum += surface::checksum_term(row, columns[k], values[k]);
  std::printf("%.0f %.17g %g %g\n", static_cast<double>(found.values.numel()), checksum, evaluation,
              set_up);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
