// Functions with their own rules.
#include <thread>

#include "support/derivatives.h"
#include "support/models.h"

namespace lamina::test {
namespace {

using Pair = std::tuple<Tensor, Tensor>;
using Rule = Tensor (*)(const Tensor&, const Tensor&, const Tensor&);

// The body has no derivative of its own, so any that is found comes from a rule.
Tensor blind_cube(const Tensor& x) { return detach(x * x * x); }
Tensor cube_rule(const Tensor& x, const Tensor& /*y*/, const Tensor& d) { return 3.0 * x * x * d; }
Tensor cube_rule_from_output(const Tensor& x, const Tensor& y, const Tensor& d) {
  return 3.0 * y / x * d;
}

Tensor same_type(const Tensor& x) { return zeros_like(x); }
Tensor raw_cube(const Tensor& x) {
  std::vector<double> cubes(x.data(), x.data() + x.numel());
  for (double& each : cubes) each = each * each * each;
  return tensor(cubes, x.shape());
}

// x³, with each way of giving its derivative.
std::map<std::string, Function> custom_cubes() {
  const auto blind = custom_function(blind_cube), raw = custom_function(raw_cube);
  const auto forward = [](const Tensor& x) { return std::pair{blind_cube(x), x * x}; };
  const auto backward = [](const Tensor& squared, const Tensor& dy) { return 3.0 * squared * dy; };
  const auto raw_forward = [](const Tensor& x) { return std::pair{raw_cube(x), x}; };
  const auto from_input = [](const Tensor& x, const Tensor& dy) { return 3.0 * x * x * dy; };
  return {
      {"jvp", blind.with_jvp(cube_rule)},
      {"vjp", blind.with_vjp(cube_rule)},
      {"both", blind.with_jvp(cube_rule).with_vjp(cube_rule)},
      {"jvp that reads the output", blind.with_jvp(cube_rule_from_output)},
      {"vjp that reads the output", blind.with_vjp(cube_rule_from_output)},
      {"forward and backward", blind.with_vjp(forward, backward)},
      {"opaque with a jvp", raw.opaque(same_type).with_jvp(cube_rule_from_output)},
      {"opaque with a vjp", raw.with_vjp(cube_rule).opaque(same_type)},
      {"opaque forward and backward", raw.opaque(same_type).with_vjp(raw_forward, from_input)},
      {"no rule", custom_function(OF_X(x * x * x))},
  };
}

TEST_CASE("any one rule gives both modes, to any order") {
  for (const auto& entry : custom_cubes()) {
    INFO(entry.first);
    const Function& cube = entry.second;
    CHECK(same(cube(tensor(2.0)), 8.0));
    CHECK(has_derivative(cube, 2.0, 12.0));
    CHECK(has_second_derivative(cube, 2.0, 12.0));
    CHECK(has_second_derivative(gradient_of(cube), 2.0, 6.0));
    CHECK(has_second_derivative(OF_X(sum(cube(x) * x)), tensor({1.0, 2.0}),
                                diag(tensor({12.0, 48.0}))));
  }
}

TEST_CASE("rules hold inside and outside vmap") {
  const Tensor at = tensor({1.0, 2.0, 3.0});
  for (const auto& entry : custom_cubes()) {
    INFO(entry.first);
    const Function &cube = entry.second, mapped = vmap(cube);
    CHECK(same(mapped(at), tensor({1.0, 8.0, 27.0})));
    CHECK(same(vmap(mapped)(tensor({{1.0}, {2.0}})), tensor({{1.0}, {8.0}})));
    CHECK(same(mapped(zeros({0, 2})), zeros({0, 2})));
    CHECK(near(vmap(gradient_of(cube))(at), 3.0 * at * at));
    CHECK(near(vmap(slope_of(gradient_of(cube)))(at), 6.0 * at));
    CHECK(has_derivative(mapped, at, diag(3.0 * at * at)));
    CHECK(has_second_derivative(OF_X(sum(mapped(x))), at, diag(6.0 * at)));
  }
}

TEST_CASE("a rule that is not chosen cannot poison a gradient") {
  for (const auto& entry : custom_cubes()) {
    INFO(entry.first);
    const Function& cube = entry.second;
    const Function f = OF_X(where(x > 0, cube(sqrt(x)), 0.0));
    CHECK(has_derivative(f, -1.0, 0.0));
    CHECK(near(vmap(gradient_of(f))(tensor({-1.0, 4.0})), tensor({0.0, 3.0})));
  }
}

TEST_CASE("each mode uses its own rule, and not the body") {
  const Rule doubling = [](const Tensor&, const Tensor&, const Tensor& d) { return 2.0 * d; };
  const Rule clipping = [](const Tensor&, const Tensor&, const Tensor& d) {
    return clamp(d, -1, 1);
  };
  const Function f = custom_function(OF_X(x)).with_jvp(doubling).with_vjp(clipping);
  CHECK(same(slope_of(OF_X(5.0 * f(x)))(tensor(0.0)), 10.0));
  CHECK(same(gradient_of(OF_X(5.0 * f(x)))(tensor(0.0)), 1.0));
}

TEST_CASE("a derived rule is the transpose of the given one") {
  // a (b0, b0 + b1, ...), whose Jacobian is not symmetric. The position has no derivative.
  using Result = std::pair<Tensor, Tensor>;
  const auto base = custom_function([](const Tensor& a, const Tensor& b) {
    return Result{detach(a * cumsum(b, 0)), argmax(b)};
  });
  const auto pushed = base.with_jvp([](const Pair& in, const Result& out, const Pair& d) {
    const auto& [a, b] = in;
    return Result{std::get<0>(d) * cumsum(b, 0) + a * cumsum(std::get<1>(d), 0),
                  zeros_like(out.second)};
  });
  const auto pulled = base.with_vjp([](const Pair& in, const Result&, const Result& d) {
    const auto& [a, b] = in;
    return Pair{dot(d.first, cumsum(b, 0)), a * flip(cumsum(flip(d.first, 0), 0), 0)};
  });
  using Binary = std::function<Result(const Tensor&, const Tensor&)>;
  const Tensor scale = tensor(2.0), terms = tensor({3.0, 4.0});
  for (const Binary& f : {Binary(pushed), Binary(pulled)}) {
    CHECK(same(f(scale, terms).second, 1));
    CHECK(has_derivative(OF_X(f(x, terms).first), scale, tensor({3.0, 7.0})));
    CHECK(has_derivative(OF_X(f(scale, x).first), terms, tensor({{2.0, 0.0}, {2.0, 2.0}})));
    // Every lane uses the unmapped scale, so its gradient is their sum.
    CHECK(has_derivative(OF_X(sum(vmap(f, {.in_dims = {none, 1}})(x, counting({2, 3})).first)),
                         scale, 18.0));
  }
}

TEST_CASE("a derived rule conjugates") {
  const Complex factor(1, 2), v(3, 4);
  const auto base = custom_function(OF_X(detach(x * factor)));
  const Rule push = [](const Tensor&, const Tensor&, const Tensor& d) { return d * Complex(1, 2); };
  const Rule pull = [](const Tensor&, const Tensor&, const Tensor& d) {
    return d * Complex(1, -2);
  };
  for (const Function& f : {Function(base.with_jvp(push)), Function(base.with_vjp(pull))}) {
    CHECK(same(jvp(f, tensor(v), tensor(v)).second, factor * v));
    CHECK(same(vjp(f, tensor(v)).second(v), std::conj(factor) * v));
  }
}

TEST_CASE("an argument may be a tree, with integers in it") {
  const auto lookup = [](const Layer& table) { return detach(table.weight[table.bias]); };
  const auto f =
      custom_function(lookup).with_vjp([](const Layer& in, const Tensor&, const Tensor& d) {
        return Layer{index_add(zeros_like(in.weight), 0, in.bias, d), zeros_like(in.bias)};
      });
  CHECK(has_derivative(OF_X(sum(f(Layer{x, tensor({1, 1})}))), zeros({2}), tensor({0.0, 2.0})));
}

TEST_CASE("a rule outlives the function object that it came from") {
  const Function scaled = [](const Tensor& x) {
    const Tensor factor = full({100}, 3.0);
    const auto rule = [factor](const Tensor&, const Tensor&, const Tensor& d) {
      return factor * d;
    };
    return custom_function([factor](const Tensor& y) { return factor * y; }).with_vjp(rule)(x);
  };
  CHECK(same(vjp(scaled, ones({100})).second(ones({100})), full({100}, 3.0)));
}

TEST_CASE("an opaque function gets plain, contiguous lanes on the caller's thread") {
  std::vector<double> seen;
  const auto caller = std::this_thread::get_id();
  const Function logged = [&](const Tensor& x) {
    CHECK(std::this_thread::get_id() == caller);
    seen.insert(seen.end(), x.data(), x.data() + x.numel());
    return x[0];
  };
  const Function f = custom_function(logged).opaque(OF_X(zeros({})));
  CHECK(same(vmap(f, {.in_dims = 1})(counting({2, 3})), counting({3})));
  CHECK(seen == std::vector<double>{0, 3, 1, 4, 2, 5});
  CHECK_FAILS(TransformError, gradient_of(f)(ones({2})), "opaque");
  CHECK_FAILS(TransformError, slope_of(f)(ones({2})), "opaque");
  CHECK(has_derivative(OF_X(x * f(ones({2}))), 3.0, 1.0));
}

TEST_CASE("reverse mode needs no rule for an opaque function that no cotangent reaches") {
  const Function raw = custom_function(raw_cube).opaque(same_type);
  const Function weighted = OF_X(x * detach(raw(x)));
  CHECK(same(gradient_of(weighted)(tensor(2.0)), 8.0));
  CHECK(same(gradient_of(checkpoint(weighted))(tensor(2.0)), 8.0));
  const auto [gradient, logged] = grad(
      [&](const Tensor& x) {
        return std::pair{x * x, raw(x)};
      },
      has_aux)(2.0);
  CHECK(same(gradient, 4.0));
  CHECK(same(logged, 8.0));
}

TEST_CASE("a vmap rule gets the whole batch at once, with every input batched along dim 0") {
  std::vector<Shape> shapes;
  const auto rule = [&](const Pair& in) {
    shapes = {std::get<0>(in).shape(), std::get<1>(in).shape()};
    return sum(std::get<0>(in) * std::get<1>(in), 1);
  };
  const auto f =
      custom_function([](const Tensor& a, const Tensor& b) { return dot(a, b); }).with_vmap(rule);
  const Function mapped = OF_X(vmap(f, {.in_dims = {1, none}})(counting({2, 3}), x));
  CHECK(same(mapped(tensor({1.0, 10.0})), tensor({30.0, 41.0, 52.0})));
  CHECK(shapes == std::vector<Shape>{{3, 2}, {3, 2}});
  CHECK(has_derivative(mapped, ones({2}), transpose(counting({2, 3}), 0, 1)));
}

TEST_CASE("derivative rules hold around a vmap rule") {
  const Function cube = custom_function(blind_cube).with_vjp(cube_rule).with_vmap(blind_cube);
  const Tensor at = tensor({1.0, 2.0});
  CHECK(has_derivative(vmap(cube), at, diag(tensor({3.0, 12.0}))));
  CHECK(same(vmap(vmap(cube))(tensor({{1.0, 2.0}})), tensor({{1.0, 8.0}})));
}

TEST_CASE("a captured tensor that is being differentiated is an error") {
  const Function in_body = [](const Tensor& x) {
    return custom_function(Function([x](const Tensor& y) { return x * y; })).with_vjp(cube_rule)(x);
  };
  const Function only_captured = [](const Tensor& x) {
    return custom_function(Function([x](const Tensor&) { return x; }))
        .with_vjp(cube_rule)(tensor(1.0));
  };
  for (const Function& f : {in_body, only_captured}) {
    CHECK_FAILS(TransformError, gradient_of(f)(tensor(1.0)), "captured", "argument");
    CHECK_FAILS(TransformError, slope_of(f)(tensor(1.0)), "captured", "argument");
  }
  CHECK(same(vmap(only_captured)(counting({2})), counting({2})));
}

TEST_CASE("a rule's result must fit what it is a derivative of") {
  const Rule too_long = [](const Tensor&, const Tensor&, const Tensor& d) { return cat({d, d}); };
  const auto base = custom_function(blind_cube);
  const Function pulled = base.with_vjp(too_long), pushed = base.with_jvp(too_long);
  CHECK_FAILS(ShapeError, gradient_of(OF_X(sum(pulled(x))))(ones({2})), "vjp", "[4]", "[2]");
  CHECK_FAILS(ShapeError, slope_of(pushed)(ones({2})), "jvp", "[4]", "[2]");
  CHECK_FAILS(ShapeError, vmap(base.with_vmap(OF_X(cat({x, x}))))(ones({2})), "vmap", "[4]");
}

TEST_CASE("an opaque function must return what it promised") {
  const auto promising = [](const Function& like) -> Function {
    return custom_function(raw_cube).opaque(like);
  };
  CHECK_FAILS(ShapeError, promising(OF_X(zeros({3})))(ones({2})), "like", "[3]", "[2]");
  CHECK_FAILS(DTypeError, promising(OF_X(x.to(float32)))(ones({2})), "like", "float32");
}

TEST_CASE("an opaque function may return a view of a buffer that it reuses") {
  double buffer = 0;
  const Function doubled = [&](const Tensor& x) {
    buffer = 2 * x.item();
    return borrow(&buffer, {});
  };
  const Function f = custom_function(doubled).opaque(Function(same_type));
  CHECK(same(vmap(f)(tensor({1.0, 2.0})), tensor({2.0, 4.0})));
}

TEST_CASE("a derivative that cannot be derived is an error, never a wrong number") {
  const Rule reading = [](const Tensor&, const Tensor&, const Tensor& d) {
    return tensor(d.item());
  };
  const Function identity = custom_function(OF_X(x)).with_vjp(reading);
  CHECK(same(gradient_of(identity)(tensor(2.0)), 1.0));
  CHECK_FAILS(TransformError, slope_of(identity)(tensor(2.0)), "with_jvp");

  const auto forward = [](const Tensor& x) {
    return std::pair{raw_cube(x), tensor(3 * x.item() * x.item())};
  };
  const auto backward = [](const Tensor& slope, const Tensor& dy) { return slope * dy; };
  const Function cube = custom_function(raw_cube).opaque(same_type).with_vjp(forward, backward);
  CHECK(has_derivative(cube, 2.0, 12.0));
  CHECK_FAILS(TransformError, gradient_of(gradient_of(cube))(tensor(2.0)), "second", "saved");
}

}  // namespace
}  // namespace lamina::test
