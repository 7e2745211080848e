// Work whose peer has no C++ interface: see torch_func_worker.py and jax_worker.py.
#pragma once

#include "../../examples/conv_net/network.h"
#include "comparison/workloads.h"

namespace bench {

// Of a compressible neo-Hookean solid, with Lamé's constants 1.5 and 1.
inline Tensor strain_energy(const Tensor& deformation) {
  const Tensor log_volume = log(lib::linalg::det(deformation));
  return 0.5 * (sum(square(deformation)) - 3) - log_volume + 0.75 * square(log_volume);
}

inline Workloads workloads_against_python() {
  Workloads all;
  // Sizes: the number of elements.
  all["element_hessians"] = [](const Extents& sizes, Generator& random) {
    return plain(lib::jit(lib::vmap(lib::hessian(strain_energy))),
                 random.reals({sizes.at(0), 3, 3}, 0.2) + lib::eye(3));
  };
  // Sizes: the batch, and the side of an image.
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
