// An iterative solver stops when its value has converged, which says nothing of its derivative.
// So a solve is refused unless it is on constants. Only eigen.h includes this.
#pragma once

#include <lamina/detail/eigen_checks.h>
#include <lamina/detail/eigen_traits.h>

namespace Eigen {
template <class Solver>
class IterativeSolverBase;
template <class Solver, class Right, class Guess>
class SolveWithGuess;
}  // namespace Eigen

namespace lamina::detail {

template <class Solver>
concept IterativeOnReals = std::is_base_of_v<Eigen::IterativeSolverBase<Solver>, Solver> &&
                           RealOrComplex<typename Solver::Scalar>;

// Names the solver's protected matrix.
template <class Solver>
struct SolverMatrix : Eigen::IterativeSolverBase<Solver> {
  static const auto& of(const Solver& solver) { return (solver.*&SolverMatrix::matrix)(); }
};

// What Eigen's expression for a solve holds.
template <class Base, class Solver, class Right>
class IterativeSolve : public Base {
 public:
  IterativeSolve(const Solver& solver, const Right& right) : solver_(solver), right_(right) {
    // A product also sees into a matrix-free operator.
    using Vector = Eigen::VectorX<typename Solver::Scalar>;
    const Vector ones = Vector::Ones(solver.cols());
    require_constants(Vector(SolverMatrix<Solver>::of(solver) * ones));
    require_constants(right);
  }

  Eigen::Index rows() const { return solver_.cols(); }
  Eigen::Index cols() const { return right_.cols(); }
  const Solver& dec() const { return solver_; }
  const Right& rhs() const { return right_; }

 protected:
  static void require_constants(const auto& matrix) {
    if (!are_plain_numbers(matrix.eval()))
      refuse_in_eigen("solve",
                      "Eigen's iterative solvers stop before the derivative has converged. Use a "
                      "direct solver, or solve on doubles inside lamina::implicit_root.");
  }

 private:
  const Solver& solver_;
  typename Eigen::internal::ref_selector<Right>::type right_;
};

}  // namespace lamina::detail

namespace Eigen {

template <lamina::detail::IterativeOnReals Solver, class Right>
class Solve<Solver, Right>
    : public lamina::detail::IterativeSolve<
          SolveImpl<Solver, Right, typename internal::traits<Right>::StorageKind>, Solver, Right> {
 public:
  using PlainObject = typename internal::traits<Solve>::PlainObject;
  using StorageIndex = typename internal::traits<Solve>::StorageIndex;
  using Solve::IterativeSolve::IterativeSolve;
};

template <lamina::detail::IterativeOnReals Solver, class Right, class Guess>
class SolveWithGuess<Solver, Right, Guess>
    : public lamina::detail::IterativeSolve<
          typename internal::generic_xpr_base<SolveWithGuess<Solver, Right, Guess>, MatrixXpr,
                                              typename internal::traits<Right>::StorageKind>::type,
          Solver, Right> {
 public:
  using PlainObject = typename internal::traits<SolveWithGuess>::PlainObject;
  using Nested = typename internal::ref_selector<SolveWithGuess>::type;

  SolveWithGuess(const Solver& solver, const Right& right, const Guess& guess)
      : SolveWithGuess::IterativeSolve(solver, right), guess_(guess) {
    this->require_constants(guess);
  }
  const Guess& guess() const { return guess_; }

 private:
  const Guess& guess_;
};

}  // namespace Eigen
