#include "support/checks.h"

namespace lamina::test {
namespace {

// Three paths, of which two would be NaN or infinite where they are not taken.
Tensor three_pieces(const Tensor& input) {
  const Real x(input), y = sin(x) + x;
  if (x > 1) return (y * log(x - 1)).tensor();
  if (x < 0) return sqrt(-y).tensor();
  return Real(2).tensor();
}

template <class F>
Tensor one_at_a_time(F f, const Tensor& xs) {
  Tensors ys;
  for (const Tensor& x : unbind(xs)) ys.push_back(f(x));
  return stack(ys);
}

template <class F>
int count_runs(F f) {
  int runs = 0;
  vmap(lift_branches([&](const Tensor& x) { return ++runs, f(Real(x)); }))(counting({2}));
  return runs;
}

TEST_CASE("lift_branches gives each lane its own path, with every derivative") {
  const Tensor xs = tensor({-2.0, 0.0, 0.5, 1.0, 3.0});
  const auto lifted = lift_branches(three_pieces);
  const auto check = [&](auto transform) {
    CHECK(near(vmap(transform(lifted))(xs), one_at_a_time(transform(three_pieces), xs)));
  };
  check(std::identity());
  check([](auto f) { return jacrev(f); });
  check([](auto f) { return jacfwd(f); });
  check([](auto f) { return jacrev(jacrev(f)); });
  check([](auto f) { return jacfwd(jacrev(f)); });
  check([](auto f) { return jacrev(jacfwd(f)); });
  check([](auto f) { return jacfwd(jacfwd(f)); });
  const Tensor slopes = one_at_a_time(grad(three_pieces), xs);
  CHECK(near(vmap(lift_branches(grad(three_pieces)))(xs), slopes));
  CHECK(near(vmap(grad(lift_branches(lifted)))(xs), slopes));
  CHECK(near(grad([&](const Tensor& all) { return sum(vmap(lifted)(all)); })(xs), slopes));
  CHECK(near(jit(vmap(grad(lifted)))(xs), slopes));
  CHECK(near(map(grad(lifted), xs), slopes));
  CHECK(vmap(lifted)(zeros({0})).shape() == Shape{0});
  CHECK_FAILS(TransformError, vmap(three_pieces)(xs), "a comparison of Reals", "lift_branches");
}

TEST_CASE("lifted work before a fork is traced once, and a graph keeps every path") {
  const auto f = [](const Tensor& x) {
    const Tensor y = cond(
        sum(x) > 9, [&] { return -x; }, [&] { return x; });
    const Tensor z = sum(tanh(y * tensor({2.0})));
    if (z > 0) return x * z;
    return floor(z) ? x + z : x;
  };
  const auto graph = make_graph(lift_branches(f), {.mode = TraceMode::symbolic})(ones({3}));
  const std::string text = graph.graph().to_string();
  CHECK(mentions(text, {"tanh"}));
  CHECK(text.find("tanh") == text.rfind("tanh"));
  for (const double x : {-1.0, 0.0, 1.0, 5.0}) CHECK(near(graph(full({4}, x)), f(full({4}, x))));
}

TEST_CASE("lift_branches forks only on what it does not know") {
  CHECK(count_runs(
            [](const Real& x) { return abs(x) + fmin(x, 1) + fmax(x, 0) + max(x, Real(2)); }) == 1);
  CHECK(count_runs([](const Real& x) { return fpclassify(x) == FP_ZERO ? 1 : sin(x) / x; }) == 2);
  CHECK(count_runs([](const Real& x) {
          Real total;
          for (int i = 0; i < 100; ++i) total += (2 * x > 1 ? x : -x) + (1 < 2 * x ? i : 0);
          return total;
        }) == 2);

  const auto halve = lift_branches([](Tensor x, Tensor limit) {
    for (; limit > 1; limit /= 2) x /= 2;
    return x;
  });
  CHECK(same(halve(tensor(8.0), tensor(0x1p100)), tensor(0x1p-97)));
  CHECK(same(vmap(halve, {.in_dims = {0, none}})(full({2}, 8.0), tensor(0x1p100)),
             full({2}, 0x1p-97)));
  CHECK_FAILS(TransformError, vmap(halve)(ones({2}), ones({2})), "lift_branches", "64 paths",
              "while_loop", "where");
}

TEST_CASE("a lifted function may branch on an argument or a capture itself") {
  const Tensor flags = tensor({true, false}), x = tensor(2.0), expected = tensor({2.0, -2.0});
  CHECK(same(vmap(lift_branches([&](const Tensor& flag) { return flag ? x : -x; }))(flags),
             expected));
  const auto inside_a_loop = [&](const Tensor& flag) {
    return lift_branches([&] {
      return fori_loop(
          1, [&](const Tensor&, const Tensor& y) { return flag ? y : -y; }, x);
    })();
  };
  CHECK(same(vmap(inside_a_loop)(flags), expected));
}

TEST_CASE("a condition on borrowed memory is asked at each call of a graph") {
  double setting = 1;
  const Tensor live = borrow(&setting, {});
  const auto f = lift_branches([&](const Tensor& x) { return live > 0 ? x : -x; });
  const auto graph = make_graph(f)(tensor(2.0));
  setting = -1;
  CHECK(same(graph(tensor(2.0)), tensor(-2.0)));
}

TEST_CASE("a lifted function may borrow memory anew on each path") {
  double setting = 1;
  const auto f =
      jit(lift_branches([&](const Tensor& x) { return borrow(&setting, {}) > x ? x : -x; }));
  CHECK(same(f(0.5), tensor(0.5)));
  setting = -1;
  CHECK(same(f(0.5), tensor(-0.5)));
}

TEST_CASE("a lifted path that throws does so only for inputs that take it") {
  const auto f = lift_branches([](const Tensor& x) {
    if (x < 0) throw std::domain_error("negative");
    if (x > 9) throw std::range_error("large");
    return sqrt(x);
  });
  const auto check = [](const auto& slopes) {
    CHECK(near(slopes(tensor({1.0, 4.0})), tensor({0.5, 0.25})));
    CHECK_FAILS(std::domain_error, slopes(tensor({1.0, -4.0})), "negative");
    CHECK_FAILS(std::range_error, slopes(tensor({10.0, 4.0})), "large");
  };
  check(vmap(grad(f)));
  check(jit(vmap(grad(f))));
}

TEST_CASE("lifted code may hold loops and draw random numbers") {
  const auto f = lift_branches([](const Tensor& x) {
    const auto shrunk = [](const Tensor& start) {
      return while_loop([](const Tensor& y) { return y > 1; },
                        [](const Tensor& y) { return y / 2; }, start);
    };
    const Tensor slope = grad(shrunk)(x) + rand({});
    return slope > 0.9 ? shrunk(x * slope) : grad(shrunk)(x * x) * rand({});
  });
  const auto graph = make_graph(f)(tensor(1.0));
  for (const double x : {0.5, 3.0, 100.0}) {
    manual_seed(3);
    const Tensor expected = f(tensor(x));
    manual_seed(3);
    CHECK(near(graph(tensor(x)), expected));
  }
}

TEST_CASE("lift_branches refuses what it cannot join") {
  const auto run = [](auto f, BranchOptions options = {}) {
    vmap(lift_branches(f, options))(counting({2}));
  };
  CHECK_FAILS(ShapeError, run([](const Tensor& x) { return x > 0 ? x : ones({2}); }),
              "lift_branches", "[2]");
  CHECK_FAILS(TransformError, run([](const Tensor& x) {
                return std::pair{x, bool(x > 0)};
              }),
              "structure");
  CHECK_FAILS(TransformError, run([](const Tensor& x) { return x * sin(x).item(); }),
              "cannot read");
  Real outside;
  CHECK_FAILS(TransformError, run([&](const Tensor& x) { return outside = Real(x) * 2; }),
              "captured");
  int calls = 0;
  CHECK_FAILS(TransformError, run([&](const Tensor& x) { return x > ++calls ? x : -x; }),
              "same each time");
  CHECK_FAILS(TransformError, run(three_pieces, {.max_paths = 2}), "2 paths");
  CHECK_FAILS(ValueError, run(three_pieces, {.max_paths = 0}), "max_paths");
  CHECK_NOTHROW(run(three_pieces, {.max_paths = 3}));
}

}  // namespace
}  // namespace lamina::test
