// A small model, for tests that need a nested struct of tensors.
#pragma once

#include <lamina/lamina.h>

#include "support/sampler.h"

namespace lamina::test {

struct Layer {
  Tensor weight, bias;
  LAMINA_PYTREE(Layer, weight, bias);
};

struct Network {
  std::vector<Layer> layers;
  Static<double> gain = 1.0;
  LAMINA_PYTREE(Network, layers, gain);

  Tensor operator()(Tensor x) const {
    for (const Layer& layer : layers) x = gain.value * tanh(matmul(layer.weight, x) + layer.bias);
    return x;
  }
};

// From 3 inputs through 4 hidden units to 2 outputs.
inline Network sample_network(std::uint64_t seed = 1) {
  Sampler draw(seed);
  return {{{draw.reals({4, 3}), draw.reals({4})}, {draw.reals({2, 4}), draw.reals({2})}}, 0.5};
}

}  // namespace lamina::test
