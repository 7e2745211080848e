// Random programs that overwrite their variables and pass on their last references, so that every
// level is offered buffers to reuse. The same steps on copies that stay alive are the reference.
#include "support/derivatives.h"
#include "support/sampler.h"

// A statement that changes the square matrix a, and may read b. The two may be one variable.
#define STATEMENT(...) [](Tensor& a, [[maybe_unused]] const Tensor& b) { __VA_ARGS__; }

namespace lamina::test {
namespace {

using Statement = void (*)(Tensor&, const Tensor&);

constexpr int side = 12;  // so that a row does not fit in a node

const Statement statements[] = {
    STATEMENT(a = b),
    STATEMENT(a = transpose(b, 0, 1)),
    STATEMENT(a = expand(b[3], {side, side})),
    STATEMENT(a = sin(std::move(a))),
    STATEMENT(a = exp(-square(std::move(a)))),
    STATEMENT(a = tanh(matmul(a, b) / side)),
    STATEMENT(a = where(eye(side, boolean), a * 0.5, b + 0.25)),
    STATEMENT(a += flip(b, 1)),
    STATEMENT(a -= b[0]),
    STATEMENT(a *= cos(b)),
    STATEMENT(a /= 2.0 + sin(b)),
    STATEMENT(a.at(1, 2) = b(2, 1) * b(0, 0)),
    STATEMENT(a.at(slice(1, none)) += b[slice(none, -1)]),
    STATEMENT(a.at(slice(), 4) *= sin(b[4])),
    STATEMENT(a.at(tensor({5, 0, 5})) = b[slice(0, 3)]),
    STATEMENT(a.at(tensor({7, 7}), tensor({1, 1})) += b(2, slice(0, 2))),
    STATEMENT(a.at(eye(side, boolean)) = mean(b)),
    STATEMENT(a.at().reshape({-1}).at(tensor({3, 100, 3})) = b(0, slice(0, 3))),
    STATEMENT(a.at().transpose(0, 1).at(2) -= b[6]),
};

struct Program {
  explicit Program(Sampler& draw) : constant(draw.reals({side, side})) {
    for (int i = 0; i < 12; ++i)
      lines.push_back({statements[draw.integer(0, std::ssize(statements))], draw.integer(0, 3),
                       draw.integer(0, 3)});
  }

  Tensor run(const Tensor& x, bool keeps_copies) const {
    Tensors variables = {x, x * 0.5, constant + 0.5}, copies;
    for (const Line& line : lines) {
      if (keeps_copies) copies.insert(copies.end(), variables.begin(), variables.end());
      line.statement(variables[line.target], variables[line.source]);
    }
    return std::move(variables[0]) + std::move(variables[1]) + std::move(variables[2]);
  }

  struct Line {
    Statement statement;
    std::int64_t target, source;
  };
  Tensor constant;
  std::vector<Line> lines;
};

TEST_CASE("reusing buffers changes no value and no derivative, under any transform") {
  for (int seed = 0; seed < 200; ++seed) {
    INFO("seed ", seed);
    Sampler draw(seed);
    const Program program(draw);
    const Function f = [&](const Tensor& x) { return program.run(x, false); };
    const Function reference = [&](const Tensor& x) { return program.run(x, true); };
    const Tensor at = draw.reals({side, side}), v = draw.reals({side, side}),
                 w = draw.reals({side, side}), batch = stack({at, v}, 1);
    const auto looped = [&](const Function& g) { return stack({g(at), g(v)}); };

    CHECK(near(f(at), reference(at)));
    CHECK(near(vmap(f, {.in_dims = 1})(batch), looped(reference)));

    const double step = 1e-6;
    const Tensor tangent = jvp(f, at, v).second;
    CHECK(near(tangent, (reference(at + step * v) - reference(at - step * v)) / (2 * step), 1e-6));

    const Function loss = OF_X(sum(w * f(x))), gradient = gradient_of(loss);
    const Function reference_gradient = gradient_of(OF_X(sum(w * reference(x))));
    CHECK(near(sum(gradient(at) * v), sum(w * tangent), 1e-10));
    CHECK(near(vmap(gradient, {.in_dims = 1})(batch), looped(reference_gradient), 1e-10));
    CHECK(near(gradient_of(OF_X(sum(vmap(loss)(x))))(stack({at, v})), looped(reference_gradient),
               1e-10));

    const Tensor curvature = jvp(reference_gradient, at, v).second;
    CHECK(near(jvp(gradient, at, v).second, curvature, 1e-10));
    CHECK(near(vjp(gradient, at).second(v), curvature, 1e-10));
    CHECK(near(gradient_of(OF_X(jvp(loss, x, v).second))(at), curvature, 1e-10));
  }
}

}  // namespace
}  // namespace lamina::test

#undef STATEMENT
