// GradBench's gmm: the log posterior of a Gaussian mixture under a Wishart prior. There are n
// points and k components in d dimensions.
#pragma once

#include <cmath>
#include <numbers>

#include "library/library.h"

namespace bench::gmm {

struct Prior {
  std::int64_t m;  // degrees of freedom beyond d + 1
  double gamma;    // the inverse scale

  bool operator==(const Prior&) const = default;
};

// [k, d, d] lower-triangular matrices, from [k, d] diagonals and what lies below them by column.
inline Tensor lower_triangular(const Tensor& diagonal, const Tensor& below) {
  const std::int64_t k = diagonal.size(0), d = diagonal.size(1);
  std::vector<std::int64_t> source(d * d, 0);  // positions in {0, diagonal..., below...}
  std::int64_t next_below = 1 + d;
  for (std::int64_t column = 0; column < d; ++column) {
    source[column * d + column] = 1 + column;
    for (std::int64_t row = column + 1; row < d; ++row) source[row * d + column] = next_below++;
  }
  const Tensor entries = lib::cat({lib::zeros({k, 1}), diagonal, below}, 1);
  return reshape(index_select(entries, 1, from_vector(source, {d * d})), {k, d, d});
}

// |Q_c (x_i - mu_c)|² as [n, k]. As Q x - Q mu, all components share one matrix product.
inline Tensor squared_distances(const Tensor& factors, const Tensor& mu, const Tensor& x) {
  const std::int64_t n = x.size(0), k = mu.size(0), d = mu.size(1);
  const Tensor offsets = flatten(bmm(factors, unsqueeze(-mu, 2)));
  const Tensor whitened = addmm(offsets, x, transpose(reshape(factors, {k * d, d}), 0, 1));
  return sum(square(reshape(whitened, {n, k, d})), 2);
}

// The terms that depend on no parameter.
inline double log_normaliser(std::int64_t n, std::int64_t k, std::int64_t d, const Prior& prior) {
  using std::numbers::pi, std::numbers::sqrt2;
  const double nu = d + prior.m + 1;
  double log_multigamma = 0.25 * d * (d - 1) * std::log(pi);
  for (std::int64_t j = 0; j < d; ++j) log_multigamma += std::lgamma((nu - j) / 2);
  return k * (nu * d * std::log(prior.gamma / sqrt2) - log_multigamma) -
         0.5 * n * d * std::log(2 * pi);
}

// alpha is [k], mu and q are [k, d], l is [k, d (d - 1) / 2] and x is [n, d].
inline Tensor objective(const Tensor& alpha, const Tensor& mu, const Tensor& q, const Tensor& l,
                        const Tensor& x, const Prior& prior) {
  const std::int64_t n = x.size(0), k = mu.size(0), d = mu.size(1);
  const Tensor factors = lower_triangular(exp(q), l);
  const Tensor log_determinants = sum(q, 1);
  const Tensor scores = alpha + log_determinants - 0.5 * squared_distances(factors, mu, x);
  const Tensor log_likelihood = sum(logsumexp(scores, 1)) - n * logsumexp(alpha, 0);
  const Tensor log_prior =
      prior.m * sum(log_determinants) - 0.5 * prior.gamma * prior.gamma * sum(square(factors));
  return log_likelihood + log_prior + log_normaliser(n, k, d, prior);
}

}  // namespace bench::gmm
