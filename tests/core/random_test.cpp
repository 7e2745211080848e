// The generator: seeds, states, threads and distributions.
#include <thread>

#include "support/checks.h"

namespace lamina::test {
namespace {

constexpr int sample_size = 100'000;

// Whether the mean of the samples is within five standard errors of the true one.
Verdict has_mean(const Tensor& samples, double expected, double deviation) {
  double total = 0;
  for (const double sample : samples.to_vector()) total += sample;
  const auto count = static_cast<double>(samples.numel());
  return near(total / count - expected, 0.0, 5 * deviation / std::sqrt(count));
}

Verdict has_frequency(const Tensor& events, double probability) {
  return has_mean(events, probability, std::sqrt(probability * (1 - probability)));
}

bool share_an_element(const Tensor& a, const Tensor& b) {
  return any(a(slice(), none) == b).item<bool>();
}

TEST_CASE("a seed decides the numbers, and each draw gives new ones") {
  manual_seed(11);
  const Tensor first = rand({50}), second = rand({50});
  manual_seed(12);
  const Tensor other = rand({50});
  manual_seed(11);
  CHECK(same(rand({50}), first));
  CHECK(same(rand({50}), second));
  CHECK_FALSE(share_an_element(first, second));
  CHECK_FALSE(share_an_element(first, other));
  CHECK_FALSE(share_an_element(second, other));
}

TEST_CASE("a draw takes one tick, whatever its size and kind") {
  manual_seed(11);
  rand({});
  const Tensor next = rand({3});
  manual_seed(11);
  randn({1000}, complex64);
  CHECK(same(rand({3}), next));
}

TEST_CASE("the number of threads changes no draw") {
  const int original = num_threads();
  Tensors draws;
  for (const int threads : {1, 3}) {
    set_num_threads(threads);
    manual_seed(11);
    draws.push_back(randn({300'001}));
  }
  set_num_threads(original);
  CHECK(same(draws[1], draws[0]));
}

TEST_CASE("a saved state resumes the stream, on any thread") {
  manual_seed(11);
  rand({2});
  const Tensor state = rng_state(), next = randn({4});
  Tensor elsewhere;
  std::thread([&] {
    set_rng_state(state);
    elsewhere = randn({4});
  }).join();
  CHECK(same(elsewhere, next));
  CHECK_FAILS(ValueError, set_rng_state(zeros({2})), "set_rng_state", "int64");
  CHECK_FAILS(ValueError, set_rng_state(tensor({1, 2, 3})), "[3]");
}

TEST_CASE("each thread has its own stream") {
  manual_seed(11);
  const Tensor state = rng_state();
  Tensor first, second;
  std::thread([&] { first = rand({50}); }).join();
  std::thread([&] { second = rand({50}); }).join();
  CHECK_FALSE(share_an_element(first, second));
  CHECK(same(rng_state(), state));
}

TEST_CASE("a seed decides the streams of the threads that first draw after it") {
  const auto streams = [](std::uint64_t seed) {
    manual_seed(seed);
    Tensors draws(3);
    std::thread([&] { draws[0] = rand({50}); }).join();
    std::thread([&] { draws[1] = rand({50}); }).join();
    draws[2] = rand({50});
    return cat(draws);
  };
  const Tensor first = streams(11), other = streams(12);
  CHECK(same(streams(11), first));
  CHECK_FALSE(share_an_element(first, other));
  CHECK(same(sum(first(slice(), none) == first), 150));

  Tensor seeded;
  std::thread([&] {
    manual_seed(11);
    seeded = rand({50});
  }).join();
  CHECK(same(seeded, first[slice(100, none)]));
}

TEST_CASE("randint refuses a dtype that lacks an integer of its range") {
  for (const auto& [dtype, bits] :
       {std::pair{bfloat16, 8}, {float16, 11}, {float32, 24}, {complex64, 24}, {float64, 53}}) {
    const DType narrow = dtype;
    const std::int64_t limit = std::int64_t{1} << bits;
    INFO(narrow);
    CHECK(same(real(randint(limit, limit + 1, {}, narrow)).to(int64), limit));
    CHECK(same(real(randint(-limit, 1 - limit, {}, narrow)).to(int64), -limit));
    CHECK_FAILS(ValueError, randint(limit + 2, {3}, narrow), "randint", to_string(narrow));
    CHECK_FAILS(ValueError, randint_like(zeros({3}, narrow), -limit - 1, 0), "wider");
  }
}

TEST_CASE("rand is uniform on [0, 1), and neighbours are independent") {
  manual_seed(11);
  const Tensor u = rand({sample_size}), later = rand({sample_size});
  for (const double edge : {0.01, 0.25, 0.5, 0.9}) CHECK(has_frequency(u < edge, edge));
  CHECK(has_frequency(u[slice(0, none, 2)] < 0.5 && u[slice(1, none, 2)] < 0.5, 0.25));
  CHECK(has_frequency(u < 0.5 && later < 0.5, 0.25));
  for (const DType dtype : {float16, bfloat16, float32, float64}) {
    INFO(dtype);
    const Tensor x = rand({sample_size}, dtype);
    CHECK(x.dtype() == dtype);
    CHECK(same(all(x >= 0 && x < 1), true));
  }
}

TEST_CASE("randn is normal") {
  manual_seed(11);
  const Tensor x = randn({sample_size}), z = randn({sample_size}, complex128);
  CHECK(has_mean(x, 0, 1));
  CHECK(has_mean(x * x, 1, std::sqrt(2.0)));
  for (const double edge : {-3.0, -1.0, 0.0, 0.5, 2.0})
    CHECK(has_frequency(x < edge, std::erfc(-edge / std::sqrt(2.0)) / 2));
  CHECK(has_mean(square(abs(z)), 1, 1));
  CHECK(has_mean(real(z) * imag(z), 0, 0.5));
}

TEST_CASE("randint is uniform on [low, high)") {
  manual_seed(11);
  const Tensor x = randint(-2, 3, {sample_size});
  CHECK(same(stack({amin(x), amax(x)}), tensor({-2, 2})));
  for (int value = -2; value < 3; ++value) CHECK(has_frequency(x == value, 0.2));
  CHECK(same(randint(1, {2}, int32), zeros({2}, int32)));

  // 63 random bits modulo this range would land in its first third half of the time.
  constexpr std::int64_t third = std::int64_t{1} << 61;
  CHECK(has_frequency(randint(3 * third, {sample_size}) < third, 1.0 / 3));
}

TEST_CASE("the _like forms draw the same numbers in the input's shape and dtype") {
  const Tensor input = zeros({2, 3}, float32);
  manual_seed(11);
  const Tensors expected = {rand({2, 3}, float32), randn({2, 3}), randint(2, 9, {2, 3}, float32),
                            randint(9, {2, 3})};
  manual_seed(11);
  CHECK(all_near({rand_like(input), randn_like(input, float64), randint_like(input, 2, 9),
                  randint_like(input, 9, int64)},
                 expected, 0));
}

TEST_CASE("a draw that makes no sense is refused") {
  CHECK_FAILS(DTypeError, rand({2}, int64), "rand", "randint");
  CHECK_FAILS(DTypeError, randn_like(tensor({1})), "randn_like", "int64");
  CHECK_FAILS(ValueError, randint(3, 3, {2}), "randint", "[3, 3)");
  CHECK_FAILS(ValueError, randint(std::int64_t{1} << 40, {2}, int32), "int32");
  CHECK_FAILS(ShapeError, randn({-1}), "negative");
}

}  // namespace
}  // namespace lamina::test
