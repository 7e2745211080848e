// Memory that runs out, and memory over a long run.
#include <unistd.h>

#include <barrier>
#include <fstream>
#include <thread>

#include "faults/harness.h"

namespace lamina::test {
namespace {

// Makes each allocation of the call fail in turn. `make` gives a function with nothing cached,
// which must still work after the failure. Each try has a new thread, whose empty pools hide
// nothing.
Verdict survives_each_failure(const std::function<Function()>& make) {
  const Tensor x = counting({4, 4}) / 8 + 2 * eye(4), original = x + 0.0, expected = make()(x);
  std::string complaint;
  complaint.reserve(100);
  bool has_failed = true;
  const auto attempt = [&](std::int64_t successes, bool stays_full) {
    const Function f = make();
    Tensor result;
    try {
      const FailingAllocations failing(successes, stays_full);
      result = f(x);
    } catch (const std::bad_alloc&) {
      result = expected;
    } catch (const DeviceError&) {
      result = expected;
    } catch (const std::exception& error) {
      complaint = error.what();
      return;
    }
    has_failed = FailingAllocations::has_failed();
    if (!is_at_rest()) complaint = "a scope is left open";
    else if (!same(x, original)) complaint = "the input has changed";
    else if (!near(result, expected)) complaint = "the result is wrong";
    else if (!near(f(x), expected)) complaint = "the next result is wrong";
  };
  std::thread(attempt, -1, false).join();
  std::int64_t point = 0;
  // Each try costs a whole call, so a long one is tried at every point only near its start.
  const std::int64_t dense = is_sanitized ? 50 : 1000;
  for (has_failed = true; has_failed; point += 1 + point / dense) {
    for (const bool stays_full : {false, true}) {
      // A table that grows once is no leak, so a leak must show twice.
      bool leaks = true;
      for (int i = 0; i < 3 && leaks; ++i) {
        const std::int64_t before = held_bytes();
        std::thread(attempt, point, stays_full).join();
        leaks = held_bytes() > before;
      }
      if (leaks && complaint.empty()) complaint = "memory leaks";
      if (!complaint.empty()) return {complaint + ", at allocation " + std::to_string(point)};
    }
  }
  return {point > 1 ? "" : "nothing was allocated"};
}

Verdict survives_each_failure_of(const Function& f) {
  return survives_each_failure([&] { return f; });
}

Tensor branching_loop(const Tensor& x) {
  return sum(fori_loop(
      2,
      [&](const Tensor&, const Tensor& c) {
        return cond(
            sum(c) > 0, [&] { return sin(c); }, [&] { return c * x; });
      },
      x));
}

TEST_CASE("an allocation may fail anywhere in operators and derivatives") {
  CHECK(survives_each_failure_of(OF_X(einsum("ij,jk->ki", {softmax(x, 1), x[argsort(x[0])]}))));
  CHECK(survives_each_failure_of(OF_X(linalg::solve(x, abs(fft::fft(x))) + linalg::svd(x).S)));
  CHECK(survives_each_failure_of(gradient_of([](Tensor x) {
    const NameScope scope("a name too long for a short string");
    x.at(1) += where(x[0] > 0, log(x[0]), 0.0);
    return sum(x * x);
  })));
  CHECK(survives_each_failure_of(
      vmap(both_jacobians(gradient_of(OF_X(prod(x))))[1], {.chunk_size = 3})));
}

TEST_CASE("an allocation may fail anywhere in a trace") {
  CHECK(survives_each_failure_of(gradient_of(branching_loop)));
  const Function halves = OF_X(reshape(x, {-1, 2}) * x.size(0));
  CHECK(survives_each_failure_of(OF_X(make_graph(halves, {.mode = TraceMode::symbolic})(x)(x))));
  const Function signed_sine = OF_X(sum(x) > 0 ? sin(x) : -x);
  CHECK(survives_each_failure([&] { return aot_function(lift_branches(signed_sine)); }));
}

TEST_CASE("a tape goes on after an allocation fails") {
  const Function cube = custom_function(OF_X(x * x * x))
                            .with_vjp([](const Tensor& x, const Tensor&, const Tensor& dy) {
                              return 3 * x * x * dy;
                            });
  CHECK(survives_each_failure_of([&](const Tensor& x) {
    Tape tape;
    const Tensor watched = tape.watch(x);
    Tensor total = 0.0;
    for (int i = 0; i < 9; ++i) {
      try {
        total = total + cube(watched);
      } catch (const std::exception&) {
        total = total + cube(watched);
      }
    }
    return tape.gradient(sum(total), watched);
  }));
}

Tensor scalar_steps(const Tensor& x) {
  std::vector<Real> u = to_reals(x[0]);
  for (int i = 0; i < 600; ++i) u[i % 4] += u[i % 4] > 0 ? sin(u[0] * u[1]) / 90 : u[2];
  return from_reals(u) * u[3].tensor();
}

TEST_CASE("an allocation may fail anywhere in scalar code") {
  CHECK(survives_each_failure_of(jacfwd(scalar_steps)));
  CHECK(survives_each_failure_of(jacrev(checkpoint(scalar_steps, {.call_again = true}))));
  CHECK(survives_each_failure_of(gradient_of(checkpoint(OF_X(sum(x) > 0 ? sum(x * x) : x[0][0])))));
}

TEST_CASE("a scalar tape that outgrows memory is an error, and what it holds stays right") {
  Tape tape;
  Real x = 1, y = 1;
  tape.watch_in_place(x);
  double power = 0;
  const auto multiply = [&] {
    const FailingAllocations failing(40, true);
    for (;; ++power) y *= x;
  };
  CHECK_THROWS(multiply());
  CHECK(power > 100'000);
  CHECK(static_cast<double>(tape.gradient((y * x).tensor(), x)) == power + 1);
}

TEST_CASE_FIXTURE(Folder, "an allocation may fail anywhere in a save or a load") {
  const fs::path file = path / "x";
  CHECK(survives_each_failure_of(OF_X(save_npy(file, x), load_npy(file))));
  CHECK(survives_each_failure_of(OF_X(save_safetensors(file, x), load_safetensors(file, x))));
  CHECK(file_count() == 1);
}

TEST_CASE("an allocation may fail anywhere in jit") {
  CHECK(survives_each_failure([] { return jit(OF_X(sum(exp(x[0])))); }));
  const Function stores = OF_X(sum(cumsum(exp(expand(x[0][0], {x.shape()[0] * 50})), 0)));
  for (const bool is_dynamic : {false, true})
    CHECK(survives_each_failure([&] { return jit(stores, {.dynamic_shapes = is_dynamic}); }));
  const Function warm = gradient_of(jit(OF_X(sum(sort(x).values * x))));
  CHECK(survives_each_failure_of(warm));
}

std::int64_t resident_bytes() {
  std::int64_t size = 0, resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

TEST_CASE("a million grad and jit calls on 8 threads leave memory flat") {
  constexpr int calls = is_sanitized ? 20'000 : 1'000'000;
  constexpr int threads = 8, stages = 5, rounds = calls / threads / stages;
  const Function f = OF_X(sum(x * x)), slope = gradient_of(f), compiled = jit(slope),
                 through_jit = gradient_of(jit(f));
  std::vector<std::int64_t> held, resident;
  held.reserve(stages);
  resident.reserve(stages);
  std::barrier pause(threads, [&]() noexcept {
    held.push_back(held_bytes());
    resident.push_back(resident_bytes());
  });
  std::atomic<int> wrong = 0;
  std::vector<std::thread> workers;
  workers.reserve(threads);
  for (int i = 0; i < threads; ++i)
    workers.emplace_back([&, x = full({20}, 1.0 + i), twice = 2.0 + 2 * i] {
      for (int stage = 0; stage < stages; ++stage) {
        for (int round = 0; round < rounds; ++round) {
          const Tensor eager = round % 16 == 0 ? through_jit(x) : slope(x), fast = compiled(x);
          if (eager.data()[19] != twice || fast.data()[19] != twice) ++wrong;
        }
        pause.arrive_and_wait();
      }
    });
  for (std::thread& worker : workers) worker.join();
  CHECK(wrong == 0);
  // Far less than a byte a call. Only the first counts what goes through operator new exactly.
  CHECK(held.back() - held.front() < 4096);
  if (!is_sanitized) CHECK(resident.back() - resident.front() < 512 << 10);
}

}  // namespace
}  // namespace lamina::test
