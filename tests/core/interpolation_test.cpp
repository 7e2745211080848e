// interp and searchsorted, on unusual tables and queries.
#include <algorithm>

#include "support/every_way.h"
#include "support/graphs.h"

namespace lamina::test {
namespace {

TEST_CASE("interp follows NumPy") {
  const Tensor xp = tensor({1, 2, 2, 4}), fp = tensor({3.0, 2.0, 6.0, 0.0});
  const Tensor x = tensor({-inf, 1.0, 1.5, 2.0, 3.5, 4.0, inf, nan});
  CHECK(same(interp(x, xp, fp), tensor({3.0, 3.0, 2.5, 6.0, 1.5, 0.0, 0.0, nan})));
  CHECK(same(interp(x, xp, fp, {.left = -1, .right = 9}),
             tensor({-1.0, 3.0, 2.5, 6.0, 1.5, 0.0, 9.0, nan})));
  CHECK(same(interp(tensor({0, 1, 2}), tensor({1}), tensor({5}), {.right = 7}),
             tensor({5.0, 5.0, 7.0})));
  CHECK(
      near(interp(tensor({-1.0, 0.0, 6.0}), tensor({3.0, 5.0}), tensor({1.0, 2.0}), {.period = 4}),
           tensor({1.0, 1.5, 1.5})));
  CHECK(same(interp(0.5, tensor({0, 1}), tensor({Complex(0, 2), Complex(2, 0)})),
             tensor(Complex(1, 1))));
  CHECK(same(interp(tensor({0.0, 0.25, 0.75, 1.5}), arange(3), tensor({1.0, inf, inf})),
             tensor({1.0, inf, inf, inf})));
  CHECK(same(interp(zeros({0, 2}), xp, fp), zeros({0, 2})));
  CHECK_FAILS(ShapeError, interp(x, xp, ones({3})), "interp", "one length");
  CHECK_FAILS(ShapeError, interp(x, ones({0}), ones({0})), "interp", "not empty");
  CHECK_FAILS(ValueError, interp(x, xp, fp, {.period = 0}), "interp", "period");
}

TEST_CASE("interp has finite slopes at its points, at a jump and outside") {
  const Tensor xp = tensor({1.0, 2.0, 4.0, 4.0}), fp = tensor({3.0, 2.0, 6.0, 0.0});
  CHECK(has_derivative(OF_X(sum(interp(x, xp, fp))), tensor({-inf, 1.0, 2.0, 4.0, inf}),
                       tensor({0.0, -1.0, 2.0, 0.0, 0.0})));
  const Tensor at = tensor({0.0, 2.5, 4.0});
  CHECK(has_derivative(OF_X(sum(interp(at, x, fp))), xp, tensor({0.0, -1.5, -0.5, 0.0})));
  CHECK(has_derivative(OF_X(sum(interp(at, xp, x))), fp, tensor({1.0, 0.75, 0.25, 1.0})));
  CHECK(has_derivative(OF_X(interp(x, xp, tensor({nan, 2.0, 6.0, inf}))), 3.0, 2.0));
}

TEST_CASE("interp reads a descending table") {
  const Tensor xp = tensor({4.0, 2.0, 2.0, 1.0}), fp = tensor({0.0, 6.0, 2.0, 3.0});
  const Tensor at = tensor({0.0, 1.0, 1.5, 2.0, 3.5, 4.0, 5.0});
  const Tensor values = tensor({3.0, 3.0, 2.5, 6.0, 1.5, 0.0, 0.0});
  CHECK(always_gives(OF_X(interp(x, xp, fp)), at, values));
  const Tensor table = stack({xp, fp});
  CHECK(always_gives(vmap(OF_X(interp(at, x[0], x[1]))), stack({table, flip(table, {1})}),
                     stack({values, values})));
  CHECK(same(interp(tensor({0, 5}), xp, fp, {.left = -1, .right = 9}), tensor({-1.0, 9.0})));
  CHECK(always_has_derivative(OF_X(interp(x, xp, fp)), 2.0, -3.0));
  CHECK(always_has_derivative(OF_X(interp(3.5, x[0], x[1])), table,
                              tensor({{2.25, 0.75, 0.0, 0.0}, {0.75, 0.25, 0.0, 0.0}})));
}

TEST_CASE("a table that is in no order is refused") {
  const Function read = OF_X(interp(0.5, x, ones_like(x)));
  CHECK(always_refuses(read, tensor({0.0, 2.0, 1.0}), {"interp", "sort(xp)"}));
  for (const Tensor& xp : {tensor({0.0, nan, 1.0}), tensor({0.0, 1.0, nan})})
    CHECK_FAILS(ValueError, read(xp), "interp", "NaN");
  for (const int count : {1, 3}) CHECK(same(read(full({count}, nan)), nan));
  CHECK_FAILS(ValueError, grad(read)(tensor({1.0, 0.0, 2.0})), "interp");
  CHECK_FAILS(ValueError, interp(0.5, tensor({0.0, inf}), ones({2}), {.period = 3}), "finite");

  const Function find = OF_X(searchsorted(x, 1.5));
  CHECK(always_refuses(find, tensor({2.0, 1.0}), {"searchsorted", "sorter"}));
  CHECK_FAILS(ValueError, find(tensor({nan, 1.0})), "NaN last");
  CHECK(same(find(tensor({-inf, 1.0, 1.0, inf, nan, nan})), tensor(3)));
  CHECK_FAILS(ValueError, searchsorted(arange(2), 1, false, false, tensor({1, 0})), "ascend");
}

TEST_CASE("a loop checks a captured table once, and a branch only if it is taken") {
  const Function iterate = [](const Tensor& xp) {
    return fori_loop(
        3, [&](const Tensor&, const Tensor& y) { return interp(y, xp, xp + 1); }, zeros({}));
  };
  const Tensor xp = tensor({9.0, 5.0, 0.0}), unsorted = tensor({0.0, 9.0, 5.0});
  CHECK(always_gives(iterate, xp, tensor(3.0)));
  CHECK(always_refuses(iterate, unsorted, {"interp"}));
  const Graph graph = traced(iterate, xp).graph();
  const std::ptrdiff_t outside_the_loop = std::ranges::count(graph.nodes(), "min", &Node::op);
  CHECK(outside_the_loop > 0);
  CHECK(std::ssize(nodes_named(graph, "min")) == outside_the_loop);
  const Function guarded = OF_X(cond(
      x > 0, [&] { return interp(x, unsorted, xp); }, [&] { return x; }));
  CHECK(always_gives(guarded, tensor(-1.0), tensor(-1.0)));
}

TEST_CASE("interp is level towards a point at infinity") {
  const Tensor xp = tensor({-inf, 0.0, 1.0, inf}), fp = tensor({7.0, 3.0, 1.0, 5.0});
  const Tensor at = tensor({-inf, -2.0, 0.0, 0.5, 1.0, 2.0, inf});
  CHECK(always_gives(OF_X(interp(x, xp, fp)), at, tensor({7.0, 3.0, 3.0, 2.0, 1.0, 1.0, 5.0})));
  CHECK(always_has_derivative(OF_X(sum(interp(x, xp, fp))), at,
                              tensor({0.0, 0.0, -2.0, -2.0, 0.0, 0.0, 0.0})));
  CHECK(always_has_derivative(OF_X(sum(interp(at, xp, x))), fp, tensor({1.0, 2.5, 2.5, 1.0})));
  CHECK(always_has_derivative(OF_X(sum(interp(at, x, fp))), xp, tensor({0.0, 3.0, 1.0, 0.0})));
  const Tensor line = tensor({-inf, inf}), ray = tensor({0.0, inf});
  CHECK(same(interp(3.0, line, tensor({2.0, 2.0})), 2.0));
  // These lines could have any slope.
  CHECK(same(interp(3.0, line, tensor({1.0, 2.0})), nan));
  CHECK(same(interp(tensor({0.0, 3.0}), ray, ray), tensor({0.0, nan})));
}

TEST_CASE("interp neither overflows nor cancels") {
  const Tensor wide = tensor({-1e308, 1e308});
  CHECK(always_gives(OF_X(interp(x, wide, wide)), tensor({-1e308, 5e307, 1e308}),
                     tensor({-1e308, 5e307, 1e308})));
  CHECK(always_has_derivative(OF_X(interp(x, wide, tensor({0.0, 1e308}))), 5e307, 0.5));
  CHECK(relatively_near(interp(-1e-10, tensor({-1e10, 0.0}), tensor({1e10, 0.0})), 1e-10));
}

TEST_CASE("interp keeps every digit of integer abscissae") {
  const std::int64_t time = 1'700'000'000'000'000'000;
  const Tensor fp = tensor({0.0, 8.0}, float32);
  CHECK(always_gives(OF_X(interp(x, tensor({time, time + 4}), fp)), time + tensor({-1, 1, 3, 5}),
                     tensor({0.0, 2.0, 6.0, 8.0}, float32)));
  CHECK(near(interp(0, tensor({INT64_MIN, INT64_MAX}), fp), tensor(4.0, float32)));
  CHECK(same(interp(1.7e9 + 1, tensor({1'700'000'000, 1'700'000'004}), fp), tensor(2.0, float32)));
  CHECK(same(interp(tensor(time + 1), tensor({0, 4}), fp, {.period = 10}), tensor(2.0, float32)));
}

TEST_CASE("interp keeps a NaN query, and is exact beside an ordinate that is not finite") {
  const Tensor at = tensor({nan, 1.0, -inf, inf});
  CHECK(always_gives(OF_X(interp(x, ones({1}), tensor({5.0}))), at, tensor({nan, 5.0, 5.0, 5.0})));
  CHECK(same(interp(at, tensor({0, 1, 1}), tensor({1.0, inf, inf})), tensor({nan, inf, 1.0, inf})));
  const Tensor fp = tensor({nan, 2.0, inf});
  CHECK(always_gives(OF_X(interp(x, arange(3), fp)), tensor({0.5, 1.0, 1.5, 2.0}),
                     tensor({nan, 2.0, inf, inf})));
  CHECK(always_has_derivative(OF_X(interp(1.0, arange(3), x)), fp, tensor({0.0, 1.0, 0.0})));
}

}  // namespace
}  // namespace lamina::test
