// Usage: lamina-against-tensors [NAME...]. Times transforms of unchanged scalar codes against the
// same transforms of the same models, written with tensors.
#include <programs.h>

#include "scalar/driver.h"

namespace {

namespace lm = lamina;
using lm::Tensor, lm::none, lm::slice;

auto tetrahedra_on_tensors(const Tetrahedra& code) {
  std::vector<std::int64_t> nodes;
  for (const auto& element : code.elements)
    nodes.insert(nodes.end(), element.begin(), element.end());
  const Tensor elements = reshape(lm::tensor(nodes), {-1, 4});
  const Tensor stiffness = 1 + 1e-4 * lm::arange(elements.size(0));
  const auto energy = [](const Tensor& corners) {
    const Tensor deformation = corners(slice(1, none)) - corners[0] + lm::eye(3);
    const Tensor squeeze = log(lm::linalg::det(deformation));
    return 0.5 * (sum(square(deformation)) - 3) - squeeze + 2 * square(squeeze);
  };
  return [=](const Tensor& u) {
    return sum(stiffness * lm::vmap(energy)(reshape(u, {-1, 3})[elements]));
  };
}

// The paths are the last axis, and each step drops the rate that has expired. A scan would have to
// keep and mask those, which is slower.
auto libor_on_tensors() {
  constexpr int n = Libor::n, paths = Libor::paths;
  constexpr double delta = 0.25;
  std::vector<double> draws;
  for (int t = 0; t < n; ++t)
    for (int path = 0; path < paths; ++path) draws.push_back(0.7 * wobble(path * n + t));
  return [shocks = lm::tensor(draws, {n, paths})](const Tensor& x) {
    Tensor rates = x(slice(0, n), none) * lm::ones({paths}), discount = 1.0, price = 0.0;
    for (int t = 0; t < n; ++t) {
      discount = discount / (1 + delta * rates[0]);
      price = price + discount * delta * square(rates[0]);
      if (t == n - 1) break;
      rates = rates(slice(1, none));
      const Tensor vol = x(slice(n, 2 * n - t - 1), none);
      const Tensor drift = cumsum(delta * vol * rates / (1 + delta * rates), 0);
      rates = rates * exp(delta * vol * (drift - 0.5 * vol) + vol * shocks[t]);
    }
    return mean(price);
  };
}

void check(const Tensor& got, const Tensor& right) { driver::check(got, right, "the tensors"); }

// One pattern may store zeros that the other lacks, so this compares products with a vector.
void check(const lm::SparseMatrix& got, const lm::SparseMatrix& right) {
  const auto product = [](const lm::SparseMatrix& matrix) {
    const auto starts = matrix.crow_indices.to_vector<std::int64_t>();
    const auto terms = (matrix.values * (2 + sin(matrix.col_indices))).to_vector<double>();
    std::vector<double> sums(starts.size() - 1);
    for (std::size_t row = 0; row < sums.size(); ++row)
      for (std::int64_t k = starts[row]; k < starts[row + 1]; ++k) sums[row] += terms[k];
    return lm::tensor(sums);
  };
  check(product(got), product(right));
}

struct Times {
  double reals_set_up, tensors_set_up, reals, tensors;
};

template <class OnReals, class OnTensors>
Times race(const OnReals& on_reals, const OnTensors& on_tensors, const Tensor& x) {
  const Tensor nearby = 1.001 * x;  // so that nothing can be remembered from the first calls
  const double reals_set_up = driver::seconds_for([&] { on_reals(nearby); });
  const double tensors_set_up = driver::seconds_for([&] { on_tensors(nearby); });
  decltype(on_reals(x)) got, right;
  const auto [reals, tensors] =
      driver::best_seconds([&] { got = on_reals(x); }, [&] { right = on_tensors(x); });
  check(got, right);
  return {reals_set_up, tensors_set_up, reals, tensors};
}

Times sparse_hessian_of_tetrahedra() {
  const Tetrahedra code;
  const auto hessian = [](const auto& f) { return lm::sparse_hessian(f, {.frozen = true}); };
  return race(hessian(driver::on_reals(code)), hessian(tetrahedra_on_tensors(code)),
              lm::tensor(code.input()));
}

Times mapped_gradient_of_libor() {
  const Libor code;
  const auto gradients = [](const auto& f) {
    return lm::jit(lm::vmap(lm::grad(f)), {.frozen = true});
  };
  const Tensor x = lm::tensor(code.input());
  return race(gradients(driver::on_reals(code)), gradients(libor_on_tensors()),
              x * (1 + 0.1 * lm::rand({64, x.size(0)})));
}

constexpr const char* heading =
    "   Real set-up s  tensors' set-up         Real ms      tensors ms    over tensors";

}  // namespace

int main(int argc, char** argv) {
  double worst = 0;
  const auto row = [&worst](const char* name, Times (*measure)()) {
    return driver::Row{name, [&worst, measure] {
                         const auto times = driver::in_fresh_process<Times>(measure);
                         std::printf("%16.2f%17.2f%16.2f%16.2f%16.2f", times.reals_set_up,
                                     times.tensors_set_up, 1e3 * times.reals, 1e3 * times.tensors,
                                     times.reals / times.tensors);
                         worst = std::max(worst, times.reals / times.tensors);
                       }};
  };
  return driver::print_table(
      {argv, argv + argc}, heading,
      {row("sparse_hessian", sparse_hessian_of_tetrahedra), row("vmap", mapped_gradient_of_libor)},
      [&] { std::printf("time over tensors: worst %.3f\n", worst); });
}
