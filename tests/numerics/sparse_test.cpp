// Sparse Jacobians and Hessians, against dense ones. Each call of one is a compilation, so most
// cases here look only at the pattern.
#include <thread>

#include "support/derivatives.h"
#include "support/sampler.h"

namespace lamina::test {
namespace {

Tensor dense_jacobian(const Function& f, const Tensor& x) {
  return reshape(both_jacobians(f)[1](x), {f(x).numel(), x.numel()});
}

Tensor entries_of(const Function& f, const Shape& shape) {
  return to_dense(sparse_jacobian(f).pattern(zeros(shape))) != 0;
}

// Whether the pattern is just the entries that are not 0 at some of many points.
Verdict has_tight_pattern(const Function& f, const Shape& shape) {
  Tensor seen = false;
  for (int i = 0; i < 40; ++i) seen = seen || dense_jacobian(f, randn(shape)) != 0;
  return same(entries_of(f, shape), seen);
}

Verdict has_sparse_jacobian(const Function& f, const Tensor& x) {
  return near(to_dense(sparse_jacobian(f)(x)), dense_jacobian(f, x));
}

Verdict has_sparse_hessian(const Function& f, const Tensor& x, std::int64_t entries) {
  const SparseMatrix found = sparse_hessian(f)(x);
  if (found.values.numel() != entries) return {std::to_string(found.values.numel()) + " entries"};
  return near(to_dense(found), dense_jacobian(gradient_of(f), x));
}

Tensor neighbours(const Tensor& x) { return x[slice(1, none)] * sin(x[slice(none, -1)]); }
Tensor chain_energy(const Tensor& x) { return sum(square(neighbours(x))); }

}  // namespace

TEST_CASE("to_dense adds repeated entries, and is differentiable") {
  const auto matrix = [](const Tensor& values) {
    return to_dense({tensor({0, 2, 2, 3}), tensor({1, 1, 0}, int32), values, {3, 2}});
  };
  CHECK(same(matrix(tensor({1.0, 2.0, 4.0})), tensor({{0.0, 3.0}, {0.0, 0.0}, {4.0, 0.0}})));
  CHECK(
      has_derivative(OF_X(sum(matrix(x) * counting({3, 2}))), ones({3}), tensor({1.0, 1.0, 4.0})));
  CHECK(same(to_dense({zeros({1}, int64), zeros({0}, int64), zeros({0}), {0, 3}}), zeros({0, 3})));
}

TEST_CASE("to_dense refuses a malformed matrix") {
  const Tensor starts = tensor({0, 1, 2}), columns = tensor({0, 1}), values = ones({2});
  CHECK_FAILS(Error, to_dense({}), "to_dense", "crow_indices");
  CHECK_FAILS(ShapeError, to_dense({starts, columns, values, {3, 2}}), "to_dense", "3 rows");
  CHECK_FAILS(ShapeError, to_dense({starts, columns, ones({3}), {2, 2}}), "col_indices");
  CHECK_FAILS(DTypeError, to_dense({starts, values, values, {2, 2}}), "int64");
  CHECK_FAILS(IndexError, to_dense({starts, columns, values, {2, 1}}), "to_dense", "column");
  CHECK_FAILS(ValueError, to_dense({tensor({0, 3, 2}), columns, values, {2, 2}}), "ascend");
  CHECK_FAILS(ValueError, to_dense({tensor({0, 1, 1}), columns, values, {2, 2}}), "ascend");
}

TEST_CASE("the pattern follows each family of primitives") {
  const Tensor index = tensor({2, 0, 2}), band = tril(triu(ones({3, 3})), 1);
  const Tensor picks = tensor({{0, 3, 3, 1}, {1, 1, 1, 1}, {2, 0, 3, 2}});
  const Function functions[] = {
      OF_X(x[0] * exp(x)),
      OF_X(flip(transpose(x, 0, 1), {0})[slice(none, none, 2)]),
      OF_X(cat({x[1], zeros({2}), flatten(roll(x, {1}, {1}))})),
      OF_X(prod(unfold(x, 1, 2, 1), {-1})),
      OF_X(logsumexp(x, {0})),
      OF_X(cumsum(x, 0) + flip(cumprod(x, 1), {0})),
      OF_X(index_select(x, 0, index)),
      OF_X(index_add(x, 0, index, flip(x, {1}))),
      OF_X(scatter(x, 1, picks, roll(x, {1}, {0}))),
      OF_X(scatter_add(zeros_like(x), 1, picks, x)),
      OF_X(slice_scatter(x, x[slice(2, 3)], {.start = 0, .end = 1})),
      OF_X(matmul(x, transpose(x, 0, 1))),
      OF_X(matmul(band, x)),
      OF_X(matmul(reshape(x, {2, 2, 3}), stack({band, eye(3)}))),
      OF_X(diag_embed(x[0]) + eye(4) * x[1] + tril(expand(x[2], {4, 4}))),
      OF_X(linalg::solve(reshape(x, {3, 2, 2}), ones({2}))),
      OF_X(floor(x[0]) + detach(x[1]) * x[2]),
      OF_X(abs(complex(x[0], x[1])).to(float32)),
  };
  for (const Function& f : functions) {
    CAPTURE(&f - functions);
    CHECK(has_tight_pattern(f, {3, 4}));
  }
}

TEST_CASE("the pattern holds for every input") {
  const Function second = OF_X(x[1]), third = OF_X(square(x[2])), running = OF_X(cumsum(x, 0)),
                 flipped = OF_X(flip(x, {0}));
  const Function either = OF_X(cond(x[0] > 0, running, flipped, x));
  const Function functions[] = {
      OF_X(where(x[0] > 0, x[1], x[2])),
      OF_X(maximum(x[0], x[1]) + amax(x[2])),
      OF_X(sort(x).values),
      OF_X(x[0][argmax(x[1])]),
      OF_X(index_put(x[0], {argmax(x[1])}, x(2, 0))),
      OF_X(cond(x(0, 0) > 0, second, third, x)),
      OF_X(cond(sum(arange(20)) > 0, second, third, x)),
      OF_X(vmap(either)(x)),
  };
  for (const Function& f : functions) {
    CAPTURE(&f - functions);
    CHECK(has_tight_pattern(f, {3, 2}));
  }
  const auto picked = sparse_jacobian([](Tensor x, Tensor index) { return square(x[index]); });
  CHECK(same(to_dense(picked(counting({3}), tensor({2}))), tensor({{0.0, 0.0, 4.0}})));
  CHECK(same(to_dense(picked(counting({3}), tensor({1}))), tensor({{0.0, 2.0, 0.0}})));
}

TEST_CASE("the pattern follows loops") {
  const auto spread = [](const Tensor&, const Tensor& x) { return x + sin(roll(x, {1})); };
  const auto write = [](const Tensor& i, Tensor x) {
    x.at(2 * i) += sin(x[2 * i + 1]);
    return x;
  };
  const auto delay = [](const Tensor& last, const Tensor& x) { return std::pair{x, last * x}; };
  const auto swap = [](const Tensor&, const Tensor& x) { return sin(flip(x, {0})); };
  const auto scale = [](const Tensor& x) { return 1.5 * roll(x, {2}); };
  const Function grown =
      OF_X(while_loop([](const Tensor& y) { return sum(y * y) < 30; }, scale, x));
  const Function functions[] = {
      OF_X(fori_loop(0, spread, x)),
      OF_X(fori_loop(2, spread, x)),
      OF_X(fori_loop(20, spread, x)),
      OF_X(fori_loop(5, swap, x)),
      OF_X(fori_loop(3, write, x)),
      OF_X(scan(delay, tensor(1.0), x).second),
      OF_X(scan(delay, x[2], x, {.reverse = true}).second),
      OF_X(checkpoint(neighbours)(x)),
      gradient_of(OF_X(sum(fori_loop(3, write, x)))),
      grown,
  };
  for (const Function& f : functions) {
    CAPTURE(&f - functions);
    CHECK(has_tight_pattern(f, {6}));
  }
  CHECK(has_sparse_jacobian(OF_X(fori_loop(3, write, grown(x))), rand({6})));
  CHECK(has_sparse_hessian(OF_X(sum(sin(grown(x)))), rand({6}), 18));
}

TEST_CASE("the pattern is that of a custom function's rule, in the mode that it has") {
  const auto through = custom_function([](Tensor x) {
                         return round(x);
                       }).with_jvp([](Tensor, Tensor, Tensor t) { return roll(t, {1}); });
  CHECK(has_tight_pattern(through, {4}));

  const auto like = [](Tensor x) { return x; };
  const auto reversed = custom_function([](Tensor x) {
                          std::vector<double> values = x.to_vector();
                          std::ranges::reverse(values);
                          return tensor(values);
                        }).opaque(like);
  const auto pull_only = reversed.with_vjp([=](Tensor, Tensor, Tensor g) { return reversed(g); });
  const auto push_only = reversed.with_jvp([=](Tensor, Tensor, Tensor t) { return reversed(t); });
  const Tensor point = rand({5});
  CHECK(near(to_dense(sparse_jacobian(OF_X(cat({pull_only(x), x})))(point)),
             cat({flip(eye(5), {0}), eye(5)})));
  CHECK(has_sparse_jacobian(OF_X(sum(push_only(x))), point));
  CHECK_FAILS(TransformError, sparse_jacobian(reversed)(point), "opaque", "rule");
}

TEST_CASE("dense rows and columns are found by the other mode") {
  const Tensor point = rand({40});
  const auto with_total = OF_X(cat({neighbours(x) * x[0], sum(square(x), {0}, true)}));
  CHECK(has_sparse_jacobian(with_total, point));
  CHECK(has_sparse_jacobian(OF_X(sum(sin(reshape(x, {5, 8})), {1}) * x[0]), point));
  CHECK(has_sparse_jacobian(OF_X(cumsum(sin(x), 0)), point));
  CHECK(has_sparse_hessian(OF_X(chain_energy(x) * x[7]), point, 118 + 2 * 37));

  // With a product for each column, these would take 80 GB.
  const std::int64_t n = 100'000;
  const Tensor large = rand({n});
  const SparseMatrix jacobian = sparse_jacobian(with_total)(large);
  CHECK(near(jacobian.values[slice(-n, none)], 2 * large));
  const SparseMatrix arrow =
      sparse_hessian(OF_X(sum(sin(x)) * x[-1]), {.lower_triangle = true})(large);
  CHECK(arrow.values.numel() == 2 * n - 1);
  CHECK(near(arrow.values[slice(-n, -1)], cos(large[slice(none, -1)])));
}

TEST_CASE("the Hessian of an energy on a mesh is assembled from its elements'") {
  // Elements repeat nodes, and nodes 0 and 1 are held at values that are an argument.
  const Tensor elements = Sampler(1).integers({40, 3}, 0, 14), held = rand({2}), free = rand({12});
  const auto energy = [&](const Tensor& x, const Tensor& boundary) {
    const Tensor corners = cat({boundary, x})[elements];
    return sum(sin(prod(corners, {1}))) + sum(pow(x, 3)) + x[4] * x[9];
  };
  const Tensor expected = hessian(energy)(free, held),
               whole = to_dense(sparse_hessian(energy)(free, held));
  CHECK(near(whole, expected));
  CHECK(same(whole, transpose(whole, 0, 1)));
  CHECK(
      near(to_dense(sparse_hessian(energy, {.lower_triangle = true})(free, held)), tril(expected)));
}

TEST_CASE("running sums do not make the search for the pattern quadratic") {
  const Tensor large = zeros({200'000});
  CHECK(sparse_jacobian(OF_X(cumsum(x, 0)[-1])).pattern(large).values.numel() == 200'000);
  const auto shared = OF_X(x * cumsum(expand(x[slice(0, 100)], {2000, 100}), 0)(-1, 0));
  CHECK(sparse_jacobian(shared).pattern(large).values.numel() == 399'999);
  CHECK_FAILS(ValueError, sparse_jacobian(OF_X(x * sum(x))).pattern(large), "sparse_jacobian",
              "too dense");
}

TEST_CASE("a sparse Hessian is symmetric, or its lower triangle") {
  const Tensor x = rand({9});
  const Tensor whole = to_dense(sparse_hessian(chain_energy)(x));
  CHECK(same(whole, transpose(whole, 0, 1)));
  CHECK(near(whole, hessian(chain_energy)(x)));
  const SparseMatrix lower = sparse_hessian(chain_energy, {.lower_triangle = true}).pattern(x);
  CHECK(same(lower.crow_indices, tensor({0, 1, 3, 5, 7, 9, 11, 13, 15, 17})));
  CHECK(same(lower.values, ones({17})));
}

TEST_CASE("a sparse derivative may have no entries") {
  CHECK(has_sparse_hessian(OF_X(sum(x)), ones({3}), 0));
  CHECK(sparse_jacobian(OF_X(x)).pattern(zeros({0})).shape == Shape{0, 0});
}

TEST_CASE("sparse derivatives take trees, numbers and anything else") {
  using Pair = std::pair<Tensor, Tensor>;
  const auto f = [](Tensor weight, const Pair& p) {
    return Pair{weight * p.first * p.second, p.second};
  };
  const SparseMatrix found = sparse_jacobian<1>(f)(2.0, Pair{tensor({1.0, 3.0}, float32), 5.0});
  CHECK(near(to_dense(found), tensor({{10.0, 0.0, 2.0}, {0.0, 10.0, 6.0}, {0.0, 0.0, 1.0}})));

  struct Mesh {
    std::vector<std::int64_t> nodes;
  } mesh{{1}};
  const auto on_mesh =
      sparse_jacobian([](Tensor x, const Mesh& m, double k) { return k * x[tensor(m.nodes)]; });
  CHECK(same(on_mesh.pattern(ones({3}), mesh, 2.0).col_indices, tensor({1})));
  mesh.nodes = {2, 0};
  CHECK(same(on_mesh.pattern(ones({3}), mesh, 2.0).col_indices, tensor({2, 0})));
}

TEST_CASE("a frozen sparse derivative is traced once a signature, by any number of threads") {
  std::atomic<int> traces = 0;
  const auto f =
      sparse_jacobian([&](const Tensor& x) { return ++traces, square(x); }, {.frozen = true});
  Tensor theirs;
  std::thread other([&] { theirs = f(counting({3})).values; });
  const Tensor ours = f(ones({3})).values;
  other.join();
  CHECK(all_near({ours, theirs}, {full({3}, 2.0), 2 * counting({3})}));
  CHECK(traces == 1);
  CHECK(f.pattern(ones({4})).values.numel() == 4);
  CHECK(traces == 2);
}

TEST_CASE("sparse derivatives work under other transforms") {
  const Tensor point = rand({5}), points = rand({2, 5});
  const auto sparse = sparse_hessian(chain_energy);
  const Function found = OF_X(to_dense(sparse(x))), expected = hessian(chain_energy);
  CHECK(has_derivative(found, point, jacfwd(expected)(point)));
  CHECK(near(to_dense(vmap(sparse)(points)), vmap(expected)(points)));
  const auto any_size = jit(sparse, {.dynamic_shapes = true});
  for (const Tensor& x : {point, rand({3})}) CHECK(near(to_dense(any_size(x)), expected(x)));

  const Function by_capture = [&](const Tensor& k) {
    return sum(sparse_jacobian(OF_X(k * k * x))(point).values);
  };
  CHECK(near(gradient_of(by_capture)(tensor(3.0)), tensor(30.0)));
}

TEST_CASE("misuse of sparse derivatives") {
  CHECK_FAILS(DTypeError, sparse_jacobian(OF_X(x))(arange(3)), "sparse_jacobian", "argument 0",
              "int64");
  CHECK_FAILS(DTypeError, sparse_jacobian(OF_X(x > 0))(ones({3})), "sparse_jacobian", "the output");
  CHECK_FAILS(ShapeError, sparse_hessian(OF_X(x))(ones({3})), "sparse_hessian", "one number");
  CHECK_FAILS(Error, sparse_hessian(OF_X(x))(Tensor()), "sparse_hessian", "argument 0");
  CHECK_FAILS(TransformError, sparse_jacobian(OF_X(x > 0 ? x : -x))(1.0), "cond");
}

}  // namespace lamina::test
