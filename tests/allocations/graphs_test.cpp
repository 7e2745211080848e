// What tracing, the graph executor and the loops hold in memory.
#include "support/graphs.h"

#include "allocations/counting.h"

namespace lamina::test {
namespace {

constexpr int state_size = 20'000;
constexpr std::int64_t state_bytes = 8 * std::int64_t{state_size};

Tensor chain_of_sines(Tensor x) {
  for (int i = 0; i < 30; ++i) x = sin(x) + 1;
  return x;
}

// How many states the gradient of f holds at once.
std::int64_t states_held(const Function& f) {
  const Tensor start = zeros({state_size}) + 0.5;
  const Function gradient = gradient_of(OF_X(sum(f(x))));
  return cold_memory_use([&] { gradient(start); }).peak_bytes / state_bytes;
}

TEST_CASE("fake and symbolic tracing allocate no buffer") {
  constexpr int n = 4'000'000;
  const Tensor example = ones({n});
  const auto step = [](const Tensor&, const Tensor& y) { return y * randn_like(y) + arange(n); };
  const Function f = gradient_of(OF_X(sum(fori_loop(9, step, cumsum(x, 0) * exp(ones({n}))))));
  for (const TraceMode mode : {TraceMode::fake, TraceMode::symbolic})
    CHECK(cold_memory_use([&] { traced(f, example, {.mode = mode}); }).peak_bytes < n / 4);
}

TEST_CASE("the executor overwrites a value at its last use, and frees what it cannot overwrite") {
  const Tensor start = zeros({state_size}) + 0.5;
  const auto elementwise = traced(chain_of_sines, start);
  CHECK(cold_memory_use([&] { elementwise(start); }).total_bytes < 2 * state_bytes);
  const Function doubling = [](Tensor x) {
    for (int i = 0; i < 30; ++i) x = sum(stack({x, x}), 0);
    return x;
  };
  const auto graph = traced(doubling, start);
  CHECK(cold_memory_use([&] { graph(start); }).peak_bytes < 5 * state_bytes);
}

TEST_CASE("c checkpoints keep about c + n/c carries, whether or not c divides n") {
  const auto step = [](const Tensor&, const Tensor& y) { return sin(y); };
  for (const auto& [steps, count] : {std::pair{100, 10}, {109, 10}, {101, 10}, {97, 4}, {99, 50}}) {
    const int n = steps, c = count, allowed = c + n / c + 8;
    INFO(n, " steps, ", c, " checkpoints");
    const auto scanned = [&](const Tensor& y, const Tensor& x) { return std::pair{step(x, y), x}; };
    CHECK(states_held(OF_X(fori_loop(n, step, x, {c}))) <= allowed);
    CHECK(states_held(OF_X(scan(scanned, x, ones({n}), {true, c}).first)) <= allowed);
    const auto goes_on = [=](const Tensors& carry) { return carry[0] < n; };
    const auto next = [](const Tensors& carry) { return Tensors{carry[0] + 1, sin(carry[1])}; };
    CHECK(states_held(OF_X(while_loop(goes_on, next, Tensors{0, x}, {c})[1])) <= allowed);
  }
  CHECK(states_held(OF_X(fori_loop(100, step, x))) >= 100);
}

TEST_CASE("checkpoint keeps only its argument") {
  const auto four_times = [](const Function& f) { return OF_X(f(f(f(f(x))))); };
  CHECK(states_held(four_times(chain_of_sines)) >= 120);
  CHECK(states_held(four_times(checkpoint(chain_of_sines))) < 40);
}

TEST_CASE("a loop of element writes or reads is linear, and so is its gradient") {
  const auto write = [](const Tensor& i, Tensor y) {
    y.at(i + 1) = sin(y[i]);
    return y;
  };
  const Function writes = OF_X(sum(fori_loop(x.size(0) - 1, write, x)));
  const Function reads = [](const Tensor& x) {
    return fori_loop(
        x.size(0), [&](const Tensor& i, const Tensor& t) { return t + sin(x[i]); }, 0.0);
  };
  const std::vector<Function> all = {writes, reads, gradient_of(writes), gradient_of(reads),
                                     slope_of(writes)};
  for (const Function& f : all) {
    INFO("function ", &f - all.data());
    const auto bytes = [&](int n) { return cold_memory_use([&] { f(ones({n})); }).total_bytes; };
    CHECK(bytes(4000) < 5 * bytes(1000));
  }
}

}  // namespace
}  // namespace lamina::test
