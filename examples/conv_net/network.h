// A small convolutional network, and the gradient of its loss for each sample of a batch.
#pragma once

#include <lamina/lamina.h>

namespace conv_net {

namespace lm = lamina;
using lm::Tensor;

struct Network {
  // For grey, square images whose side is a multiple of 4.
  Network(int side, int classes) : head(32 * (side / 4) * (side / 4), classes) {}

  // The logits of one image [1, side, side], or of a batch of them.
  Tensor operator()(const Tensor& image) const {
    Tensor x = lm::nn::max_pool2d(lm::nn::relu(first(image)), 2);
    x = lm::nn::max_pool2d(lm::nn::relu(second(x)), 2);
    return head(flatten(x, -3));
  }

  lm::nn::Conv2d first{1, 16, 3, {.padding = 1}};
  lm::nn::Conv2d second{16, 32, 3, {.padding = 1}};
  lm::nn::Linear head;
  LAMINA_PYTREE(Network, first, second, head);
};

inline Tensor loss(const Network& network, const Tensor& image, const Tensor& label) {
  return lm::nn::cross_entropy(network(image), label);
}

// A Network whose leaves have the batch as their first dimension.
inline Network per_sample_gradients(const Network& network, const Tensor& images,
                                    const Tensor& labels) {
  return lm::vmap(lm::grad(loss), {.in_dims = {lm::none, 0, 0}})(network, images, labels);
}

}  // namespace conv_net
