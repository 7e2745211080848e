// lift_branches around small functions of Reals, in a trace that records them.
#include "scalar/loops.h"
#include "support/graphs.h"

namespace scalar_loops {
namespace {

using namespace lamina;
using namespace lamina::test;

Real minmod(const Real& a, const Real& b) noexcept {
  if (a * b <= 0) return 0;
  if (abs(a) < abs(b)) return a;
  return b;
}

template <class Limiter>
Function advection(Limiter limiter) {
  return [limiter](const Tensor& start) {
    Reals now = to_reals(start), next = now;
    for (int step = 0; step < 6; ++step) {
      Real fastest = 0;
      for (const Real& each : now) fastest = max(fastest, abs(each));
      for (std::size_t i = 1; i + 1 < now.size(); ++i)
        next[i] = now[i] - 0.3 / fastest * limiter(now[i] - now[i - 1], now[i + 1] - now[i]);
      now.swap(next);
    }
    return sum_of_squares(now).tensor();
  };
}

Real checked(const Real& a) {
  if (a < 0) throw std::domain_error("negative");
  return a;
}

struct Owner {
  std::unique_ptr<Real> value;
};
struct Sharer {
  std::shared_ptr<Real> value;
};

}  // namespace
}  // namespace scalar_loops

template <class Holder>
  requires std::same_as<Holder, scalar_loops::Owner> || std::same_as<Holder, scalar_loops::Sharer>
struct lamina::TreeNode<Holder> {
  static Real flatten(const Holder& holder) { return *holder.value; }
  static Holder unflatten(const Real& value) { return {std::make_unique<Real>(value)}; }
};

namespace scalar_loops {
namespace {

TEST_CASE("a lifted limiter becomes selects, which are right on inputs that take other paths") {
  const Function lifted = advection(lift_branches(minmod));
  const Tensor x = input_of_size(200);
  const Graph graph = traced(lifted, x).graph();
  CHECK(node_count(graph) < 400);
  CHECK(nodes_named(graph, "cond").empty());
  const auto compiled = jit(gradient_of(lifted));
  for (const Tensor& input : {x, -square(x), sqrt(arange(200) + 1.0), floor(4 * x)})
    CHECK(near(compiled(input), gradient_of(advection(minmod))(input), 1e-10));
}

TEST_CASE("the error for a bare if names both ways out") {
  const auto bare = [](const Real& a, const Real& b) { return a < b ? a : b; };
  CHECK_FAILS(TransformError, jit(advection(bare))(input_of_size(10)),
              "lamina::lift_branches(limiter<T>)(a, b)", "eager scalar tape");
}

TEST_CASE("a side that is not taken gives no NaN, and keeps the dtype") {
  const auto root = lift_branches([](const Real& a) { return a > 0 ? sqrt(a) : Real(-1); });
  const Function f = [&](const Tensor& x) {
    Real total = 0;
    for (const Real& each : to_reals(x)) total += root(each * 4);
    return total.tensor();
  };
  for (const DType dtype : {float64, float32})
    for (const int copies : {1, 500}) {
      const Tensor x = tile(tensor({1.0, 0.0, -1.0}), {copies}).to(dtype);
      CHECK(same(traced(f, x)(x), zeros({}, dtype)));
      CHECK(same(traced(gradient_of(f), x)(x), tile(tensor({1.0, 0.0, 0.0}), {copies}).to(dtype)));
    }
}

TEST_CASE("a path that throws does so for the inputs that take it, whatever uses its result") {
  const Function passed_on = OF_X(lift_branches(checked)(to_reals(x)[0]).tensor());
  const Function unused = [](const Tensor& x) {
    lift_branches(checked)(to_reals(x)[0]);
    return x[0];
  };
  const Tensor good = tensor({{1.0}, {2.0}}), bad = tensor({{1.0}, {-2.0}});
  for (const Function& f : {passed_on, unused}) {
    const auto mapped = traced(vmap(f), good);
    CHECK(same(mapped(good), tensor({1.0, 2.0})));
    CHECK_THROWS_AS(mapped(bad), std::domain_error);
    CHECK_THROWS_AS(traced(gradient_of(f), good[1])(bad[1]), std::domain_error);
  }
}

TEST_CASE("a condition on a constant tensor, or one that was met before, does not fork") {
  const Tensor setting = tensor({2.0});
  int runs = 0;
  const auto choose = lift_branches([&](const Real& a, const Real& b, const Real& gain) noexcept {
    ++runs;
    Real result = gain * gain > 3 ? a : -a;
    if (a == b) result *= 2;
    if (b == a) result += 1;
    return result;
  });
  const auto graph = traced(
      [&](const Tensor& x) {
        const Reals r = to_reals(x);
        return choose(r[0], r[1], to_reals(setting)[0]).tensor();
      },
      ones({2}));
  CHECK(runs == 2);
  CHECK(same(graph(tensor({3.0, 3.0})), tensor(7.0)));
  CHECK(same(graph(tensor({3.0, 4.0})), tensor(3.0)));
}

TEST_CASE("a lifted function of tensors does the work on Reals before a fork once") {
  int runs = 0;
  const auto f = lift_branches([&](const Tensor& x) {
    ++runs;
    const Real a(x[0]), b(x[1]), product = a * b;
    Real result = sin(b);
    if (a > 1) result *= 2;
    if (product * b > 0) result += 1;
    if (product * b > 0) result *= 3;
    return result.tensor();
  });
  CHECK(nodes_named(traced(f, ones({2})).graph(), "sin").size() == 1);
  CHECK(runs == 4);
}

TEST_CASE("a lifted function gets trees of its own, which need not be copyable") {
  const auto twice = lift_branches([](const std::vector<Owner>& owners) {
    return Owner{std::make_unique<Real>(2 * *owners[0].value)};
  });
  std::vector<Owner> owners;
  owners.push_back({std::make_unique<Real>(3)});
  CHECK(*twice(owners).value == 6);

  const Sharer shared{std::make_shared<Real>(3)};
  CHECK(lift_branches([](const Sharer& own) { return *own.value *= 2; })(shared) == 6);
  CHECK(*shared.value == 3);
}

}  // namespace
}  // namespace scalar_loops
