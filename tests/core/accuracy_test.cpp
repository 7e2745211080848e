// Values that a simple implementation gets wrong: extreme magnitudes and very long tensors.
#include "support/checks.h"

namespace lamina::test {
namespace {

TEST_CASE("subnormal numbers are not flushed to zero") {
  for (const int n : {1, 100}) {
    const Tensor tiny = full({n}, 1e-310);
    CHECK(same(2 * tiny, full({n}, 2e-310)));
    CHECK(relatively_near(sqrt(tiny), full({n}, 1e-155)));
    CHECK(same(tiny > 0, full({n}, true)));
  }
}

TEST_CASE("a norm neither overflows nor underflows") {
  for (const double scale : {1e200, 1e-200}) {
    INFO(scale);
    CHECK(relatively_near(linalg::vector_norm(tensor({3.0, 4.0}) * scale), 5 * scale));
    CHECK(relatively_near(linalg::vector_norm(tensor({3.0, 4.0, 5.0}) * scale, 3), 6 * scale));
    CHECK(relatively_near(hypot(tensor(3 * scale), 4 * scale), 5 * scale));
    CHECK(relatively_near(abs(tensor(Complex(3, 4) * scale)), 5 * scale));
  }
  CHECK(same(linalg::vector_norm(tensor({inf, 1.0})), inf));
  CHECK(same(linalg::vector_norm(zeros({2})), 0.0));
}

TEST_CASE("logarithms of sums of exponentials hold at the ends of the range") {
  CHECK(near(logsumexp(tensor({1000.0, 1000.0})), 1000 + std::log(2.0)));
  CHECK(same(logsumexp(tensor({{-inf, -inf}, {inf, 0.0}, {-inf, 1.0}}), 1),
             tensor({-inf, inf, 1.0})));
  CHECK(same(logaddexp(tensor({-inf, inf, -inf}), tensor({-inf, inf, 1.0})),
             tensor({-inf, inf, 1.0})));
  CHECK(same(softmax(tensor({1000.0, 1000.0, -inf}), 0), tensor({0.5, 0.5, 0.0})));
  CHECK(same(log_softmax(tensor({0.0, -2000.0}), 0), tensor({0.0, -2000.0})));
}

TEST_CASE("a large mean does not swamp a variance") {
  CHECK(near(var(1e9 + tensor({1.0, 2.0, 3.0})), 1.0));
}

TEST_CASE("arithmetic is not reassociated") { CHECK(same((tensor(1.0) + 1e17) - 1e17, 0.0)); }

TEST_CASE("a float32 sum of 2e7 ones is 2e7, along any axis") {
  // One float32 accumulator would stop at 2^24.
  constexpr int n = 20'000'000;
  const Tensor x = ones({2 * n}, float32), expected = full({2}, n, float32);
  CHECK(same(sum(x[slice(0, n)]), expected[0]));
  CHECK(same(sum(x[slice(none, none, 2)]), expected[0]));
  CHECK(same(sum(reshape(x, {2, n}), 1), expected));
  CHECK(same(sum(reshape(x, {n, 2}), 0), expected));
  CHECK(same(sum(reshape(x, {n / 1000, 2, 1000}), {0, 2}), expected));
  CHECK(same(mean(reshape(x, {n, 2}), 0), ones({2}, float32)));
  CHECK(same(cumsum(x[slice(0, n)], 0)[-1], expected[0]));
}

TEST_CASE("positions beyond 2^31 are reached") {
  // Untouched pages of calloc's memory are read as zeros without being given any memory.
  constexpr std::int64_t position = (std::int64_t{1} << 31) + 5, n = position + 3;
  const std::unique_ptr<float, void (*)(void*)> memory(
      static_cast<float*>(std::calloc(n, sizeof(float))), std::free);
  if (!memory) {
    MESSAGE("skipped: 8 GiB of addresses could not be reserved");
    return;
  }
  memory.get()[position] = 1;
  const Tensor x = borrow(memory.get(), {n}), one = ones({}, float32);
  CHECK(same(argmax(x), position));
  CHECK(same(x[position], one));
  CHECK(same(x[tensor(position)], one));
}

}  // namespace
}  // namespace lamina::test
