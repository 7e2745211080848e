// The smallest useful program, for measuring compile time, size and start-up time.
#include <cstdio>

#include "library/library.h"

int main() {
  using bench::Tensor;
  const Tensor x = bench::from_vector<double>({1, 2, 3}, {3});
  const Tensor slope = bench::gradient([](const Tensor& v) { return sum(v * sin(v)); }, x);
  for (const double value : bench::to_vector(slope)) std::printf("%.9f\n", value);
}
