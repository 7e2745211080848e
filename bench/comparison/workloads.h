// The work that compare.py times, written once for both libraries. It is a header so that
// LibTorch's own headers, which take most of its build, are compiled once.
#pragma once

#include <cmath>
#include <functional>
#include <map>
#include <string>

#include "comparison/inputs.h"
#include "objectives/gmm.h"
#include "objectives/kmeans.h"
#include "objectives/llsq.h"
#include "objectives/lse.h"

namespace bench {

using Results = std::vector<Tensor>;
// One run, from inputs that are already made to newly allocated results.
using Work = std::function<Results()>;
// Makes the inputs. compare.py gives the sizes.
using Workload = std::function<Work(const Extents& sizes, Generator& random)>;
using Workloads = std::map<std::string, Workload>;

// Work that applies f to the inputs and takes no derivative.
template <class F, class... Inputs>
Work plain(F f, const Inputs&... inputs) {
  return [=] {
    [[maybe_unused]] const WithoutDerivatives scope;
    return Results{f(inputs...)};
  };
}

// Work that takes f's gradient at x.
template <class F>
Work differentiated(F f, const Tensor& x) {
  return [=] { return Results{gradient(f, x)}; };
}

// Three operators a step. The constants are tensors, as LibTorch would wrap a number at each use,
// and keep the slope near 1 so that the gradient does not underflow.
inline auto scalar_chain(std::int64_t steps) {
  return [steps, scale = from_vector<double>({0.999}, {}),
          shift = from_vector<double>({0.0001}, {})](Tensor x) {
    for (std::int64_t step = 0; step < steps; ++step) x = sin(x * scale + shift);
    return x;
  };
}

// One read and one write a step.
inline Tensor recurrence(const Tensor& start) {
  Tensor x = writable(start);
  for (std::int64_t i = 1; i < x.size(0); ++i) write(x, i, sin(read(x, i - 1)));
  return sum(x);
}

// Sizes: the number of steps.
inline Workloads scalar_loops() {
  Workloads all;
  all["chain"] = [](const Extents& sizes, Generator& random) {
    return plain(scalar_chain(sizes.at(0)), random.reals({}));
  };
  all["chain_gradient"] = [](const Extents& sizes, Generator& random) {
    return differentiated(scalar_chain(sizes.at(0)), random.reals({}));
  };
  all["recurrence"] = [](const Extents& sizes, Generator& random) {
    gradient(recurrence, random.reals({8}));  // so that one-off set-up is not counted as memory
    return differentiated(recurrence, random.reals({sizes.at(0) + 1}));
  };
  return all;
}

// Sizes: the shape.
inline Workloads elementwise() {
  const auto unary = [](auto f) {
    return
        [f](const Extents& shape, Generator& random) { return plain(f, random.reals(shape, 3)); };
  };
  Workloads all;
  all["add"] = [](const Extents& shape, Generator& random) {
    const Tensor a = random.reals(shape), b = random.reals(shape);
    return plain(std::plus(), a, b);
  };
  all["broadcast_mul"] = [](const Extents& shape, Generator& random) {
    const Tensor matrix = random.reals(shape), row = random.reals({shape.at(1)});
    return plain(std::multiplies(), matrix, row);
  };
  all["exp"] = unary([](const Tensor& x) { return exp(x); });
  all["sin"] = unary([](const Tensor& x) { return sin(x); });
  all["tanh"] = unary([](const Tensor& x) { return tanh(x); });
  return all;
}

// Sizes: the axis, then the shape.
inline Workloads along_an_axis() {
  const auto along = [](auto make) {
    return [make](const Extents& sizes, Generator& random) {
      const int dim = static_cast<int>(sizes.at(0));
      const Extents shape(sizes.begin() + 1, sizes.end());
      return make(random.reals(shape), dim, shape, random);
    };
  };
  Workloads all;
  all["sum"] = along([](const Tensor& x, int dim, const Extents&, Generator&) {
    return plain([=] { return sum(x, dim); });
  });
  all["amax"] = along([](const Tensor& x, int dim, const Extents&, Generator&) {
    return plain([=] { return amax(x, dim); });
  });
  all["var"] = along([](const Tensor& x, int dim, const Extents&, Generator&) {
    return plain([=] { return variance(x, dim); });
  });
  all["prod"] = along([](const Tensor& x, int dim, const Extents&, Generator&) {
    // Factors near 1, so that the product stays in range.
    return plain([dim](const Tensor& factors) { return prod(factors, dim); }, x * 1e-3 + 1.0);
  });
  all["logsumexp"] = along([](const Tensor& x, int dim, const Extents&, Generator&) {
    return plain([=] { return logsumexp(x, dim); });
  });
  all["gather"] = along([](const Tensor& x, int dim, const Extents& shape, Generator& random) {
    const Tensor index = random.positions(shape, dim);
    return plain([=] { return gather(x, dim, index); });
  });
  all["scatter"] = along([](const Tensor& x, int dim, const Extents& shape, Generator& random) {
    const Tensor index = random.permutations(shape, dim), source = random.reals(shape);
    return plain([=] { return scatter(x, dim, index, source); });
  });
  all["scatter_add"] = along([](const Tensor& x, int dim, const Extents& shape, Generator& random) {
    const Tensor index = random.positions(shape, dim), source = random.reals(shape);
    return plain([=] { return scatter_add(x, dim, index, source); });
  });
  return all;
}

// Sizes: the shape of both operands.
inline Workloads products() {
  Workloads all;
  all["matmul"] = [](const Extents& shape, Generator& random) {
    const Tensor a = random.reals(shape), b = random.reals(shape);
    return plain([=] { return matmul(a, b); });
  };
  all["complex_matmul"] = [](const Extents& shape, Generator& random) {
    const Tensor x = random.reals(shape), y = random.reals(shape);
    const Tensor a = complex(x, y), b = complex(y, x);
    return plain([=] { return matmul(a, b); });
  };
  return all;
}

// Sizes: the side of the matrix; for det, the shape of a batch of them.
inline Workloads factorisations() {
  const auto positive_definite = [](std::int64_t side, Generator& random) {
    const Tensor root = random.reals({side, side});
    return matmul(root, transpose(root, 0, 1)) + lib::eye(side);
  };
  Workloads all;
  all["solve"] = [](const Extents& sizes, Generator& random) {
    const Tensor a = random.reals({sizes.at(0), sizes.at(0)}), b = random.reals({sizes.at(0)});
    return plain([=] { return solve(a, b); });
  };
  all["cholesky"] = [=](const Extents& sizes, Generator& random) {
    return plain(cholesky, positive_definite(sizes.at(0), random));
  };
  all["det"] = [](const Extents& shape, Generator& random) {
    // Near the identity, so that the determinant stays in range.
    const double spread = 1.0 / static_cast<double>(shape.back());
    return plain(det, random.reals(shape) * spread + lib::eye(shape.back()));
  };
  all["eigh"] = [=](const Extents& sizes, Generator& random) -> Work {
    return [a = positive_definite(sizes.at(0), random)] {
      const auto [values, vectors] = eigh(a);
      return Results{values, abs(vectors)};  // their signs are free
    };
  };
  return all;
}

// Sizes: the shape of the input, whose last dimension is transformed.
inline Workloads spectra() {
  Workloads all;
  all["fft"] = [](const Extents& shape, Generator& random) {
    const Tensor real_part = random.reals(shape), x = complex(real_part, random.reals(shape));
    return plain([=] { return lib::fft::fft(x); });
  };
  all["rfft"] = [](const Extents& shape, Generator& random) {
    const Tensor x = random.reals(shape);
    return plain([=] { return lib::fft::rfft(x); });
  };
  return all;
}

// Sizes: n for lse; n, m for llsq; d, k, n for gmm; k, n, d for kmeans; samples, width, layers
// for relu_network.
inline Workloads derivatives() {
  Workloads all;
  all["lse"] = [](const Extents& sizes, Generator& random) {
    return differentiated(lse::objective, random.reals({sizes.at(0)}));
  };
  all["llsq"] = [](const Extents& sizes, Generator& random) {
    return differentiated([n = sizes.at(0)](const Tensor& x) { return llsq::objective(x, n); },
                          random.reals({sizes.at(1)}));
  };
  all["gmm"] = [](const Extents& sizes, Generator& random) -> Work {
    const std::int64_t d = sizes.at(0), k = sizes.at(1), n = sizes.at(2);
    const std::vector<Tensor> parameters = {random.reals({k}), random.reals({k, d}),
                                            random.reals({k, d}),
                                            random.reals({k, d * (d - 1) / 2})};
    const auto objective = [x = random.reals({n, d})](const std::vector<Tensor>& p) {
      return gmm::objective(p[0], p[1], p[2], p[3], x, {.m = 0, .gamma = 1});
    };
    return [=] { return gradient(objective, parameters); };
  };
  all["relu_network"] = [](const Extents& sizes, Generator& random) -> Work {
    const std::int64_t width = sizes.at(1);
    std::vector<Tensor> weights(sizes.at(2));
    for (Tensor& each : weights) each = random.reals({width, width}) * std::sqrt(6.0 / width);
    const auto loss = [inputs = random.reals({sizes.at(0), width})](const std::vector<Tensor>& w) {
      Tensor x = inputs;
      for (const Tensor& each : w) x = rectified(matmul(x, each));
      return sum(square(x));
    };
    return [=] { return gradient(loss, weights); };
  };
  all["kmeans"] = [](const Extents& sizes, Generator& random) -> Work {
    const std::int64_t k = sizes.at(0), n = sizes.at(1), d = sizes.at(2);
    const Tensor centroids = random.reals({k, d}), points = random.reals({n, d});
    return [=] { return Results{kmeans::newton_direction(centroids, points)}; };
  };
  return all;
}

inline Workloads all_workloads() {
  Workloads all;
  for (const auto group :
       {scalar_loops, elementwise, along_an_axis, products, factorisations, spectra, derivatives})
    all.merge(group());
  return all;
}

}  // namespace bench
