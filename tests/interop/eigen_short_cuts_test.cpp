// Eigen at the points where it takes a short cut. The right slopes are differences of the same code
// on constants, so each solver is compiled once.
#include <lamina/eigen.h>

#include <Eigen/Dense>
#include <Eigen/Sparse>

#include "support/checks.h"

namespace lamina::test {
namespace {

using Reals = Eigen::MatrixX<Real>;
using Column = Eigen::VectorX<Real>;
using SparseReals = Eigen::SparseMatrix<Real>;
using OfMatrix = std::function<Reals(const Reals&)>;

Tensor diagonal_matrix() { return diag(tensor({2.0, 5.0, 3.0})); }
Tensor generic_matrix() { return diagonal_matrix() + sin(square(counting({3, 3})) + 1) / 2; }

void check_slopes(const OfMatrix& f, const Tensor& at) {
  gradcheck([&](const Tensor& x) { return from_reals(f(to_eigen<Real>(x))); }, at);
}

Tensor slope_of_sum(const OfMatrix& f, const Tensor& at) {
  return grad([&](const Tensor& x) { return sum(from_reals(f(to_eigen<Real>(x)))); })(at);
}

// At a diagonal matrix this is a point load, whose zeros have slopes.
Column load_of(const Reals& a) { return a.col(1); }

SparseReals sparse_of(const Reals& a) {
  SparseReals sparse = a.sparseView();
  sparse.makeCompressed();
  return sparse;
}

TEST_CASE("dense solves keep the slopes of zeros in the matrix and in the load") {
  const auto by_lu = [](const Reals& a) -> Reals {
    return Column(a.partialPivLu().solve(Column(a.row(1))));
  };
  const auto by_qr = [](const Reals& a) -> Reals {
    return Column(a.colPivHouseholderQr().solve(Column(a.row(1))));
  };
  CHECK_NOTHROW(check_slopes(by_lu, diagonal_matrix()));
  CHECK_NOTHROW(check_slopes(by_qr, diagonal_matrix()));
}

TEST_CASE("a determinant has no finite slope where LU passes over a column") {
  const auto determinant = [](const Reals& a) { return Reals::Constant(1, 1, a.determinant()); };
  CHECK(any(isnan(slope_of_sum(determinant, diag(tensor({0.0, 2.0, 3.0}))))).item<bool>());
  CHECK(near(slope_of_sum(determinant, diag(tensor({2.0, 3.0, 0.0}))),
             diag(tensor({0.0, 0.0, 6.0}))));
}

TEST_CASE("sparse matrices drop only the zeros that are constants") {
  const auto solved = [](const Reals& a) -> Reals {
    const SparseReals sparse = sparse_of(a);
    Column x = a.row(1);
    sparse.triangularView<Eigen::Lower>().solveInPlace(x);
    sparse.triangularView<Eigen::Upper>().solveInPlace(x);
    return x;
  };
  const auto pruned = [](const Reals& a) -> Reals {
    return SparseReals((sparse_of(a) * sparse_of(a)).pruned());
  };
  CHECK_NOTHROW(check_slopes(solved, diagonal_matrix()));
  CHECK_NOTHROW(check_slopes(pruned, diagonal_matrix()));
  CHECK(sparse_of(to_eigen<Real>(diagonal_matrix())).nonZeros() == 3);
}

TEST_CASE("SparseQR is right for a point load, and refuses a diagonal matrix") {
  const auto solve = [](const Reals& a, const Column& load) -> Reals {
    const Eigen::SparseQR<SparseReals, Eigen::NaturalOrdering<int>> qr(sparse_of(a));
    return Column(qr.solve(load));
  };
  const auto by_load = [&](const Reals& load) {
    return solve(to_eigen<Real>(generic_matrix()), load.col(0));
  };
  const auto by_matrix = [&](const Reals& a) { return solve(a, Column::Ones(3)); };
  CHECK_NOTHROW(check_slopes(by_load, zeros({3, 1})));
  CHECK_NOTHROW(check_slopes(by_matrix, generic_matrix()));
  CHECK_FAILS(TransformError, slope_of_sum(by_matrix, diagonal_matrix()), "SparseQR", "SparseLU");
}

TEST_CASE("an iterative solver takes only constants") {
  const auto solve = [](const Reals& a, const Column& load) -> Reals {
    const SparseReals sparse = sparse_of(a);
    const Eigen::ConjugateGradient<SparseReals> solver(sparse);
    return Column(solver.solve(load));
  };
  const Reals constants = to_eigen<Real>(diagonal_matrix());
  const auto by_load = [&](const Reals& a) { return solve(constants, load_of(a)); };
  const auto by_matrix = [&](const Reals& a) { return solve(a, Column::Ones(3)); };
  CHECK(near(from_reals(by_load(constants)), tensor({{0.0}, {1.0}, {0.0}})));
  CHECK_FAILS(TransformError, slope_of_sum(by_load, diagonal_matrix()), "implicit_root");
  CHECK_FAILS(TransformError, slope_of_sum(by_matrix, diagonal_matrix()), "implicit_root");
}

TEST_CASE("a rotation by 0 keeps its slope") {
  const auto rotated = [](Reals a) {
    Eigen::JacobiRotation<Real> givens, jacobi;
    givens.makeGivens(a(0, 0), a(1, 0));
    jacobi.makeJacobi(a, 1, 2);
    a.applyOnTheLeft(0, 1, givens.adjoint());
    a.applyOnTheRight(1, 2, jacobi);
    return a;
  };
  CHECK_NOTHROW(check_slopes(rotated, diagonal_matrix()));
  const auto on_tensors = [&](const Tensor& x) { return from_reals(rotated(to_eigen<Real>(x))); };
  const Tensor batch = stack({diagonal_matrix(), generic_matrix()});
  const Tensor mapped = vmap(lift_branches(on_tensors, {.max_paths = 256}))(batch);
  CHECK(near(mapped, stack({on_tensors(batch[0]), on_tensors(batch[1])})));
  CHECK(std::abs(mapped(1, 1, 0).item()) < 1e-15);
}

TEST_CASE("AngleAxis refuses the identity, unless it is a constant") {
  const auto rotation_vector = [](const Reals& q) -> Reals {
    const Eigen::AngleAxis<Real> turn(Eigen::Quaternion<Real>(q(0), q(1), q(2), q(3)));
    return turn.angle() * turn.axis();
  };
  const Tensor identity = tensor({1.0, 0.0, 0.0, 0.0}), turned = tensor({-0.6, 0.0, 0.8, 0.0});
  CHECK(
      near(from_reals(rotation_vector(to_eigen<Real>(turned)))(1, 0), tensor(-2 * std::acos(0.6))));
  CHECK_NOTHROW(check_slopes(rotation_vector, turned));
  CHECK(same(from_reals(rotation_vector(to_eigen<Real>(identity))), zeros({3, 1})));
  CHECK_FAILS(TransformError, slope_of_sum(rotation_vector, identity), "AngleAxis", "no axis");
}

TEST_CASE("symmetric eigenvectors are right unless their values repeat") {
  const auto cubed = [](const Reals& a) -> Reals {
    const Eigen::SelfAdjointEigenSolver<Reals> modes(a);
    const Reals scaled =
        modes.eigenvectors() * modes.eigenvalues().array().cube().matrix().asDiagonal();
    return scaled * Reals(modes.eigenvectors().transpose());
  };
  CHECK_NOTHROW(check_slopes(cubed, generic_matrix()));
  CHECK_NOTHROW(check_slopes(cubed, diagonal_matrix()));
  CHECK_FAILS(TransformError, slope_of_sum(cubed, eye(3)), "SelfAdjointEigenSolver", "repeat");
  CHECK(same(from_reals(cubed(Reals::Identity(3, 3))), eye(3)));
}

TEST_CASE("singular vectors are right unless their values repeat") {
  using Square = Eigen::Matrix3<Real>;
  const auto rotation = [](const Reals& a) -> Reals {
    const Eigen::JacobiSVD<Square> svd(Square(a), Eigen::ComputeFullU | Eigen::ComputeFullV);
    return svd.matrixU() * svd.matrixV().transpose();
  };
  CHECK_NOTHROW(check_slopes(rotation, generic_matrix()));
  CHECK_NOTHROW(check_slopes(rotation, diagonal_matrix()));
  CHECK_FAILS(TransformError, slope_of_sum(rotation, eye(3)), "SVD", "repeat");
}

TEST_CASE("the Schur form refuses a triangular matrix") {
  const auto eigenvalues = [](const Reals& a) -> Reals {
    return Eigen::RealSchur<Reals>(a, false).matrixT().diagonal();
  };
  const auto squares = [&](const Reals& a) {
    return Reals::Constant(1, 1, eigenvalues(a).squaredNorm());
  };
  CHECK_NOTHROW(check_slopes(squares, generic_matrix()));
  CHECK_FAILS(TransformError, slope_of_sum(squares, triu(generic_matrix())), "Schur", "short cut");
}

TEST_CASE("triangular and symmetric views of doubles multiply Reals") {
  const Eigen::MatrixXd plain = to_eigen(generic_matrix());
  const Column x = to_eigen<Column>(tensor({1.0, -2.0, 3.0}));
  const Tensor lower = tril(generic_matrix()), values = from_reals(x);
  CHECK(near(from_reals(Column(plain.triangularView<Eigen::Lower>() * x)), matmul(lower, values)));
  CHECK(near(from_reals(Column(plain.selfadjointView<Eigen::Lower>() * x)),
             matmul(lower + transpose(tril(lower, -1), 0, 1), values)));
}

}  // namespace
}  // namespace lamina::test
