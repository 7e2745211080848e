// The ways in which a loop nest departs from one plain body: edges, bundled rows, a row in each
// lane, and runs.
#include "support/checks.h"
#include "support/sampler.h"

namespace lamina::test {
namespace {

std::size_t occurrences(const std::string& text, std::string_view phrase) {
  std::size_t count = 0;
  for (std::size_t at = text.find(phrase); at != std::string::npos; at = text.find(phrase, at + 1))
    ++count;
  return count;
}

// The neighbour before or after each element, with each kind of boundary.
Tensor neighbours(const Tensor& x, int axis, int kind) {
  const Dim n = x.shape()[axis];
  switch (kind) {
    case 0: return roll(x, 1, axis);
    case 1: return cat({narrow(x, axis, 2, n - 2), sin(narrow(x, axis, 0, 2))}, axis);
    case 2: return cat({ones_like(narrow(x, axis, 0, 1)), narrow(x, axis, 0, n - 1)}, axis);
    default:
      return slice_scatter(x, narrow(x, axis, 0, n - 2) - narrow(x, axis, 2, n - 2),
                           {axis, 1, n - 1});
  }
}

Tensors stencils(const Tensor& u, const Tensor& weights) {
  Tensor x = u;
  for (int stage = 0; stage < 4; ++stage)
    x = u + 0.5 * weights * neighbours(x, stage % u.dim(), stage);
  const Dim n = u.shape()[-1];
  const Tensor positions = arange(n - 1),
               looked_up = nn::pad(index_select(u, -1, positions), {1, 0});
  const Tensor levels = floor(neighbours(u, -1, 2));  // with ties
  return {x,
          sum(square(neighbours(exp(u), -1, 1)), -1),
          looked_up * u,
          argmax(levels, -1).to(float64),
          any(neighbours(u, -1, 2) == 1, -1).to(float64),
          index_add(u, -1, arange(n) % 7, neighbours(u, -1, 0))};
}

TEST_CASE("stencils and their adjoints equal eager's, at the edges too") {
  Sampler sampler(1);
  const auto both = [](const Tensor& u, const Tensor& weights) {
    auto [outputs, pullback] = vjp(stencils, u, weights);
    const auto [of_u, of_weights] = pullback(outputs);
    outputs.insert(outputs.end(), {of_u, of_weights});
    return outputs;
  };
  const auto compare = [&](const auto& compiled, const Shape& shape) {
    INFO(to_string(shape));
    const Tensor u = sampler.reals(shape), weights = sampler.reals(shape);
    CHECK(all_near(compiled(u, weights), both(u, weights), 1e-10));
  };
  for (const Shape& shape : {Shape{41}, Shape{200'003}, Shape{35, 50}, Shape{64, 3}})
    compare(jit(both), shape);
  const auto dynamic = jit(both, {.dynamic_shapes = true});
  for (const int n : {50, 5, 9, 12, 13, 100'001}) compare(dynamic, {n});
}

TEST_CASE("a stencil of a stencil stays inside its operand, however far each one reaches") {
  const auto shifted = [](const Tensor& x, int by) { return nn::pad(x, {by, -by}, "constant", 7); };
  const Tensor u = counting({100});
  for (const auto& [first, second] : {std::pair{-1, -3}, {3, -2}, {2, 3}, {-3, 1}}) {
    const auto twice = [&, a = first, b = second](const Tensor& x) {
      return 2 * shifted(shifted(x, a) + 1, b);
    };
    CHECK(same(jit(twice)(u), twice(u)));
  }
}

TEST_CASE("a loop that writes to its carry in place leaves alone a view of it that it reads") {
  const auto mirrored = [](const Tensor& x) {
    const Tensor start = sin(x), reversed = flip(start, 0);
    const auto step = [&](const Tensor& i, Tensor carry) {
      carry.at(i) = reversed[i] + 1;
      return carry;
    };
    return fori_loop(100, step, start);
  };
  const Tensor x = counting({100});
  CHECK(near(jit(mirrored)(x), flip(sin(x), 0) + 1));
}

TEST_CASE("a chain of stencils is one loop") {
  const auto chain = jit([](const Tensor& u) {
    Tensor x = u;
    for (int stage = 0; stage < 3; ++stage) x = u + u * neighbours(x, 0, 2);
    return x;
  });
  CHECK(occurrences(chain.source(ones({1000})), "static int kernel") == 1);
}

TEST_CASE("rows of any width are read, gathered and written whole") {
  Sampler sampler(2);
  const Tensor picks = sampler.integers({37}, 0, 37);
  Tensors tables;
  for (const int width : {2, 3, 4, 5, 6, 7, 8, 9, 11, 16})
    for (const DType dtype : {float64, float32, int32})
      tables.push_back((100 * sampler.reals({37, width})).to(dtype));
  const auto shuffled = [&](const Tensors& all) {
    Tensors results;
    for (const Tensor& table : all) results.push_back(flip(table, 1) - table[picks]);
    results.push_back(narrow(all.back(), 1, 3, 10) * 2);
    return results;
  };
  CHECK(all_near(jit(shuffled)(tables), shuffled(tables), 0));
}

TEST_CASE("an extent that is 1 only by its guard is broadcast") {
  const auto scaled = [](const Tensor& x) {
    const Tensor odd = x[slice(1, none, 2)];
    const auto step = [&](const Tensor&, const Tensor& y) { return sin(y) * odd; };
    return Tensors{odd * x, expand(odd, x.shape()) + x, cat({odd, x}), flatten(outer(odd, x)),
                   fori_loop(2, step, x)};
  };
  const auto both = [&](const Tensor& x) {
    auto [outputs, pullback] = vjp(scaled, x);
    outputs.push_back(pullback(outputs));
    return outputs;
  };
  const auto compiled = jit(both, {.dynamic_shapes = true});
  for (const int n : {2, 3}) {
    const Tensor x = Sampler(5).reals({n});
    CHECK(all_near(compiled(x), both(x), 1e-12));
  }
  const auto bounded = [](const Tensor& x, const Tensor& y) {
    const Dim n = x.shape()[0];
    return n > 0 && n < 2 ? cat({x * y + Tensor(n + 1), x}) : y;
  };
  const Tensor one = tensor({2.0}), many = tensor({1.0, 3.0});
  CHECK(same(jit(bounded, {.dynamic_shapes = true})(one, many), tensor({4.0, 8.0, 2.0})));
}

// With AVX-512, GCC 12 miscompiles some of these shuffles if it may choose their instructions.
TEST_CASE("a body's result is broadcast if a later guard makes its extent 1") {
  const auto split = checkpoint([](const Tensor& x) {
    return unflatten(x, 0, {3, x.shape()[0] / 3});
  });
  const auto f = [&](const Tensor& x) { return split(x) * x; };
  const Tensor x = counting({3, 3});
  CHECK(same(jit(f, {.dynamic_shapes = true})(x), f(x)));
}

TEST_CASE("a body may give symbolic extents for a result whose own are numbers") {
  const auto f = [](const Tensor& x) {
    Tensor odd = x[slice(1, none, 2)], one = ones({1});
    if (odd.shape()[0] != 1) return odd;
    Tensor carried = fori_loop(
        2, [&](const Tensor&, const Tensor& y) { return sum(y) * odd; }, one);
    return cond(
               x[0] > 0, [&] { return carried; }, [&] { return odd; }) +
           cond(
               x[0] > 0, [&] { return odd; }, [&] { return carried; });
  };
  for (const Tensor& x : {tensor({1.0, 2.0, 3.0}), tensor({-1.0, 3.0})})
    CHECK(same(jit(f, {.dynamic_shapes = true})(x), f(x)));
}

TEST_CASE("rows of five to seven doubles keep their order") {
  Sampler sampler(4);
  const Tensors tables{sampler.reals({13, 5}), sampler.reals({13, 6}), sampler.reals({13, 7})};
  const auto bent = [](const Tensors& all) {
    return tree_map([](const Tensor& table) { return nn::elu(table); }, all);
  };
  CHECK(all_near(jit(bent)(tables), bent(tables), 1e-14));
}

TEST_CASE("a table that is computed from its margins is reduced along either side") {
  Sampler sampler(3);
  const auto nearest = [](const Tensor& points, const Tensor& centres) {
    const auto table = [&](double shift) {
      return floor(sum(square(unsqueeze(points + shift, 1) - centres), 2));
    };
    return Tensors{argmin(table(0), 1), amax(table(1), 0), any(table(2) < 1, 1),
                   sum(unsqueeze(roll(points, 1, 0), 1) * sin(centres), 1)};
  };
  for (const bool is_dynamic : {false, true}) {
    Tensor points = sampler.reals({75, 3});
    points.at(70, 1) = nan;
    const Tensor centres = sampler.reals({37, 3});
    CHECK(all_near(jit(nearest, {.dynamic_shapes = is_dynamic})(points, centres),
                   nearest(points, centres)));
  }
}

TEST_CASE("threads share a reduction, and their number does not change its bits") {
  const auto totals = [](const Tensor& x) {
    const Tensor rows = reshape(x, {x.shape()[0], 2});
    return Tensors{sum(sin(rows), 0), amax(rows * rows), all(rows < 5), exp(rows)};
  };
  Sampler sampler(4);
  const int threads = num_threads();
  for (const bool is_dynamic : {false, true}) {
    const auto compiled = jit(totals, {.dynamic_shapes = is_dynamic});
    for (const int n : {700'001, 3}) {
      const Tensor x = sampler.reals({n, 2});
      set_num_threads(1);
      const Tensors alone = compiled(x);
      set_num_threads(3);
      CHECK(all_near(compiled(x), alone, 0));
      CHECK(all_near(alone, totals(x), 1e-11));
    }
  }
  set_num_threads(threads);
}

TEST_CASE("compiled exp and tanh are within 1 and 3 units in the last place") {
  Sampler sampler(5);
  const Tensor x = cat({sampler.reals({20000}, -745, 709.7), sampler.reals({20000}, -2, 2),
                        sampler.reals({20000}, -0.05, 0.05)});
  const auto [exps, tanhs] = jit([](const Tensor& at) { return std::pair{exp(at), tanh(at)}; })(x);
  const auto worst = [&](const Tensor& results, long double (*exact)(long double)) {
    const std::vector<double> at = x.to_vector(), given = results.to_vector();
    long double most = 0;
    for (std::size_t i = 0; i < at.size(); ++i) {
      const double size = std::abs(given[i]);
      most = std::max(most, std::abs(given[i] - exact(at[i])) / (std::nextafter(size, inf) - size));
    }
    return most;
  };
  CHECK(worst(exps, expl) < 1);
  CHECK(worst(tanhs, tanhl) < 3);
}

}  // namespace
}  // namespace lamina::test
