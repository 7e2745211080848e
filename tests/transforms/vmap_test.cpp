// vmap: which dimensions it maps, trees, nesting, chunks and empty batches.
#include "support/derivatives.h"
#include "support/models.h"

namespace lamina::test {
namespace {

Tensor inner_product(const Tensor& a, const Tensor& b) { return dot(a, b); }

TEST_CASE("the function runs once, and sees the shape of one lane") {
  std::vector<Shape> seen;
  const Function f = [&](const Tensor& x) {
    seen.push_back(x.shape());
    return sum(x, 0);
  };
  CHECK(same(vmap(f, {.in_dims = 1})(counting({2, 3, 1})), tensor({{3.0}, {5.0}, {7.0}})));
  CHECK(seen == std::vector<Shape>{{2, 1}});
}

TEST_CASE("any dimension can be mapped, and put anywhere") {
  const Tensor batch = counting({2, 3, 4});
  for (int from = -3; from < 3; ++from) {
    for (int to = -3; to < 3; ++to) {
      INFO("from ", from, " to ", to);
      CHECK(same(vmap(OF_X(-x), {.in_dims = from, .out_dims = to})(batch),
                 -movedim(batch, from, to)));
    }
  }
}

TEST_CASE("each argument has its own dimension, or none") {
  const Tensor a = tensor({{1, 2}, {3, 4}}), v = tensor({10, 1});
  CHECK(same(vmap(inner_product)(a, a), tensor({5, 25})));
  CHECK(same(vmap(inner_product, {.in_dims = {0, -1}})(a, a), tensor({7, 22})));
  CHECK(same(vmap(inner_product, {.in_dims = {0, none}})(a, v), tensor({12, 34})));
  CHECK(same(vmap(inner_product, {.in_dims = {none, 1}})(v, a), tensor({13, 24})));
}

TEST_CASE("an argument that is not mapped can be anything") {
  const auto f = [](const std::unique_ptr<int>& power, const Tensor& x, double scale) {
    return scale * pow(x, *power);
  };
  CHECK(same(vmap(f, {.in_dims = {none, 0, none}})(std::make_unique<int>(2), counting({3}), 0.5),
             tensor({0.0, 0.5, 2.0})));
}

TEST_CASE("in_dims and out_dims are prefixes of the trees") {
  using Both = std::pair<Layer, Layer>;
  const auto f = [](const Both& in) {
    return Both{{in.first.weight + in.first.bias, in.first.bias}, in.second};
  };
  const Tensor rows = counting({2, 3}), columns = transpose(rows, 0, 1), shared = ones({3});
  const VmapOptions options = {.in_dims = {{{0, none}, 1}}, .out_dims = {{-1, none}, 0}};
  const auto [first, second] = vmap(f, options)(Both{{rows, shared}, {columns, -columns}});
  CHECK(same(first.weight, columns + 1.0));
  CHECK(same(first.bias, shared));
  CHECK(same(second.weight, rows));
  CHECK(same(second.bias, -rows));
}

TEST_CASE("an output that no lane changes is repeated, unless its out_dim is none") {
  const Function constant = OF_X(tensor({7, 8}));
  const Tensor lanes = zeros({3});
  CHECK(same(vmap(constant, {.out_dims = 1})(lanes), tensor({{7, 7, 7}, {8, 8, 8}})));
  CHECK(same(vmap(constant, {.out_dims = none})(lanes), tensor({7, 8})));
  CHECK(same(vmap(constant, {.out_dims = none, .chunk_size = 2})(lanes), tensor({7, 8})));

  Tensor repeated = vmap(OF_X(2.5))(lanes);
  repeated.at(0) = 0.0;
  CHECK(same(repeated, tensor({0.0, 2.5, 2.5})));
}

TEST_CASE("a lane promotes as it would alone") {
  CHECK(same(vmap(OF_X(x * ones({2}, float32)))(ones({3})), ones({3, 2})));
  CHECK(same(vmap(OF_X(x * 2.0))(ones({3}, float32)), full({3}, 2, float32)));
}

TEST_CASE("nested vmaps keep their lanes apart") {
  const Function table = [](const Tensor& row) {
    return vmap([&](const Tensor& column) { return 10 * row + column; })(arange(3));
  };
  CHECK(same(vmap(table)(arange(1, 3)), tensor({{10, 11, 12}, {20, 21, 22}})));

  const Function outer_only = [](const Tensor& row) {
    return vmap([&](const Tensor&) { return row; }, {.out_dims = none})(arange(3));
  };
  CHECK(same(vmap(outer_only)(arange(2)), arange(2)));

  Function deep = OF_X(x + 1.0);
  for (int depth = 0; depth < 8; ++depth) deep = vmap(deep, {.in_dims = -1, .out_dims = -1});
  const Tensor cube = counting({2, 1, 2, 3, 1, 2, 2, 2});
  CHECK(same(deep(cube), cube + 1.0));
}

TEST_CASE("a lane may be written into a tensor that was not mapped") {
  const Tensor start = zeros({3}, int64);
  const Function f = [&](const Tensor& x) {
    Tensor y = start;
    y.at(0) = x;
    y.at(x) += 10;
    y.at(y == 0) = -1;
    return y;
  };
  CHECK(same(vmap(f)(tensor({0, 2})), tensor({{10, -1, -1}, {2, -1, 10}})));
  CHECK(same(start, zeros({3}, int64)));
}

TEST_CASE("an index out of range does not reach into the next lane") {
  const auto read = [](const Tensor& x, const Tensor& position) { return x[position]; };
  CHECK(same(vmap(read)(counting({2, 3}), tensor({-1, 0})), tensor({2.0, 3.0})));
  CHECK_FAILS(IndexError, vmap(read)(counting({2, 3}), tensor({3, 0})), "3");
}

TEST_CASE("an axis of a 0-d lane is never the batch axis") {
  const Tensor lanes = tensor({1.0, 2.0, 3.0});
  for (const int dim : {0, -1}) {
    CHECK(same(vmap(OF_X(sum(x, dim)))(lanes), lanes));
    CHECK(same(vmap(OF_X(cumsum(x, dim)))(lanes), lanes));
    CHECK(same(vmap(OF_X(softmax(x, dim)))(lanes), ones({3})));
    CHECK(same(vmap(OF_X(argmax(x, dim)))(lanes), zeros({3}, int64)));
    CHECK(same(vmap(OF_X(flip(x, dim)))(lanes), lanes));
  }
  CHECK(same(vmap(OF_X(squeeze(x)))(ones({1, 1})), ones({1})));
  CHECK_FAILS(IndexError, vmap(OF_X(sum(x, -2)))(ones({3, 3})), "-2");
}

TEST_CASE("chunks change how often the function runs, and not the result") {
  const Tensor batch = counting({2, 5});
  for (const auto& [size, runs] : {std::pair{1, 5}, {2, 3}, {5, 1}, {99, 1}}) {
    int calls = 0;
    const Function f = [&](const Tensor& x) {
      ++calls;
      return flip(x, 0);
    };
    CHECK(same(vmap(f, {.in_dims = 1, .out_dims = -1, .chunk_size = size})(batch), flip(batch, 0)));
    CHECK(calls == runs);
  }
  const Function chunked = vmap(OF_X(sum(x * x * x)), {.in_dims = 1, .chunk_size = 2});
  CHECK(has_derivative(OF_X(sum(chunked(x))), batch, 3.0 * batch * batch));
}

TEST_CASE("an empty batch gives empty outputs of the right shape") {
  const Tensor empty = zeros({0, 2, 3});
  CHECK(same(vmap(OF_X(flatten(x)))(empty), zeros({0, 6})));
  CHECK(same(vmap(OF_X(reshape(x, {-1, 2})), {.out_dims = 1})(empty), zeros({3, 0, 2})));
  CHECK(same(vmap(OF_X(sin(x)), {.chunk_size = 2})(empty), empty));
  CHECK(same(vmap(OF_X(argmax(x)))(empty), zeros({0}, int64)));
  CHECK(same(vmap(gradient_of(OF_X(amax(x))))(empty), empty));
  CHECK(same(vmap(vmap(OF_X(sum(x))))(zeros({2, 0, 3})), zeros({2, 0})));
}

TEST_CASE("per-example gradients of a model are those of a loop") {
  const Network network = sample_network();
  const Tensor examples = Sampler(2).reals({5, 3});
  const auto gradient = grad([](const Network& model, const Tensor& x) { return sum(model(x)); });
  std::vector<Network> looped;
  for (const Tensor& example : unbind(examples)) looped.push_back(gradient(network, example));
  const FlatTree expected = tree_flatten(tree_stack(looped));
  const FlatTree mapped = tree_flatten(vmap(gradient, {.in_dims = {none, 0}})(network, examples));
  CHECK(mapped.spec == expected.spec);
  CHECK(all_near(mapped.leaves, expected.leaves));
}

TEST_CASE("stacked models run as an ensemble") {
  const std::vector<Network> members = {sample_network(1), sample_network(2)};
  const Tensor input = tensor({1.0, 2.0, 3.0});
  CHECK(near(vmap([&](const Network& model) { return model(input); })(tree_stack(members)),
             stack({members[0](input), members[1](input)})));
}

TEST_CASE("a pullback and a tangent can be mapped") {
  const Function f = OF_X(cumsum(x * x, 0));
  const Tensor at = tensor({1.0, 2.0});
  CHECK(same(vmap(vjp(f, at).second)(eye(2)), tensor({{2.0, 0.0}, {2.0, 4.0}})));
  CHECK(same(vmap(OF_X(jvp(f, at, x).second))(eye(2)), tensor({{2.0, 2.0}, {0.0, 4.0}})));
}

TEST_CASE("a mapped tensor prints every lane") {
  std::string text;
  vmap(Function([&](const Tensor& x) {
    text = to_string(x);
    return x;
  }))(tensor({{1, 2}, {3, 4}}));
  CHECK(mentions(text, {"vmap", "[[1 2]\n [3 4]]"}));
}

Tensor negated(const Tensor& x) { return -x; }

TEST_CASE("a string literal or a function may be an argument that is not mapped") {
  const auto f = [](const Tensor& x, std::string_view name, auto& step) {
    return step(x) * name.size();
  };
  CHECK(same(vmap(f, {.in_dims = {0, none, none}})(counting({3}), "ab", negated),
             tensor({0.0, -2.0, -4.0})));
}

}  // namespace
}  // namespace lamina::test
