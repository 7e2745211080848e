// The operators of neural networks. dropout is random, so it has tests of its own.
#include <lamina/lamina.h>

#include "catalogue/catalogue.h"

namespace lamina::test {
namespace {

Tensors leaves_of(const auto& result) { return tree_flatten(result).leaves; }

}  // namespace

Entries nn_entries() {
  return {
      ENTRY(nn::relu(x[0]), reals({2, 3})),
      ENTRY(nn::leaky_relu(x[0], 0.2), reals({4})),
      ENTRY(nn::elu(x[0], 0.8), reals({4})),
      ENTRY(nn::silu(x[0]), reals({4})),
      ENTRY(nn::gelu(x[0]), reals({4})),
      ENTRY(nn::gelu(x[0], "tanh"), reals({4})),
      ENTRY(nn::softplus(x[0], 2, 3), reals({4})),
      ENTRY(nn::linear(x[0], x[1], x[2]), reals({2, 3}), reals({4, 3}), reals({4})),
      ENTRY(nn::embedding(x[0], x[1]), positions({2, 2}, 3), reals({3, 2})),
      ENTRY(nn::scaled_dot_product_attention(x[0], x[1], x[1], x[2], true), reals({2, 3, 2}),
            reals({4, 2}), booleans({3, 4})),
      ENTRY(nn::conv1d(x[0], x[1], {.bias = x[2], .padding = "same", .groups = 2}),
            reals({2, 2, 3}), reals({4, 1, 2}), reals({4})),
      ENTRY(nn::conv2d(x[0], x[1], {.stride = {1, 2}, .padding = {1, 0}, .dilation = {2, 1}}),
            reals({2, 2, 4}), reals({3, 2, 2, 2})),
      ENTRY(nn::avg_pool2d(x[0], {3, 2}, {.stride = 2, .padding = {1, 0}, .ceil_mode = true}),
            reals({2, 4, 3})),
      ENTRY(nn::max_pool2d(x[0], 2), reals({2, 1, 2, 4})),
      ENTRY(leaves_of(nn::max_pool2d_with_indices(x[0], 2, {.padding = 1, .dilation = {2, 1}})),
            reals({1, 3, 3})),
      ENTRY(leaves_of(nn::batch_norm(x[0], {x[1], x[1], x[2], {}, true, 0.3, 0.1})),
            reals({3, 2, 2}), positives({2}), reals({2})),
      ENTRY(nn::batch_norm(x[0], {x[1], x[2]}).out, reals({3, 2}), reals({2}), positives({2})),
      ENTRY(nn::layer_norm(x[0], x[1].shape(), x[1], x[2], 0.1), reals({2, 3}), reals({3}),
            reals({3})),
      ENTRY(nn::mse_loss(x[0], x[1]), reals({2, 3}), reals({3})),
      ENTRY(nn::l1_loss(x[0], x[1], "sum"), reals({3}), reals({3})),
      ENTRY(nn::smooth_l1_loss(x[0], x[1], "none", 1.5), reals({4}), reals({4})),
      ENTRY(nn::huber_loss(x[0], x[1], "mean", 0.7), reals({4}), reals({4})),
      ENTRY(nn::binary_cross_entropy_with_logits(x[0], x[1], x[2], "none", x[2]), reals({2, 2}),
            reals({2, 2}, 0, 1), positives({2})),
      ENTRY(nn::nll_loss(x[0], x[1], {}, 1, "none"), reals({2, 3, 2}), positions({2, 2}, 3)),
      ENTRY(nn::cross_entropy(x[0], x[1], {.weight = x[2], .label_smoothing = 0.1}), reals({2, 3}),
            positions({2}, 3), positives({3})),
      ENTRY(nn::cross_entropy(x[0], x[1]), reals({3}), reals({3}, 0, 1)),
  };
}

}  // namespace lamina::test
