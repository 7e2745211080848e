// Layers as trees, and the difference between parameters and buffers.
#include "support/checks.h"

namespace lamina::test {
namespace {

using Named = std::map<std::string, Tensor>;

struct Classifier {
  Tensor operator()(const Tensor& x) const { return head(spread(flatten(norm(conv(x)), 1))); }

  nn::Conv2d conv{2, 4, 3, {.padding = "same", .groups = 2, .bias = false}};
  nn::BatchNorm norm{4};
  nn::LayerNorm spread{16, {.bias = false}};
  nn::Linear head{16, 3};
  LAMINA_PYTREE(Classifier, conv, norm, spread, head);
};

std::string names_in(const Named& leaves) {
  std::string names;
  for (const auto& [name, leaf] : leaves) names += name + " ";
  return names;
}

TEST_CASE("parameters and buffers divide a model's leaves") {
  const Classifier model;
  CHECK(names_in(nn::named_parameters(model)) ==
        "conv.weight head.bias head.weight norm.bias norm.weight spread.weight ");
  CHECK(names_in(nn::named_buffers(model)) == "norm.running_mean norm.running_var ");
  const std::tuple<Tensor, std::vector<nn::Buffer>> mine{1.0, {ones({1}), ones({2})}};
  CHECK(names_in(nn::named_buffers(mine)) == "1.0 1.1 ");
}

TEST_CASE("grad and functional_call take the parameters, the buffers or both") {
  const Classifier model;
  const Tensor images = sin(counting({5, 2, 2, 2}));
  const auto loss = [&](const Named& leaves) {
    return sum(square(functional_call(model, leaves, images)));
  };
  const Named whole =
      named_leaves(grad([&](const Classifier& m) { return sum(square(m(images))); })(model));
  for (const Named& part :
       {nn::named_parameters(model), nn::named_buffers(model), named_leaves(model)}) {
    const Named gradient = grad(loss)(part);
    CHECK(names_in(gradient) == names_in(part));
    for (const auto& [name, leaf] : gradient) {
      CHECK(same(leaf, whole.at(name)));
      CHECK(any(leaf != 0).item<bool>());
    }
  }

  const Classifier changed = with_leaves(model, {{"norm.running_var", full({4}, 9.0)}});
  CHECK(same(changed.norm.running_var, full({4}, 9.0)));
  CHECK(same(model.norm.running_var, ones({4})));
  CHECK_FAILS(ValueError, with_leaves(model, {{"norm.variance", 1.0}}), "with_leaves", "variance");
}

TEST_CASE("training returns a layer with new statistics, which a loop can carry") {
  const nn::BatchNorm layer(1, {.eps = 0, .momentum = 0.5});
  const Tensor batch = tensor({{1.0}, {3.0}});
  CHECK(same(layer(batch), batch));
  CHECK(same(layer.train(batch).first, tensor({{-1.0}, {1.0}})));
  const auto step = [&](const Tensor&, const nn::BatchNorm& x) { return x.train(batch).second; };
  const nn::BatchNorm trained = fori_loop(2, step, layer);
  CHECK(same(trained.running_mean, tensor({1.5})));
  CHECK(same(trained.running_var, tensor({1.75})));
}

TEST_CASE("layers draw weights of the right size, scale and dtype") {
  manual_seed(1);
  const nn::Conv2d conv(8, 50, {5, 5}, {.stride = 2, .groups = 2, .dtype = float32});
  CHECK(conv.weight.shape() == Shape{50, 4, 5, 5});
  CHECK(near(amax(abs(conv.weight)), tensor(0.1, float32), 1e-3));
  CHECK(near(mean(conv.weight), tensor(0.0, float32), 5e-3));
  CHECK(conv(ones({8, 9, 7}, float32)).shape() == Shape{50, 3, 2});
  CHECK(!nn::Linear(3, 2, {.bias = false}).bias);
  CHECK(nn::LayerNorm({2, 3})(ones({4, 2, 3})).shape() == Shape{4, 2, 3});

  CHECK_FAILS(ValueError, nn::Conv2d(3, 4, 1, {.groups = 2}), "Conv2d", "groups");
  CHECK_FAILS(DTypeError, nn::Linear(3, 2, {.dtype = int64}), "Linear", "int64");
  CHECK_FAILS(ShapeError, nn::Linear(3, 2)(ones({4})), "Linear", "[4]");
  CHECK_FAILS(Error, tree_stack<nn::Conv2d>({{1, 1, 1}, {1, 1, 1, {.padding = 1}}}), "padding");
}

}  // namespace
}  // namespace lamina::test
