// Trees, and the layers that are made of them.
#include "use.h"

struct Model {
  Tensor operator()(const Tensor& input) const { return input * weight; }

  Tensor weight;
  lm::nn::Buffer state;
  lm::Static<double> rate;
  LAMINA_PYTREE(Model, weight, state, rate);
};

struct Foreign {
  Tensor part;
};
template <>
struct lamina::TreeNode<Foreign> {
  static Tensor flatten(const Foreign& foreign) { return foreign.part; }
  static Foreign unflatten(Tensor part) { return {std::move(part)}; }
};

void use_trees(const Model& model) {
  using Named = std::map<std::string, Tensor>;
  const lm::FlatTree flat = lm::tree_flatten(Foreign{x});
  const auto [leaves, spec] = lm::FlatTree{.leaves = xs, .spec = lm::TreeSpec()};
  are<Foreign>(lm::tree_unflatten<Foreign>(flat.spec, leaves));
  are<std::size_t>(spec.num_leaves());
  are<bool>(spec == flat.spec);
  are<std::string>(to_string(spec));
  std::cout << spec;

  const auto [vector, unravel] = lm::ravel(model);
  are<Model>(unravel(vector), lm::tree_map(binary, model, model), lm::with_leaves(model, Named()));
  are<Model>(lm::tree_stack(std::vector{model}), lm::tree_map(lm::zeros_like, model));
  are<Named>(lm::named_leaves(model), lm::nn::named_parameters(model),
             lm::nn::named_buffers(model));
  are<Tensor>(lm::functional_call(model, Named(), x));
  are<double>(model.rate.value, static_cast<double>(lm::Static(1.0)));
  are<lm::nn::Buffer>(lm::nn::Buffer(), lm::nn::Buffer(x));
}

void use_layers() {
  namespace nn = lm::nn;
  are<nn::Extents>(nn::Extents(), nn::Extents(3), nn::Extents{3, 5}, nn::Extents(shape));
  are<nn::Padding>(nn::Padding(1), nn::Padding{1, 2}, nn::Padding("same"), nn::Padding(shape));

  const nn::Linear linear(n, n, nn::LinearOptions{.bias = flag, .dtype = dtype, .device = device});
  const nn::Conv2d conv(n, n, 3,
                        nn::Conv2dOptions{.stride = 1,
                                          .padding = 0,
                                          .dilation = 1,
                                          .groups = 1,
                                          .bias = flag,
                                          .dtype = dtype,
                                          .device = device});
  const nn::BatchNorm batch(
      n, nn::BatchNormOptions{
             .eps = number, .momentum = number, .affine = flag, .dtype = dtype, .device = device});
  const nn::LayerNorm layer(n, nn::LayerNormOptions{.eps = number,
                                                    .elementwise_affine = flag,
                                                    .bias = flag,
                                                    .dtype = dtype,
                                                    .device = device});
  lm::tree_flatten(std::tuple{nn::Linear(), nn::Conv2d(), nn::BatchNorm(), nn::LayerNorm()});
  are<Tensor>(nn::Linear(n, n)(x), nn::Conv2d(n, n, 3)(x), nn::BatchNorm(n)(x),
              nn::LayerNorm(n)(x));
  are<std::pair<Tensor, nn::BatchNorm>>(batch.train(x));

  are<Tensor>(linear.weight, conv.weight);
  are<std::optional<Tensor>>(linear.bias, conv.bias, batch.weight, batch.bias, layer.weight,
                             layer.bias);
  are<nn::Buffer>(batch.running_mean, batch.running_var);
  are<lm::Shape>(conv.stride, conv.dilation, conv.padding.amounts, layer.normalized_shape);
  are<lm::Static<double>>(batch.eps, batch.momentum, layer.eps);
  are<std::string>(conv.padding.mode);
  are<std::int64_t>(conv.groups);
}
