// Custom rules under several transforms at once.
#include "support/graphs.h"

namespace lamina::test {
namespace {

TEST_CASE("each vmap sums the cotangent of an argument that only its own lanes share") {
  using Both = std::tuple<Tensor, Tensor>;
  const auto times = custom_function([](const Tensor& a, const Tensor& b) {
                       return detach(a * b);
                     }).with_vjp([](const Both& in, const Tensor&, const Tensor& dy) {
    return Both{dy * std::get<1>(in), dy * std::get<0>(in)};
  });
  const auto table = vmap(vmap(times, {.in_dims = {none, 0}}), {.in_dims = {0, none}});
  // Equal batch sizes, so that summing the wrong one would still give the right shape.
  const Tensor weights = tensor({{1.0, 2.0}, {3.0, 4.0}});
  const auto [da, db] = vjp(table, tensor({1.0, 10.0}), tensor({100.0, 1000.0})).second(weights);
  CHECK(same(da, tensor({2100.0, 4300.0})));
  CHECK(same(db, tensor({31.0, 42.0})));
}

TEST_CASE("under a derivative the output is that of forward, traced or not") {
  // The function rounds and `forward` does not. So at 1.5 the square of f is 4, or else 2.25².
  const auto rounded = custom_function(OF_X(round(x * x)))
                           .with_vjp(
                               [](const Tensor& x) {
                                 return std::pair{x * x, x};
                               },
                               [](const Tensor& x, const Tensor& dy) { return 2 * x * dy; });
  const Tensor at = tensor(1.5);
  const auto check_stagings = [&](const Function& f, bool has_forward_mode) {
    const Function g = OF_X(square(f(x)));
    const auto step = [=](const Tensor&, const Tensor& c) { return g(c); };
    const auto is_first = [=](const Tensor& c) { return c < 2; };
    const std::vector<Function> all = {
        g,
        aot_function(g),
        checkpoint(g),
        make_graph(g)(at),
        OF_X(sum(jit(vmap(g), {.dynamic_shapes = true})(stack({x, x}))) / 2),
        OF_X(cond(x > 0, checkpoint(g), OF_Z(z), x)),
        OF_X(vmap(OF_Z(cond(z > 0, g, g, z)))(stack({x, -x}))[0]),
        OF_X(fori_loop(1, step, x)),
        OF_X(while_loop(is_first, g, x)),
        OF_X(while_loop(is_first, g, x, {2}))};
    for (const Function& staged : all) {
      INFO("way ", &staged - all.data());
      CHECK(same(staged(at), 4.0));
      const auto [gradient, value] = grad_and_value(staged)(at);
      CHECK(same(value, 2.25 * 2.25));
      CHECK(same(gradient, 13.5));
      if (has_forward_mode) CHECK(same(jvp(staged, at, 1.0).first, value));
    }
    CHECK(same(aot_function(grad(g))(at), 13.5));
    CHECK(has_second_derivative(g, at, 27.0));
  };
  check_stagings(rounded, true);
  check_stagings(rounded.opaque(OF_X(x)), false);
}

TEST_CASE("a second derivative through an opaque rule that reads values is an error, not 0") {
  const auto cube = custom_function([](const Tensor& x) {
                      return tensor(std::pow(x.item(), 3));
                    }).opaque([](const Tensor& x) { return zeros_like(x); });
  const auto raw_rule = [](const Tensor& x, const Tensor&, const Tensor& d) {
    return d * (3 * x.item() * x.item());
  };
  const auto raw = cube.with_vjp(raw_rule).with_jvp(raw_rule);
  CHECK(same(grad(raw)(2.0), tensor(12.0)));
  CHECK_FAILS(TransformError, grad(grad(raw))(2.0), "opaque", "detach");
  CHECK_FAILS(TransformError, hvp(raw, 2.0, 1.0), "opaque", "detach");

  const auto branching = cube.with_vjp([](const Tensor& x, const Tensor&, const Tensor& dy) {
    return detach(x).item() == 0 ? zeros_like(dy) : 3 * x * x * dy;
  });
  // The function around it may still read its own values.
  const auto around = [&](const Tensor& x) {
    const Tensor slope = grad(branching)(x);
    return x.item() > 0 ? slope : -slope;
  };
  CHECK(same(grad(around)(2.0), tensor(12.0)));
}

TEST_CASE("a forward rule's random numbers are those of its output, at every order") {
  const auto kept = [](const Tensor& x) { return (rand(x.shape()) > 0.5).to(float64); };
  const auto dropout = custom_function([=](const Tensor& x) { return x * kept(x); })
                           .with_vjp(
                               [=](const Tensor& x) {
                                 const Tensor mask = kept(x);
                                 return std::pair{x * mask, mask};
                               },
                               [](const Tensor& mask, const Tensor& dy) { return dy * mask; });
  const auto slope = grad([&](const Tensor& x) { return sum(square(dropout(x))) / 2; });
  const Tensor x = ones({64});
  manual_seed(1);
  const Tensor mask = kept(x);
  manual_seed(1);
  const auto [first, second] = jvp(slope, x, x);
  CHECK(same(first, mask));
  CHECK(same(second, mask));
}

TEST_CASE("the lanes of an opaque function share their random numbers and their dtype") {
  const auto like = [](const Tensor& x) { return x; };
  const auto noisy = custom_function([](const Tensor& x) { return x + rand({}); }).opaque(like);
  const Tensor drawn = vmap(noisy, {.randomness = Randomness::same, .chunk_size = 2})(zeros({5}));
  CHECK(same(drawn, expand(drawn[0], {5})));

  const auto times = [](const Tensor& x, const Tensor& factor) { return x * factor; };
  const auto twice = [&](const Tensor& x) { return custom_function(times).opaque(times)(x, 2.0); };
  CHECK(same(vmap(twice)(ones({2}, float32))[0], twice(ones({}, float32))));
}

TEST_CASE("an opaque forward rule tells equal arguments apart") {
  using Both = std::tuple<Tensor, Tensor>;
  const auto raw = [](const Tensor& a, const Tensor& b) { return tensor(a.item() * b.item()); };
  const auto times = custom_function(raw)
                         .opaque([](const Tensor& a, const Tensor&) { return a; })
                         .with_vjp(
                             [=](const Tensor& a, const Tensor& b) {
                               return std::pair{raw(a, b), Both{a, b}};
                             },
                             [](const Both& in, const Tensor& dy) {
                               return Both{dy * std::get<1>(in), dy * std::get<0>(in)};
                             });
  const Tensor x = tensor(3.0);
  CHECK(same(grad<0>(grad<0>(times))(x, x), tensor(0.0)));
  CHECK(same(grad<1>(grad<0>(times))(x, x), tensor(1.0)));
}

TEST_CASE("a value that opaque code saves outside a tensor is never shared or differentiated") {
  const auto raw = [](const Tensor& x) { return tensor(x.item() * x.item()); };
  const auto squared =
      custom_function(raw)
          .opaque([](const Tensor& x) { return x; })
          .with_vjp(
              [=](const Tensor& x) {
                return std::pair{raw(x), Static<double>(2 * x.item())};
              },
              [](Static<double> slope, const Tensor& dy) { return dy * slope.value; });
  CHECK(same(grad(squared)(3.0), tensor(6.0)));
  CHECK(same(vmap(grad(squared))(tensor({3.0, 3.0})), tensor({6.0, 6.0})));
  CHECK_FAILS(TransformError, vmap(grad(squared))(tensor({1.0, 3.0})), "every lane", "Tensor");
  CHECK_FAILS(TransformError, grad(grad(squared))(3.0), "second derivative", "Static");
}

}  // namespace
}  // namespace lamina::test
