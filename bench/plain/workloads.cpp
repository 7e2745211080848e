// Plain programs of the kinds that the reference folder's race lacks, for the same harness. Each is
// written the obvious way, and workloads.py has its twin in JAX.
#include <harness.h>

#include <numbers>

namespace {

using lm::float32;
using plain::Inputs;
constexpr double pi = std::numbers::pi;

Tensor times_i(const Tensor& x) { return x * std::complex<double>(0, 1); }

// A coating's reflectance at 1,000 wavelengths, by 2 x 2 transfer matrices.
WORKLOAD(thin_film) {
  auto loss = [](Tensor thicknesses, Tensor indices, Tensor wavelengths) {
    auto add_layer = [&](Tensor product, std::pair<Tensor, Tensor> layer) {
      const Tensor index = layer.second + times_i(lm::tensor(0.01));
      const Tensor phase = 2 * pi * index * layer.first / wavelengths;
      const Tensor c = cos(phase), s = times_i(sin(phase));
      const Tensor matrix =
          lm::stack({lm::stack({c, s / index}, -1), lm::stack({s * index, c}, -1)}, -2);
      return std::pair{matmul(product, matrix), none};
    };
    const Tensor start = expand(lm::eye(2, lm::complex128), {wavelengths.size(0), 2, 2});
    const Tensor m = lm::scan(add_layer, start, std::pair{thicknesses, indices}).first;
    const Tensor b = m(slice(), 0, 0) + 1.5 * m(slice(), 0, 1);
    const Tensor c = m(slice(), 1, 0) + 1.5 * m(slice(), 1, 1);
    return mean(square(abs((b - c) / (b + c))));
  };
  auto arguments = [](Inputs& in) {
    return std::tuple{in.uniform({24}, 0.05, 0.15), in.uniform({24}, 1.3, 2.4),
                      in.uniform({1000}, 0.4, 0.8)};
  };
  return {lm::grad<0, 1>(loss), arguments};
}

// The field of 200 point sources at 500 microphones.
WORKLOAD(acoustic_field) {
  auto loss = [](Tensor sources, Tensor phases, Tensor microphones, Tensor wanted) {
    const Tensor r = sqrt(sum(square(unsqueeze(microphones, 1) - sources), -1));
    const Tensor field = sum(exp(times_i(20 * r + phases)) / r, 1);
    return mean(square(abs(field) - wanted));
  };
  auto arguments = [](Inputs& in) {
    return std::tuple{in.uniform({200, 3}, -1, 0), in.uniform({200}, -3, 3),
                      in.uniform({500, 3}, 0.5, 2), in.uniform({500}, 0, 5)};
  };
  return {lm::grad<0, 1>(loss), arguments};
}

// 200 pseudospectral steps of Burgers' equation on 1,024 points.
WORKLOAD(spectral_burgers) {
  auto loss = [](Tensor start, Tensor target) {
    const double dt = 5e-4;
    const Tensor k = lm::arange(start.size(0) / 2 + 1).to(lm::float64);
    const Tensor damping = exp(-0.02 * dt * k * k);
    auto step = [&](Tensor, Tensor modes) {
      const Tensor u = lm::fft::irfft(modes);
      return damping * (modes - 0.5 * dt * times_i(k) * lm::fft::rfft(u * u));
    };
    return mean(square(lm::fft::irfft(lm::fori_loop(200, step, lm::fft::rfft(start))) - target));
  };
  auto arguments = [](Inputs& in) {
    return std::tuple{in.uniform({1024}, -1, 1), in.uniform({1024}, -1, 1)};
  };
  return {lm::grad(loss), arguments};
}

struct Linear {
  Tensor operator()(const Tensor& x) const { return nn::linear(x, weight, bias); }

  Tensor weight, bias;
  LAMINA_PYTREE(Linear, weight, bias);
};

Linear linear(Inputs& in, int inputs, int outputs) {
  const double limit = std::sqrt(3.0 / inputs);
  return {in.uniform({outputs, inputs}, -limit, limit, float32),
          in.uniform({outputs}, -0.1, 0.1, float32)};
}

// The training gradient of a gated recurrent network, over 60 steps of 16 sequences.
WORKLOAD(recurrent_network) {
  auto loss = [](const std::vector<Linear>& gates, Tensor inputs, Tensor targets) {
    auto step = [&](Tensor h, Tensor x) {
      const Tensor both = lm::cat({x, h}, 1);
      const Tensor update = sigmoid(gates[0](both)), reset = sigmoid(gates[1](both));
      h = (1 - update) * h + update * tanh(gates[2](lm::cat({x, reset * h}, 1)));
      return std::pair{h, h};
    };
    return mean(square(lm::scan(step, lm::zeros({16, 96}, float32), inputs).second - targets));
  };
  auto arguments = [](Inputs& in) {
    return std::tuple{std::vector{linear(in, 128, 96), linear(in, 128, 96), linear(in, 128, 96)},
                      in.uniform({60, 16, 32}, -1, 1, float32),
                      in.uniform({60, 16, 96}, -1, 1, float32)};
  };
  return {lm::grad(loss), arguments};
}

// The likelihood of 2,000 observations under a hidden Markov model with 12 states.
WORKLOAD(hidden_markov) {
  auto likelihood = [](Tensor logits, Tensor means, Tensor observations) {
    const Tensor moves = log_softmax(logits, 1);
    auto step = [&](Tensor belief, Tensor seen) {
      return std::pair{logsumexp(unsqueeze(belief, 1) + moves, 0) - 0.5 * square(seen - means),
                       none};
    };
    return logsumexp(lm::scan(step, zeros_like(means), observations).first, 0);
  };
  auto arguments = [](Inputs& in) {
    return std::tuple{in.uniform({12, 12}, -1, 1), in.uniform({12}, -3, 3),
                      in.uniform({2000}, -3, 3)};
  };
  return {lm::grad<0, 1>(likelihood), arguments};
}

struct EncoderLayer {
  Linear query, key, value, output, up, down;
  Tensor first_gain, second_gain;
  LAMINA_PYTREE(EncoderLayer, query, key, value, output, up, down, first_gain, second_gain);
};
using Encoder = std::vector<EncoderLayer>;
constexpr int width = 384, heads = 12;

Encoder encoder(Inputs& in) {
  Encoder layers;
  for (int i = 0; i < 6; ++i)
    layers.push_back({linear(in, width, width), linear(in, width, width), linear(in, width, width),
                      linear(in, width, width), linear(in, width, 4 * width),
                      linear(in, 4 * width, width), in.uniform({width}, 0.9, 1.1, float32),
                      in.uniform({width}, 0.9, 1.1, float32)});
  return layers;
}

// x is [sentences, tokens, width].
Tensor encode(const Encoder& layers, Tensor x) {
  for (const EncoderLayer& p : layers) {
    auto split = [&](const Linear& project) {
      return transpose(reshape(project(x), {x.size(0), x.size(1), heads, -1}), 1, 2);
    };
    const Tensor mixed =
        nn::scaled_dot_product_attention(split(p.query), split(p.key), split(p.value));
    x = nn::layer_norm(x + p.output(reshape(transpose(mixed, 1, 2), x.shape())), {width},
                       p.first_gain);
    x = nn::layer_norm(x + p.down(nn::gelu(p.up(x))), {width}, p.second_gain);
  }
  return x;
}

plain::Workload encoding(int tokens) {
  return {[](const Encoder& layers, Tensor x) { return encode(layers, x); },
          [=](Inputs& in) {
            return std::tuple{encoder(in), in.uniform({8, tokens, width}, -1, 1, float32)};
          }};
}

WORKLOAD(encoder_8) { return encoding(8); }
WORKLOAD(encoder_32) { return encoding(32); }
WORKLOAD(encoder_128) { return encoding(128); }

// The squared length of each of four sentences' gradients, as private training needs.
WORKLOAD(encoder_examples) {
  auto length = [](const Encoder& layers, Tensor sentence, Tensor target) {
    auto loss = [&](const Encoder& p) {
      return mean(square(encode(p, unsqueeze(sentence, 0)) - target));
    };
    Tensor total = 0.0;
    for (const Tensor& leaf : lm::tree_flatten(lm::grad(loss)(layers)).leaves)
      total = total + sum(square(leaf));
    return total;
  };
  auto arguments = [](Inputs& in) {
    return std::tuple{encoder(in), in.uniform({4, 32, width}, -1, 1, float32),
                      in.uniform({4, 32, width}, -1, 1, float32)};
  };
  return {lm::vmap(length, {.in_dims = {none, 0, 0}}), arguments};
}

}  // namespace
