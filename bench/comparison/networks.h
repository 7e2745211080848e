// Work whose peer is torch.func, which has no C++ interface: see torch_func_worker.py.
#pragma once

#include "../../examples/conv_net/network.h"
#include "comparison/workloads.h"

namespace bench {

// Sizes: the batch, and the side of an image.
inline Workloads network_workloads() {
  Workloads all;
  all["per_sample_gradients"] = [](const Extents& sizes, Generator& random) -> Work {
    constexpr int classes = 10;
    const std::int64_t batch = sizes.at(0), side = sizes.at(1);
    const auto redraw = [&](const Tensor& leaf) {
      return reshape(random.reals({leaf.numel()}, 0.1), leaf.shape());
    };
    const conv_net::Network network =
        lib::tree_map(redraw, conv_net::Network(static_cast<int>(side), classes));
    const Tensor images = random.reals({batch, 1, side, side});
    const Tensor labels = lib::arange(batch) % classes;
    return [=] { return lib::tree_flatten(per_sample_gradients(network, images, labels)).leaves; };
  };
  return all;
}

}  // namespace bench
