#include "support/graphs.h"

namespace lamina::test {
namespace {

Tensor square_gap(const Tensor& x, const Tensor& p) { return x * x - p; }

Tensor newton_sqrt(const Tensor& x0, const Tensor& p) {
  return while_loop([&](const Tensor& x) { return any(abs(square_gap(x, p)) > 1e-14); },
                    [&](const Tensor& x) { return (x + p / x) / 2; }, x0);
}

// For systems that are close to the identity. It divides 0 by 0 if b is 0, as real solvers do.
const auto richardson = [](const auto& matvec, const auto& b) {
  const auto [target, as_tree] = ravel(b);
  const Tensor norm = linalg::vector_norm(target);
  const auto step = [&, split = as_tree, unit = target / norm](const Tensor&, const Tensor& v) {
    return v + unit - ravel(matvec(split(v))).first;
  };
  return as_tree(norm * fori_loop(40, step, zeros_like(target)));
};

// x = coupled(x, p), whose Jacobian in x is not symmetric.
using Unknowns = std::pair<Tensor, Tensor>;
Unknowns coupled(const Unknowns& x, const Tensor& p) {
  return {0.2 * sin(x.second * p) + p, 0.1 * x.first[0] * cos(x.first[1])};
}
Unknowns coupled_gap(const Unknowns& x, const Tensor& p) {
  return tree_map(std::minus(), x, coupled(x, p));
}
Unknowns iterated(const Unknowns& x0, const Tensor& p) {
  return fori_loop(
      30, [&](const Tensor&, const Unknowns& x) { return coupled(x, p); }, x0);
}

template <class Solver>
Function from_zero(Solver solver) {
  return OF_X(ravel(solver(Unknowns{zeros({2}), zeros({})}, x)).first);
}

}  // namespace

TEST_CASE("a warm start loses the loop's derivative, but not the root's") {
  const auto root = implicit_root(square_gap, newton_sqrt);
  CHECK(same(gradient_of(OF_X(newton_sqrt(tensor(3.0), x)))(tensor(9.0)), tensor(0.0)));
  CHECK(has_derivative(OF_X(root(3.0, x)), tensor(9.0), tensor(1.0 / 6)));
  CHECK(has_derivative(OF_X(root(x, 9.0)), tensor(2.0), tensor(0.0)));
}

TEST_CASE("a root has derivatives of any order, though its solvers read values") {
  const auto outside = [](const Tensor&, const Tensor& p) { return std::sqrt(p.item()); };
  const auto divide = [](const auto& matvec, const Tensor& b) {
    return b.item() / matvec(1.0).item();
  };
  const Function roots[] = {OF_X(implicit_root(square_gap, outside)(1.0, x)),
                            OF_X(implicit_root(square_gap, outside, divide)(1.0, x))};
  for (const Function& root : roots)
    for (const auto first : {gradient_of, slope_of})
      for (const auto second : {gradient_of, slope_of})
        for (const auto third : {gradient_of, slope_of})
          CHECK(near(third(second(first(root)))(tensor(4.0)), tensor(3.0 / 256)));
}

TEST_CASE("a root that is a tree has the derivatives of its converged iteration") {
  const Tensor p = tensor({0.7, -0.4}), batch = rand({3, 2});
  const Function unrolled = from_zero(iterated), slopes = both_jacobians(unrolled)[1];
  const auto flat_gap = [](const Unknowns& x, const Tensor& q) {
    return ravel(coupled_gap(x, q)).first;
  };
  for (const Function& root : {from_zero(implicit_root(flat_gap, iterated)),
                               from_zero(implicit_root(coupled_gap, iterated, richardson))}) {
    CHECK(has_derivative(root, p, slopes(p)));
    CHECK(has_second_derivative(root, p, both_jacobians(slopes)[1](p), 1e-10));
    const Function total = OF_X(sum(vmap(root)(x))),
                   expected = gradient_of(OF_X(sum(vmap(unrolled)(x))));
    CHECK(near(gradient_of(total)(batch), expected(batch)));
    CHECK(near(jit(gradient_of(total), {.dynamic_shapes = true})(batch), expected(batch)));
    CHECK(near(gradient_of(make_graph(total)(batch))(batch), expected(batch)));
  }
}

TEST_CASE("what the residual captures is differentiated, and may be gone by the backward pass") {
  const auto root = [](const Tensor& k) {
    const Tensor target = k * k * k;
    return implicit_root([&](const Tensor& x) { return square_gap(x, target); },
                         [&](const Tensor& x0) { return newton_sqrt(x0, target); })(1.0);
  };
  CHECK(has_derivative(root, tensor(4.0), tensor(3.0)));
  CHECK(has_second_derivative(root, tensor(4.0), tensor(0.375)));
}

TEST_CASE("an opaque solver runs under vmap and jit, and an unchosen root poisons nothing") {
  const auto outside = custom_function([](Tensor, Tensor p) {
                         return tensor(std::sqrt(p.item()));
                       }).opaque([](Tensor, Tensor p) { return p; });
  const Function chosen = OF_X(where(x > 0, implicit_root(square_gap, outside)(1.0, x), 0));
  CHECK(near(jit(vmap(gradient_of(chosen)))(tensor({4.0, -1.0, 0.0})), tensor({0.25, 0.0, 0.0})));
  CHECK(same(gradient_of(OF_X(implicit_root(square_gap, outside)(1.0, x)))(tensor(0.0)),
             tensor(nan)));
}

TEST_CASE("a root's derivatives scale with the seed, whatever the linear solver's tolerance") {
  const auto to_tolerance = [](const auto& matvec, const Tensor& b) {
    return while_loop([&](const Tensor& v) { return any(abs(b - matvec(v)) > 1e-11); },
                      [&](const Tensor& v) { return v + (b - matvec(v)) / 4; }, zeros_like(b));
  };
  const auto root = implicit_root(square_gap, newton_sqrt, to_tolerance);
  const Tensor p = tensor(2.25);
  for (const double size : {1e-200, 1e-12, 1e200}) {
    const Function f = OF_X(size * root(1.0, x));
    CHECK(has_derivative(f, p, size / 3, 1e-9));
    CHECK(has_second_derivative(f, p, -size * 2 / 27, 1e-9));
    CHECK(relatively_near(slope_of(OF_X(root(1.0, p + size * x)))(tensor(0.0)), size / 3, 1e-9));
  }
  // Each lane has a size of its own.
  const Tensor sizes = tensor({1.0, 1e-30, 0.0});
  const Function pulled = vmap(OF_X(vjp(OF_Z(root(1.0, z)), p).second(x)));
  CHECK(relatively_near(jit(pulled)(sizes), sizes / 3, 1e-9));
}

TEST_CASE("misuse of implicit_root") {
  const auto keep = [](const Tensor& x0, const Tensor&) { return x0; };
  const auto too_few = [](const Tensor& x, const Tensor& p) { return sum(x - p); };
  CHECK_FAILS(ShapeError, implicit_root(too_few, keep)(ones({3}), 1.0), "implicit_root",
              "1 elements", "3");
  CHECK_FAILS(DTypeError, implicit_root(square_gap, keep)(arange(3), 1.0), "implicit_root",
              "the solution");
  const auto wrong =
      implicit_root(square_gap, keep, [](const auto&, const Tensor& b) { return b[0]; });
  CHECK_FAILS(ShapeError, gradient_of(OF_X(sum(wrong(ones({3}), x))))(tensor(1.0)), "implicit_root",
              "linear_solve");
}

}  // namespace lamina::test
