// Custom functions and rules that hold the tensors of a vmap or a trace.
#include "support/graphs.h"

namespace lamina::test {
namespace {

using OfTwo = std::function<Tensor(const Tensor& k, const Tensor& x)>;

// Ways to hand f its k as a tensor of vmap or of a trace. None changes the result.
std::map<std::string, OfTwo> with_staged_first(const OfTwo& f) {
  const OfTwo mapped = [f](const Tensor& k, const Tensor& x) {
    return vmap(f, {.in_dims = {0, none}})(stack({k + 1, k}), x)[1];
  };
  const OfTwo looped = [f](const Tensor& k, const Tensor& x) {
    return map(OF_Z(f(z, x)), stack({k + 1, k}))[1];
  };
  const auto branch = [](const OfTwo& g) -> OfTwo {
    return [g](const Tensor& k, const Tensor& x) { return cond(k > 0, g, g, k, x); };
  };
  return {{"vmap", mapped},
          {"map", looped},
          {"cond", branch(f)},
          {"checkpoint", checkpoint(f)},
          {"aot_function", aot_function(f)},
          {"cond of vmap", branch(mapped)},
          {"vmap of map", [looped](const Tensor& k, const Tensor& x) {
             return vmap(looped)(stack({k, k + 1}), stack({x, x}))[0];
           }}};
}

// k x³. Its rule calls it again.
Tensor capturing_cube(const Tensor& k, const Tensor& input, int power = 3) {
  if (power == 0) return k * ones_like(input);
  const auto rule = [k, power](const Tensor& x, const Tensor&, const Tensor& d) {
    return power * capturing_cube(k, x, power - 1) * d;
  };
  return custom_function(OF_X(detach(k * pow(x, power)))).with_jvp(rule)(input);
}

// k x³, with each way of holding k.
std::map<std::string, OfTwo> capturing_cubes() {
  const auto rule_of = [](const Tensor& k) {
    return [k](const Tensor& x, const Tensor&, const Tensor& d) { return 3 * k * x * x * d; };
  };
  const auto body_of = [](const Tensor& k) { return custom_function(OF_X(detach(k * x * x * x))); };
  return {
      {"jvp", [=](const Tensor& k, const Tensor& x) { return body_of(k).with_jvp(rule_of(k))(x); }},
      {"vjp", [=](const Tensor& k, const Tensor& x) { return body_of(k).with_vjp(rule_of(k))(x); }},
      {"recursive", [](const Tensor& k, const Tensor& x) { return capturing_cube(k, x); }},
      {"vmap rule",
       [=](const Tensor& k, const Tensor& x) {
         return body_of(k).with_vjp(rule_of(k)).with_vmap(OF_Z(k * z * z * z))(x);
       }},
      {"forward and backward",
       [=](const Tensor& k, const Tensor& x) {
         return body_of(k).with_vjp(
             [k](const Tensor& z) {
               return std::pair{k * z * z * z, z * z};
             },
             [k](const Tensor& squared, const Tensor& d) { return 3 * k * squared * d; })(x);
       }},
      {"a saved pullback", [=](const Tensor& k, const Tensor& x) {
         const auto forward = [k](const Tensor& at) {
           const auto [y, pullback] = vjp(OF_Z(k * z * z * z), at);
           return std::pair{y, Static<Function>(pullback)};
         };
         return body_of(k).with_vjp(forward, [](const Static<Function>& pullback, const Tensor& d) {
           return pullback.value(d);
         })(x);
       }}};
}

TEST_CASE("a custom function may capture a mapped or traced tensor that is not differentiated") {
  const Tensor k = tensor(5.0), at = tensor(2.0);
  for (const auto& cube : capturing_cubes()) {
    for (const auto& way : with_staged_first(cube.second)) {
      INFO(cube.first, " under ", way.first);
      const OfTwo& f = way.second;
      CHECK(same(f(k, at), 40.0));
      CHECK(has_derivative(OF_X(f(k, x)), at, 60.0));
      CHECK(has_second_derivative(OF_X(f(k, x)), at, 60.0));
      CHECK_FAILS(TransformError, gradient_of(OF_X(f(x, at)))(k), "captured", "argument");
      CHECK_FAILS(TransformError, slope_of(OF_X(f(x, at)))(k), "captured", "argument");
    }
    for (const auto& way : with_staged_first(grad<1>(cube.second))) {
      INFO(cube.first, " differentiated under ", way.first);
      CHECK(same(way.second(k, at), 60.0));
    }
  }
}

TEST_CASE("compiled rules get each call's value of what they captured") {
  const auto compiled = jit([](const Tensor& k, const Tensor& x) { return capturing_cube(k, x); });
  for (const double k : {1.0, 5.0}) CHECK(same(grad<1>(compiled)(tensor(k), 2.0), 12 * k));
}

TEST_CASE("what only a rule captures may be differentiated too") {
  const OfTwo clipped = [](const Tensor& limit, const Tensor& input) {
    const auto rule = [limit](const Tensor&, const Tensor&, const Tensor& d) {
      return minimum(d, limit);
    };
    return square(custom_function(OF_X(x)).with_vjp(rule)(input));
  };
  for (const auto& way : with_staged_first(clipped)) {
    INFO(way.first);
    const OfTwo& f = way.second;
    CHECK(same(grad<1>(f)(tensor(2.0), 3.0), 2.0));
    CHECK(same(grad<0>(f)(2.0, tensor(3.0)), 0.0));
    CHECK(same(grad(OF_X(f(x, x)))(3.0), 3.0));
    CHECK(same(grad<0>(grad<1>(f))(2.0, tensor(3.0)), 1.0));
  }
}

TEST_CASE("an opaque function may capture a mapped tensor, but not a traced one") {
  const OfTwo raw = [](const Tensor& k, const Tensor& input) {
    return custom_function(OF_X(tensor(k.item() * x.item())))
        .opaque(OF_X(x))
        .with_vjp([k](const Tensor&, const Tensor&, const Tensor& d) { return k * d; })(input);
  };
  const auto ways = with_staged_first(raw);
  const OfTwo mapped = ways.at("vmap");
  CHECK(has_derivative(OF_X(mapped(tensor(5.0), x)), 2.0, 5.0));
  CHECK_FAILS(TransformError, ways.at("map")(tensor(5.0), tensor(2.0)), "opaque", "argument");
}

TEST_CASE("a rule's captured tensor with symbolic sizes is right or refused") {
  const auto f = [](const Tensor& k, const Tensor& x) { return sum(capturing_cube(k, x)); };
  CHECK(
      same(jit(grad<1>(f), {.dynamic_shapes = true})(counting({3}), ones({3})), 3 * counting({3})));
  const auto graph = make_graph(f, {.mode = TraceMode::symbolic})(ones({2}), ones({2}));
  CHECK(same(graph(counting({3}), ones({3})), 3.0));
  CHECK_FAILS(TransformError, grad<1>(graph)(counting({3}), ones({3})), "symbolic", "argument");
}

TEST_CASE("searching a rule for its captures has no effect on the program") {
  const Tensor k = tensor(2.0);
  const auto with_rule = [](const Function& rule) {
    return Function(custom_function(OF_X(x)).with_vjp(
        [rule](const Tensor&, const Tensor&, const Tensor& d) { return rule(d); }));
  };
  const Function failing =
      with_rule([](const Tensor&) -> Tensor { throw std::domain_error("no"); });
  CHECK(same(checkpoint(failing)(k), k));
  CHECK_FAILS(std::domain_error, grad(checkpoint(failing))(k), "no");
  CHECK(same(grad(make_graph(with_rule(OF_X(tensor(3 * x.item()))))(k))(k), 3.0));

  const Tensor state = rng_state();
  aot_function(with_rule(OF_X(x * rand({}))))(k);
  CHECK(same(rng_state(), state));
}

TEST_CASE("implicit_root's linear_solve may capture any tensor") {
  const OfTwo root = [](const Tensor& k, const Tensor& p) {
    const Tensor jacobian = 3 * k * pow(p, 2.0 / 3);
    return implicit_root([&](const Tensor& x) { return k * (x * x * x - p); },
                         [&](const Tensor&) { return pow(p, 1.0 / 3); },
                         [jacobian](const auto&, const Tensor& b) { return b / jacobian; })(1.0);
  };
  auto ways = with_staged_first(root);
  ways["nothing"] = root;
  for (const auto& way : ways) {
    INFO(way.first);
    const Function f = OF_X(way.second(tensor(5.0), x));
    CHECK(has_derivative(f, 8.0, 1.0 / 12));
    CHECK(has_second_derivative(f, 8.0, -1.0 / 144));
  }
}

}  // namespace
}  // namespace lamina::test
