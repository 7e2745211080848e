// What operators allocate: nothing for scalars and views, and no new buffer for a write.
#include "allocations/counting.h"
#include "support/checks.h"

namespace lamina::test {
namespace {

constexpr int buffer_length = 100'000, buffer_bytes = 8 * buffer_length;

TEST_CASE("the counts see a tensor's buffer, even when one like it was just freed") {
  const MemoryUse use = cold_memory_use([] {
    for (int i = 0; i < 3; ++i) ones({buffer_length});
  });
  CHECK(use.total_bytes >= 3 * buffer_bytes);
  CHECK(use.peak_bytes >= buffer_bytes);
  CHECK(use.peak_bytes < 2 * buffer_bytes);
}

#ifndef __SANITIZE_ADDRESS__  // there the pool keeps nothing, so that every free is seen
TEST_CASE("a scalar operator allocates nothing") {
  const Tensor row = tensor({1.0, 2.0, 3.0});
  Tensor x = tensor(0.5);
  const auto chain = [&] {
    for (int i = 0; i < 100; ++i) {
      x = sin(x * 1.5 + row[1]) / 2;
      x += where(x > 0.0, x, 0.25).item();
    }
  };
  chain();
  CHECK(memory_use(chain).allocations == 0);
}
#endif

TEST_CASE("copies and views share their source's buffer") {
  const Tensor x = zeros({100, buffer_length / 100});
  Tensors views;
  const MemoryUse use = cold_memory_use([&] {
    views = {x,
             transpose(x, 0, 1),
             flatten(x),
             expand(x, {9, -1, -1}),
             flip(x, 1),
             x[slice(none, none, 2)],
             x(none, ellipsis),
             unfold(x, 1, 5, 1),
             contiguous(x),
             detach(x),
             x.to(float64)};
  });
  CHECK(use.total_bytes < buffer_bytes / 10);
}

TEST_CASE("a chain of temporaries reuses one buffer") {
  const Tensor x = zeros({buffer_length});
  Tensor y;
  CHECK(cold_memory_use([&] { y = -exp(x * 2.0) * 3.0 + x; }).total_bytes < 1.5 * buffer_bytes);
  CHECK(same(y[-1], -3.0));
}

TEST_CASE("writes to a tensor that has one owner are in place") {
  Tensor x = zeros({100, buffer_length / 100});
  const MemoryUse use = cold_memory_use([&] {
    x += 1.0;
    x.at(3, 4) = 2.0;
    x.at(3, slice(0, 10)) *= 3.0;
    x.at(tensor({3, 3}), tensor({4, 4})) += 1.0;
    x.at().reshape({-1}).at(3004) -= 0.5;
    x.at().transpose(0, 1).at(4, 3) /= 3.0;
  });
  CHECK(use.total_bytes < buffer_bytes / 10);
  CHECK(same(x(3, slice(3, 6)), tensor({3.0, 2.5, 3.0})));
}

TEST_CASE("a recurrence copies its tensor a few times, not at each step") {
  // Rows of 100 are too long to be copied into a node, and `previous` outlives each write.
  for (const int width : {1, 100}) {
    INFO("rows of ", width);
    const int steps = 1000;
    Tensor x = zeros({buffer_length / width, width});
    const MemoryUse use = cold_memory_use([&] {
      for (int i = 1; i < steps; ++i) {
        const Tensor previous = x[i - 1];
        x.at(i) = previous + 1.0;
      }
    });
    CHECK(use.total_bytes < 10 * buffer_bytes);
    CHECK(same(x(slice(0, steps), -1), counting({steps})));
  }
}

}  // namespace
}  // namespace lamina::test
