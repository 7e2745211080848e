// A warm call_into allocates nothing.
#include "allocations/counting.h"
#include "support/derivatives.h"

namespace lamina::test {
namespace {

TEST_CASE("call_into allocates nothing once it is warm") {
  const JitOptions frozen{.frozen = true};
  const Compiled<Tensor(Tensor)> functions[] = {
      jit([](const Tensor& x) { return sin(x) * x; }),
      jit(OF_X(sin(x) * x), {.dynamic_shapes = true, .frozen = true}),
      jit(OF_X(cumsum(x, 0) / sum(exp(x))), frozen), jit(OF_X(x[(x > 1.0).to(int64)]), frozen)};
  for (std::size_t i = 0; i < std::size(functions); ++i) {
    for (const int n : {3, 500, 5000}) {
      std::vector<double> from(2 * n, 0.5), to(2 * n);
      for (double* target : {to.data(), from.data()}) {
        for (const int step : {1, 2}) {
          INFO("function ", i, " of ", n, " by ", step, ", apart ", target == to.data());
          const std::vector<std::int64_t> strides{step};
          const std::function<void()> call = [&] {
            functions[i].call_into({output(target, {n}, strides)},
                                   borrow(from.data(), {n}, strides));
          };
          call();
          CHECK(memory_use(call).allocations == 0);
        }
      }
    }
  }
}

}  // namespace
}  // namespace lamina::test
