// A Gaussian mixture's log posterior, and its gradient in the four parameters. There are n points
// and k components in d dimensions.
#include "objectives/gmm.h"

#include "gradbench/eval.h"

namespace gradbench {
namespace {

using bench::gmm::Prior;

struct Mixture {
  Tensor alpha, mu, q, l;
  LAMINA_PYTREE(Mixture, alpha, mu, q, l);
};

// |Q_c (x_i - mu_c)|² / 2 as [k, n]. It is a symmetric form in (x_i, 1), so one matrix product with
// the distinct monomials gives it, in half the operations that applying each Q_c takes.
Tensor half_squared_distances(const Tensor& factors, const Tensor& mu, const Tensor& x) {
  const std::int64_t size = x.size(1) + 1;
  std::vector<std::int64_t> rows, columns;
  for (std::int64_t row = 0; row < size; ++row) {
    for (std::int64_t column = 0; column <= row; ++column) {
      rows.push_back(row);
      columns.push_back(column);
    }
  }
  const Tensor row = lm::tensor(rows), column = lm::tensor(columns);

  const Tensor affine = lm::cat({factors, -matmul(factors, unsqueeze(mu, 2))}, 2);
  const Tensor forms = flatten(matmul(transpose(affine, 1, 2), affine), 1);
  const Tensor coefficients =
      index_select(forms, 1, row * size + column) * where(row == column, 0.5, 1.0);
  const Tensor homogeneous = lm::cat({transpose(x, 0, 1), lm::ones({1, x.size(0)})});
  return matmul(coefficients,
                index_select(homogeneous, 0, row) * index_select(homogeneous, 0, column));
}

Tensor plain_distances(const Tensor& factors, const Tensor& mu, const Tensor& x) {
  return 0.5 * sum(square(matmul(x - unsqueeze(mu, 1), transpose(factors, 1, 2))), 2);
}

template <auto distances>
Tensor log_posterior(const Mixture& mixture, const Tensor& x, const Prior& prior) {
  const auto& [alpha, mu, q, l] = mixture;
  const std::int64_t n = x.size(0), k = mu.size(0), d = mu.size(1);
  const Tensor factors = bench::gmm::lower_triangular(exp(q), l);
  const Tensor scores = unsqueeze(alpha + sum(q, 1), 1) - distances(factors, mu, x);
  const Tensor log_likelihood = sum(logsumexp(scores, 0)) - n * logsumexp(alpha, 0);
  const Tensor log_prior =
      prior.m * sum(q) - 0.5 * prior.gamma * prior.gamma * sum(square(factors));
  return log_likelihood + log_prior + bench::gmm::log_normaliser(n, k, d, prior);
}

auto run(const auto& transform, const Input& input, Timer& timer) {
  const auto f =
      transform(timer.form(log_posterior<half_squared_distances>, log_posterior<plain_distances>));
  const Mixture mixture = {input["alpha"].tensor(), input["mu"].tensor(), input["q"].tensor(),
                           input["l"].tensor()};
  const Prior prior = {.m = input["m"].integer(), .gamma = input["gamma"].real()};
  return timer.run(f, mixture, input["x"].tensor(), lm::Static<Prior>(prior));
}

Output objective(const Input& input, Timer& timer) { return run(std::identity(), input, timer); }

Output jacobian(const Input& input, Timer& timer) {
  const auto [alpha, mu, q, l] = run([](auto f) { return lm::grad(f); }, input, timer);
  return {{"/alpha", alpha}, {"/mu", mu}, {"/q", q}, {"/l", l}};
}

}  // namespace

Eval gmm_eval() { return {{"objective", objective}, {"jacobian", jacobian}}; }

}  // namespace gradbench
