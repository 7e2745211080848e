// map, scan, fori_loop and while_loop.
#include <set>

#include "support/graphs.h"

namespace lamina::test {
namespace {

std::pair<Tensor, Tensor> running_product(const Tensor& carry, const Tensor& x) {
  return {carry * x, carry * x};
}

TEST_CASE("map goes over a tree, and returns one") {
  using Pair = std::pair<Tensor, Tensor>;
  const auto f = [](const Pair& p, const Tensor& shared, int n) {
    return Tensors{p.first * shared, sum(p.second) + n};
  };
  const Tensor a = counting({3}), b = counting({3, 2}, int64), shared = tensor({1.0, 2.0});
  CHECK(all_near(map(f, Pair{a, b}, shared, 5), {outer(a, shared), sum(b, 1) + 5}, 0));
}

TEST_CASE("map and scan need stacks of one length") {
  const auto first = [](const Tensors& x) { return x[0]; };
  CHECK_FAILS(TransformError, map(first, Tensors{}), "map", "no tensor");
  CHECK_FAILS(ShapeError, map(first, Tensors{ones({0, 2})}), "map", "length 0");
  CHECK_FAILS(ShapeError, map(first, Tensors{ones({2}), ones({3})}), "map", "has 2",
              "xs at 1 has 3");
  CHECK_FAILS(ShapeError, scan(running_product, 1.0, tensor(2.0)), "scan", "0-d");
}

TEST_CASE("scan goes either way, and any number of checkpoints gives the same derivatives") {
  for (const bool reverse : {false, true}) {
    for (const int length : {0, 1, 6, 7}) {
      const Tensor at = counting({length}) / 4 + 0.5;
      const Function plain = OF_X(reverse ? flip(cumprod(flip(x, 0), 0), 0) : cumprod(x, 0));
      for (const int checkpoints : {1, 2, 3, 5, 7, 100}) {
        INFO(length, " steps, ", checkpoints, " checkpoints, reverse ", reverse);
        const auto both = [=](const Tensor& x) {
          return scan(running_product, 1.0, x, {reverse, checkpoints});
        };
        CHECK(all_near({both(at).first, both(at).second}, {prod(at), plain(at)}));
        CHECK(has_derivative(OF_X(both(x).second), at, jacfwd(plain)(at)));
        CHECK(has_second_derivative(OF_X(both(x).first), at, hessian(OF_X(prod(x)))(at)));
      }
    }
  }
}

TEST_CASE("fori_loop counts from 0, and takes no step if the count is not positive") {
  const auto digits = [](const Tensor& i, const Tensor& n) { return 10 * n + i + 1; };
  const Function f = OF_X(fori_loop(x, digits, tensor(0)));
  const Tensor counts = tensor({3, 0, -2, 1}), expected = tensor({123, 0, 0, 1});
  CHECK(same(map(f, counts), expected));
  CHECK(same(vmap(f)(counts.to(int32)), expected));
  for (int i = 0; i < 4; ++i) CHECK(same(f(counts[i]), expected[i]));
  CHECK_FAILS(DTypeError, f(2.0), "fori_loop", "integer");
  CHECK_FAILS(ShapeError, f(counts), "fori_loop", "0-d");
  CHECK_FAILS(ValueError, fori_loop(2, digits, tensor(0), {0}), "fori_loop", "checkpoints is 0");
}

TEST_CASE("iterations must agree in tree, statics, shape and dtype") {
  const auto check = [](auto expected_error, const auto& first, const auto& next,
                        const char* says) {
    using Expected = std::remove_pointer_t<decltype(expected_error)>;
    const auto step = [&](const auto&...) { return next; };
    const auto paired = [&](const auto&, const Tensor& x) { return std::pair{next, x}; };
    const auto never = [](const auto&) { return tensor(false); };
    CHECK_FAILS(Expected, fori_loop(2, step, first), "fori_loop", "carry", says);
    CHECK_FAILS(Expected, while_loop(never, step, first), "while_loop", "carry", says);
    CHECK_FAILS(Expected, scan(paired, first, ones({2})), "scan", "carry", says);
  };
  const Tensor x = ones({2});
  check(std::add_pointer_t<TransformError>(), Tensors{x}, Tensors{x, x}, "structure");
  check(std::add_pointer_t<TransformError>(), std::pair{x, 1}, std::pair{x, 2}, "a Tensor");
  check(std::add_pointer_t<ShapeError>(), x, ones({3}), "[3]");
  check(std::add_pointer_t<DTypeError>(), x, x > 0, "bool");
  CHECK_FAILS(ShapeError, while_loop(OF_Z(z > 0), OF_Z(z), x), "while_loop", "condition", "[2]");
}

TEST_CASE("a body cannot write to what it captured") {
  const auto fails_in = [](const char* name, const std::function<void(const Function&)>& loop) {
    Tensor total = zeros({}), other = zeros({3});
    CHECK_FAILS(TransformError, loop([&](const Tensor& x) { return total += x; }), name,
                "captured");
    const Function counts = [&](const Tensor& x) { return other.at(0) += 1, x; };
    CHECK_FAILS(TransformError, loop(counts), name, "captured");
  };
  fails_in("map", [](const Function& f) { map(f, ones({2})); });
  fails_in("while_loop", [](const Function& f) { while_loop(OF_X(x < 0), f, 1.0); });
  fails_in("while_loop", [](const Function& f) { while_loop(f, OF_X(x), 0.0); });
  fails_in("checkpoint", [](const Function& f) { checkpoint(f)(ones({})); });
  fails_in("fori_loop", [](const Function& f) {
    fori_loop(
        2, [&](const Tensor&, const Tensor& x) { return f(x); }, 1.0);
  });
}

TEST_CASE("a body may write to its carry, and the caller's tensor stays as it was") {
  const auto fill = [](const Tensor& i, Tensor y) {
    y.at(i + 1) = y[i] * 2;
    return y;
  };
  const Tensor start = ones({40});
  CHECK(same(fori_loop(39, fill, start), exp2(counting({40}))));
  CHECK(same(start, ones({40})));
  CHECK(same(gradient_of(OF_X(fori_loop(3, fill, x)[3]))(ones({4})), tensor({8.0, 0.0, 0.0, 0.0})));
  CHECK_FAILS(IndexError, fori_loop(40, fill, start), "40");
}

TEST_CASE("carries may swap, repeat, or be what the body captured") {
  const Tensor a = ones({40}), b = 2 * a;
  const auto step = [&](const Tensor&, const Tensors& c) {
    const Tensor next = c[0] + c[1];
    return Tensors{c[1], next, next, a, c[3] + c[2]};
  };
  CHECK(all_near(fori_loop(3, step, Tensors{a, b, b, b, a}), {5 * a, 8 * a, 8 * a, a, 6 * a}, 0));
  CHECK(all_near({a, b}, {ones({40}), full({40}, 2.0)}, 0));
}

TEST_CASE("while_loop has every order of derivative in lanes of unequal length") {
  const Tensor points = tensor({2.0, 20.0, 200.0});  // x^8, x^2 and x
  for (const LoopOptions options : {LoopOptions{}, {1}, {2}}) {
    const Function f = OF_X(while_loop(OF_Z(z < 100), OF_Z(z * z), x, options));
    CHECK(has_slopes_in_lanes(f, points, tensor({1024.0, 40.0, 1.0})));
    CHECK(has_slopes_in_lanes(gradient_of(f), points, tensor({3584.0, 2.0, 0.0})));
    CHECK(has_slopes_in_lanes(gradient_of(slope_of(f)), points, tensor({10752.0, 0.0, 0.0})));
    CHECK(vmap(gradient_of(f))(zeros({0})).shape() == Shape{0});
  }
}

TEST_CASE("a lane that has ended meets no NaN or bad index in the steps of the others") {
  const Tensor table = tensor({0.0, 1.0, 1.0, 1.0});
  for (const LoopOptions options : {LoopOptions{}, {2}}) {
    const Function step = OF_X(x - table[(1000 * (x < 1) + x).to(int64)] + 0 * sqrt(x - 1));
    const Function f = OF_X(while_loop(OF_Z(z > 1), step, x, options));
    CHECK(has_slopes_in_lanes(f, tensor({3.5, -9.0, 1.5}), ones({3})));
  }
}

TEST_CASE("each iteration draws new numbers, and the backward pass sees the same ones") {
  manual_seed(1);
  const Function inner = OF_X(map(OF_Z(rand({})), x));
  const std::vector<double> draws =
      cat({map(inner, ones({3, 4})), map(inner, ones({3, 4}))}).to_vector();
  CHECK(std::set<double>(draws.begin(), draws.end()).size() == 24);
  const auto step = [](const Tensor&, const Tensor& y) { return y * (1 + rand({})); };
  for (const LoopOptions options : {LoopOptions{}, {3}}) {
    for (const Function& f : {OF_X(fori_loop(7, step, x, options)),
                              OF_X(while_loop(OF_Z(z < 20), OF_Z(step(z, z)), x, options))}) {
      const auto [value, pullback] = vjp(f, tensor(1.0));
      CHECK(near(pullback(tensor(1.0)), value));
    }
  }
  CHECK_FAILS(TransformError, vmap(inner)(ones({2, 2})), "randomness");
}

TEST_CASE("a loop's graph does not grow with its length") {
  const auto size = [](int steps) {
    const auto step = [](const Tensor&, const Tensor& y) { return sin(y); };
    const Function f = gradient_of(OF_X(fori_loop(steps, step, x, {10})));
    return nodes_named(traced(f, tensor(1.0)).graph(), "sin").size();
  };
  CHECK(size(100) > 0);
  CHECK(size(100'000'000) == size(100));
}

}  // namespace
}  // namespace lamina::test
