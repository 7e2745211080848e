// Usage: with_adolc SIDE. Prints the entry count, the checksum, and the seconds for an evaluation
// by the faster of ColPack's two ways to recover a Hessian. Debian builds ADOL-C without ColPack,
// so its sparse_hess is not there, and this joins the two itself.
#include <ColPack/ColPackHeaders.h>
#include <adolc/adolc.h>
#include <adolc/adolc_sparse.h>

#include <cstdio>
#include <cstdlib>

#include "surface.h"

namespace {

constexpr short tape = 0;

void record(int side, const std::vector<double>& heights) {
  const auto buffer = static_cast<unsigned>(300 * heights.size());  // keeps the tape off the disk
  trace_on(tape, 0, buffer, buffer, buffer, buffer);
  {
    std::vector<adouble> u(heights.size());
    for (std::size_t i = 0; i < u.size(); ++i) u[i] <<= heights[i];
    // Row by row: one running sum makes ADOL-C's search for the pattern quadratic.
    adouble total = 0;
    for (int row = 0; row + 1 < side; ++row) {
      adouble strip = 0;
      for (int i = row * side; i + 1 < (row + 1) * side; ++i)
        strip += surface::area(u[i], u[i + side], u[i + 1]) +
                 surface::area(u[i + side + 1], u[i + 1], u[i + side]);
      total += strip;
    }
    double value = 0;
    total >>= value;
  }
  trace_off();
}

struct Result {
  double seconds;
  int count;
  double checksum;
};

// The process is about to end, so nothing is freed.
Result measure(const std::vector<double>& heights, unsigned** pattern, bool is_direct) {
  const int size = static_cast<int>(heights.size());
  ColPack::GraphColoringInterface graph(SRC_MEM_ADOLC, pattern, size);
  double** seeds = nullptr;
  int seed_rows = 0, colours = 0;
  graph.GenerateSeedHessian(&seeds, &seed_rows, &colours, "SMALLEST_LAST",
                            is_direct ? "STAR" : "ACYCLIC_FOR_INDIRECT_RECOVERY");
  double ***tangents = myalloc3(size, colours, 1), ***slopes = myalloc3(1, colours, 1),
         ***adjoints = myalloc3(colours, size, 2);
  double **compressed = myalloc2(size, colours), **weights = myalloc2(1, 2);
  weights[0][0] = 1;
  weights[0][1] = 0;
  for (int i = 0; i < size; ++i)
    for (int colour = 0; colour < colours; ++colour) tangents[i][colour][0] = seeds[i][colour];

  ColPack::HessianRecovery recovery;
  const std::size_t room = 8 * heights.size();
  std::vector<unsigned> rows(room), columns(room);
  std::vector<double> values(room);
  unsigned *into_rows = rows.data(), *into_columns = columns.data();
  double* into_values = values.data();
  int count = 0;
  const double seconds = surface::best_seconds_for([&] {
    double total = 0;
    hov_wk_forward(tape, 1, size, 1, 2, colours, heights.data(), tangents, &total, slopes);
    hos_ov_reverse(tape, 1, size, 1, colours, weights, adjoints);
    for (int i = 0; i < size; ++i)
      for (int colour = 0; colour < colours; ++colour)
        compressed[i][colour] = adjoints[colour][i][1];
    count = is_direct ? recovery.DirectRecover_CoordinateFormat_usermem(
                            &graph, compressed, pattern, &into_rows, &into_columns, &into_values)
                      : recovery.IndirectRecover_CoordinateFormat_usermem(
                            &graph, compressed, pattern, &into_rows, &into_columns, &into_values);
  });
  double checksum = 0;
  for (int k = 0; k < count; ++k)
    checksum += surface::checksum_term(rows[k], columns[k], values[k]);
  return {seconds, count, checksum};
}

}  // namespace

int main(int argc, char** argv) {
  const int side = argc == 2 ? static_cast<int>(std::strtol(argv[1], nullptr, 10)) : 0;
  if (side < 2) return std::fputs("usage: with_adolc SIDE\n", stderr), 2;
  const std::vector<double> heights = surface::heights(side);
  record(side, heights);
  std::vector<unsigned*> pattern(heights.size());
  hess_pat(tape, side * side, heights.data(), pattern.data(), 0);
  const Result best = std::ranges::min(
      {measure(heights, pattern.data(), true), measure(heights, pattern.data(), false)}, {},
      &Result::seconds);
  std::printf("%d %.17g %g\n", best.count, best.checksum, best.seconds);
}
