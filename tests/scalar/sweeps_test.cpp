// Sweeps over long tapes: in several lanes, in either direction, and on several threads.
#include <lamina/cpu.h>

#include <barrier>
#include <thread>

#include "support/derivatives.h"

namespace swept_code {
namespace {

using namespace lamina;
using namespace lamina::test;
using Reals = std::vector<Real>;

// Long enough to fill many pages of cells. Each step reads the one before, and the inputs.
Reals diffused(const Reals& start, int steps) {
  const std::size_t n = start.size();
  Reals u = start;
  for (int step = 0; step < steps; ++step) {
    Reals next(n);
    for (std::size_t i = 0; i < n; ++i)
      next[i] = u[i] + 0.01 * sin(u[(i + 1) % n] * start[(i + step) % n]);
    u = std::move(next);
  }
  return u;
}

Tensor by_single_directions(const Function& f, const Tensor& x) {
  Tensors columns;
  for (const Tensor& axis : unbind(eye(x.size(0)))) columns.push_back(jvp(f, x, axis).second);
  return stack(columns, -1);
}

TEST_CASE("a Jacobian is right for any number of lanes, and however many tensors are made") {
  const Function once = [](const Tensor& x) { return from_reals(diffused(to_reals(x), 200)); };
  const Function one_term = [](const Tensor& x) { return diffused(to_reals(x), 200)[0].tensor(); };
  const Function in_turns = [](const Tensor& x) {
    const Reals first = to_reals(x);
    Tensors results;
    Reals u = first;
    for (int turn = 0; turn < 3; ++turn) {
      u = diffused(u, 60);
      results.push_back(from_reals(u));
      u = to_reals(tanh(results.back()) + x);
      u[0] *= first.back();
    }
    return stack(results);
  };
  for (const int n : {1, 2, 8, 9, 19})
    for (const Function& f : {once, one_term, in_turns}) {
      const Tensor x = linspace(0.2, 1.4, n), expected = by_single_directions(f, x);
      CHECK(near(jacrev(f)(x), expected));
      CHECK(near(jacfwd(f)(x), expected));
      CHECK(near(jacfwd(f, {.chunk_size = 4})(x), expected));
    }
}

TEST_CASE("jacfwd finds the tangents of Reals that nothing has read for long") {
  const Function f = [](const Tensor& x) {
    std::vector<Reals> states{to_reals(x)};
    Tensors results;
    for (int step = 0; step < 8; ++step) {
      states.push_back(diffused(states.back(), 3600 / static_cast<int>(x.numel())));
      results.push_back(states.back()[1].tensor());
    }
    results.push_back((states[4][0] * states[8][1]).tensor());
    results.push_back(states[1][2].tensor());
    return cat({stack(results), from_reals(std::span(states[2]).first(9))});
  };
  // The second has too many tangents to keep them all.
  for (const int n : {9, 900})
    CHECK(near(jacfwd(f)(linspace(0.2, 1.4, n)), jacrev(f)(linspace(0.2, 1.4, n))));
}

TEST_CASE("a long loop under jacfwd may convert at every step") {
  const Function f = [](Tensor u) {
    for (int step = 0; step < 2000; ++step) u = from_reals(diffused(to_reals(u), 5)) / 1.02;
    return u;
  };
  const Tensor x = linspace(0.2, 1.4, 10);
  CHECK(near(jacfwd(f)(x), jacrev(f)(x), 1e-9));
}

TEST_CASE("an infinite slope reaches only its own lanes") {
  const Function f = [](const Tensor& x) {
    Reals u = to_reals(x);
    for (std::size_t i = 0; i + 1 < u.size(); ++i) u[i] = sqrt(u[i] * u[i + 1]) + u[i + 1];
    return from_reals(u);
  };
  for (const int n : {5, 12}) {
    Tensor x = ones({n});
    x.at(0) = 0;
    const Tensor expected = by_single_directions(f, x);
    CHECK(same(expected(0, 0), tensor(inf)));
    CHECK(same(jacfwd(f)(x), expected));
    CHECK(same(jacrev(f)(x), expected));
  }
}

TEST_CASE("vmap of jvp takes directions that differ in what they leave out") {
  const Function f = [](const Tensor& x) { return from_reals(diffused(to_reals(sqrt(x)), 3)); };
  const Tensor x = linspace(0.5, 2, 4), directions = reshape(cos(linspace(0, 39, 40)), {10, 4}) *
                                                     (reshape(arange(40), {10, 4}) % 3 > 0);
  CHECK(near(vmap([&](const Tensor& v) { return jvp(f, x, v).second; })(directions),
             matmul(directions, transpose(jacrev(f)(x), 0, 1))));
}

// Each thread has a block of the cells. In each round a cell reads the one that is `reach` away.
Tensor in_blocks(const Tensor& x, std::size_t threads, int rounds, std::size_t reach) {
  const std::size_t n = x.size(0);
  std::array<Reals, 2> states{to_reals(x), Reals(n)};
  Reals totals(threads);
  std::barrier round_end(static_cast<std::ptrdiff_t>(threads));
  const auto work = [&](std::size_t thread) {
    for (int round = 0; round < rounds; ++round) {
      const Reals& u = states[round % 2];
      for (std::size_t i = thread * n / threads; i < (thread + 1) * n / threads; ++i) {
        const Real made = 0.9 * u[i] + 0.1 * sin(u[i] * u[(i + reach) % n]);
        totals[thread] += made * states[round % 2][0];
        states[1 - round % 2][i] = made;
      }
      round_end.arrive_and_wait();
    }
  };
  {
    std::vector<std::jthread> workers;
    for (std::size_t thread = 1; thread < threads; ++thread) workers.emplace_back(work, thread);
    work(0);
  }
  Real total = 0;
  for (const Real& each : totals) total += each;
  return from_reals({total, states[rounds % 2][n / 2], states[rounds % 2][n - 1]});
}

TEST_CASE("what threads recorded is swept as if one had") {
  const int before = num_threads();
  set_num_threads(3);
  for (const auto& [n, rounds, reach] :
       {std::tuple{30'000, 4, 1}, {30'000, 4, 15'000}, {600, 150, 1}, {600, 150, 301}}) {
    const auto on = [&, rounds = rounds, reach = reach](std::size_t threads) -> Function {
      return [=](const Tensor& x) { return in_blocks(x, threads, rounds, reach); };
    };
    const Tensor x = sin(linspace(0, n, n)), expected = jacrev(on(1))(x);
    for (const std::size_t threads : {2, 5}) {
      CHECK(near(jacrev(on(threads))(x), expected, 1e-10));
      CHECK(near(grad([&](const Tensor& y) { return on(threads)(y)[0]; })(x), expected[0], 1e-10));
    }
  }
  set_num_threads(before);
}

}  // namespace
}  // namespace swept_code
