#include "program.h"

#include <IpIpoptApplication.hpp>
#include <IpTNLP.hpp>
#include <algorithm>
#include <stdexcept>

namespace lm = lamina;
using Ipopt::Index;
using lm::Tensor;

namespace {

void write_vector(double* target, const Tensor& values) {
  write_into(lm::output(target, values.shape()), values);
}

// Ipopt asks for the positions once, and from then on only for the values.
template <class Derivative, class... Args>
void write_matrix(const Derivative& derivative, Index* rows, Index* columns, double* values,
                  const Args&... args) {
  if (values) return write_vector(values, derivative(args...).values);
  const lm::SparseMatrix pattern = derivative.pattern(args...);
  const std::vector<Index> starts = pattern.crow_indices.to_vector<Index>();
  for (std::size_t row = 0; row + 1 < starts.size(); ++row)
    std::fill(rows + starts[row], rows + starts[row + 1], static_cast<Index>(row));
  std::ranges::copy(pattern.col_indices.to_vector<Index>(), columns);
}

class Adapter final : public Ipopt::TNLP {
 public:
  Adapter(const Program& program, Tensor& solution)
      : program_(program),
        solution_(solution),
        no_multipliers_(zeros_like(program.constraints(program.start))),
        jacobian_(lm::sparse_jacobian(program.constraints, {.frozen = true})),
        hessian_(lm::sparse_hessian(Lagrangian([&program](const Tensor& x, const Tensor& weight,
                                                          const Tensor& multipliers) {
                                      return weight * program.cost(x) +
                                             sum(multipliers * program.constraints(x));
                                    }),
                                    {.lower_triangle = true, .frozen = true})) {}

  bool get_nlp_info(Index& n, Index& m, Index& in_jacobian, Index& in_hessian,
                    IndexStyleEnum& style) override {
    n = static_cast<Index>(program_.start.numel());
    m = static_cast<Index>(no_multipliers_.numel());
    in_jacobian = static_cast<Index>(jacobian_.pattern(program_.start).values.numel());
    in_hessian =
        static_cast<Index>(hessian_.pattern(program_.start, 1.0, no_multipliers_).values.numel());
    style = C_STYLE;
    return true;
  }
  bool get_bounds_info(Index, double* lower, double* upper, Index m, double* least,
                       double* most) override {
    write_vector(lower, program_.lower);
    write_vector(upper, program_.upper);
    std::fill_n(least, m, 0.0);
    std::fill_n(most, m, 0.0);
    return true;
  }
  bool get_starting_point(Index, bool, double* x, bool wants_bound_multipliers, double*, double*,
                          Index, bool wants_multipliers, double*) override {
    write_vector(x, program_.start);
    return !wants_bound_multipliers && !wants_multipliers;
  }

  bool eval_f(Index, const double* x, bool, double& cost) override {
    cost = program_.cost(point(x)).item();
    return true;
  }
  bool eval_grad_f(Index, const double* x, bool, double* gradient) override {
    write_vector(gradient, lm::grad(program_.cost)(point(x)));
    return true;
  }
  bool eval_g(Index, const double* x, bool, Index, double* constraints) override {
    write_vector(constraints, program_.constraints(point(x)));
    return true;
  }
  bool eval_jac_g(Index, const double* x, bool, Index, Index, Index* rows, Index* columns,
                  double* values) override {
    write_matrix(jacobian_, rows, columns, values, point(x));
    return true;
  }
  bool eval_h(Index, const double* x, bool, double weight, Index m, const double* multipliers, bool,
              Index, Index* rows, Index* columns, double* values) override {
    write_matrix(hessian_, rows, columns, values, point(x), weight,
                 multipliers ? lm::borrow(multipliers, {m}) : no_multipliers_);
    return true;
  }

  void finalize_solution(Ipopt::SolverReturn, Index n, const double* x, const double*,
                         const double*, Index, const double*, const double*, double,
                         const Ipopt::IpoptData*, Ipopt::IpoptCalculatedQuantities*) override {
    solution_ = lm::tensor(std::vector(x, x + n));
  }

 private:
  using Lagrangian = std::function<Tensor(Tensor, Tensor, Tensor)>;

  // There is no point when Ipopt asks for positions.
  Tensor point(const double* x) const {
    return x ? lm::borrow(x, program_.start.shape()) : program_.start;
  }

  const Program& program_;
  Tensor& solution_;
  Tensor no_multipliers_;
  lm::SparseDerivative<decltype(Program::constraints)> jacobian_;
  lm::SparseDerivative<Lagrangian> hessian_;
};

}  // namespace

Tensor solve_with_ipopt(const Program& program, int most_iterations) {
  const Ipopt::SmartPtr<Ipopt::IpoptApplication> ipopt = IpoptApplicationFactory();
  const Ipopt::SmartPtr<Ipopt::OptionsList> options = ipopt->Options();
  options->SetIntegerValue("max_iter", most_iterations);
  options->SetNumericValue("tol", 1e-10);
  Tensor solution;
  const Ipopt::SmartPtr<Ipopt::TNLP> adapter = new Adapter(program, solution);
  if (ipopt->Initialize() != Ipopt::Solve_Succeeded ||
      ipopt->OptimizeTNLP(adapter) != Ipopt::Solve_Succeeded)
    throw std::runtime_error("Ipopt did not converge");
  return solution;
}
