#include <lamina/eigen.h>

#include <Eigen/Cholesky>
#include <Eigen/Geometry>
#include <Eigen/LU>
#include <sstream>

#include "support/checks.h"

namespace lamina::test {
namespace {

using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Matrix3r = Eigen::Matrix3<Real>;
using Vector3r = Eigen::Vector3<Real>;

template <class T>
concept CanBeBorrowed = requires { borrow(std::declval<T>()); };
static_assert(CanBeBorrowed<RowMajor&> && CanBeBorrowed<Eigen::Map<RowMajor>>);
static_assert(!CanBeBorrowed<RowMajor> && !CanBeBorrowed<const RowMajor>);

TEST_CASE_TEMPLATE("borrow and output keep Eigen's rows and columns", Dense, Eigen::MatrixXd,
                   RowMajor) {
  const Tensor values = counting({3, 4});
  auto matrix = to_eigen<Dense>(values);
  CHECK(matrix(1, 2) == 6);
  const Tensor view = borrow(matrix);
  CHECK(same(view, values));
  CHECK(same(borrow(matrix.transpose()), transpose(values, 0, 1)));
  CHECK(same(borrow(matrix.array()), values));
  CHECK(same(borrow(matrix.block(1, 1, 2, 3)), values(slice(1, 3), slice(1, 4))));
  CHECK(same(borrow(matrix.row(1)), values[1]));
  CHECK(same(borrow(matrix.col(2)), values(slice(0, 3), 2)));
  CHECK(same(borrow(matrix.diagonal()), tensor({0.0, 5.0, 10.0})));
  CHECK(same(borrow(Eigen::Ref<const Dense>(matrix.topRows(1))), values[slice(0, 1)]));
  CHECK(borrow(matrix.topRows(0)).shape() == Shape{0, 4});

  write_into(output(matrix), -values);
  write_into(output(matrix.row(2).tail(2)), tensor({1.0, 2.0}));
  CHECK((matrix(0, 1) == -1 && matrix(2, 3) == 2));
  CHECK(view(2, 3).item() == 2);
  CHECK_FAILS(ShapeError, write_into(output(matrix), transpose(values, 0, 1)), "[4, 3]");
}

TEST_CASE("borrow follows a map's strides and scalar type") {
  const float memory[] = {0, 1, 2, 3, 4, 5, 6, 7};
  const Eigen::Map<const Eigen::Matrix2f, 0, Eigen::Stride<5, 2>> map(memory);
  CHECK(same(borrow(map), tensor({{0.0, 5.0}, {2.0, 7.0}}, float32)));
}

TEST_CASE("to_eigen copies into any type that fits") {
  const Tensor three = counting({3});
  CHECK(to_eigen(three).rows() == 3);
  CHECK(to_eigen<float>(tensor(2.0))(0, 0) == 2);
  CHECK(to_eigen<Eigen::RowVector3d>(three)[2] == 2);
  CHECK(to_eigen<Eigen::ArrayXd>(flip(three, 0).to(int32))[0] == 2);
  CHECK(to_eigen(zeros({0, 2})).cols() == 2);
  CHECK_FAILS(ShapeError, to_eigen<Eigen::VectorXd>(ones({1, 3})), "to_eigen", "[1, 3]");
  CHECK_FAILS(ShapeError, to_eigen<Matrix3r>(ones({9})), "3 rows and 3 columns");
  CHECK_FAILS(ShapeError, to_eigen(ones({1, 1, 1})), "two dimensions");
  CHECK_FAILS(DTypeError, to_eigen<int>(three), "to_eigen", "float64");
}

TEST_CASE("a SparseMatrix becomes Eigen's, with its stored zeros") {
  SparseMatrix matrix{tensor({0, 2, 2, 3}), tensor({0, 3, 1}), tensor({5.0, 0.0, 7.0}), {3, 4}};
  const Eigen::SparseMatrix<double> sparse = to_eigen(matrix);
  const Eigen::MatrixXd dense = sparse;
  CHECK(sparse.nonZeros() == 3);
  CHECK(same(borrow(dense), to_dense(matrix)));
  matrix.col_indices = tensor({0, 4, 1});
  CHECK_FAILS(IndexError, to_eigen(matrix), "to_eigen", "column 4");
  matrix.crow_indices = tensor({0, 9, 2, 3});
  CHECK_FAILS(ValueError, to_eigen(matrix), "crow_indices");
  matrix.values = ones({2, 3});
  CHECK_FAILS(ShapeError, to_eigen(matrix), "batch");
}

TEST_CASE("Eigen's algorithms run on Reals, mixed with doubles") {
  const auto energy = []<class T>(const Eigen::Matrix3<T>& m) -> T {
    const Eigen::Matrix3<T> strain = 0.5 * (m.transpose() * m - Eigen::Matrix3d::Identity());
    const Eigen::Vector3<T> axis = m.inverse() * Eigen::Vector3d(1, 2, 3);
    const Eigen::Quaternion<T> turn(Eigen::AngleAxis<T>(m(0, 1), axis.normalized()));
    const Eigen::Vector3<T> solved = (m.transpose() * m).llt().solve(turn * m.col(0));
    const T inner = axis.transpose() * solved;
    return strain.squaredNorm() / 2 + m.determinant() * m.array().sin().maxCoeff() + inner;
  };
  const auto of_tensor = [&](const Tensor& m) { return energy(to_eigen<Matrix3r>(m)).tensor(); };
  const Tensor m = eye(3) + sin(counting({3, 3})) / 4;
  CHECK(near(grad_and_value(of_tensor)(m).second, tensor(energy(to_eigen<Eigen::Matrix3d>(m)))));
  CHECK_NOTHROW(gradcheck(of_tensor, m));
  const Tensor slope = grad(of_tensor)(m);
  CHECK(near(from_reals(grad(energy)(to_eigen<Matrix3r>(m))), slope));
  CHECK(near(vmap(grad(lift_branches(of_tensor)))(stack({m, m}))[1], slope));
}

TEST_CASE("large products of Reals take doubles, and never branch") {
  const Tensor weights = cos(counting({9, 10})), batch = sin(counting({2, 10, 9}));
  const auto f = [&](const Tensor& x) {
    const Eigen::MatrixXd w = to_eigen(weights);
    const Eigen::MatrixX<Real> m = to_eigen<Real>(x);
    return from_reals(m(0, 1) * (w * m) * (m.transpose() * w.row(0).transpose()));
  };
  const auto expected = [&](const Tensor& x) {
    return x(0, 1) * matmul(matmul(weights, x), matmul(weights[0], x));
  };
  CHECK(near(vmap(f)(batch), vmap(expected)(batch)));
}

TEST_CASE("a matrix of Reals is a tree") {
  const auto f = [](const Vector3r& x) -> Eigen::Vector2<Real> { return {x[0] * x[1], x[2]}; };
  const std::vector<Vector3r> rows = jacrev(f)(Vector3r(2, 3, 4));
  CHECK(same(from_reals(rows[0]), tensor({3.0, 2.0, 0.0})));
  CHECK(tree_flatten(Eigen::MatrixX<Real>(2, 3)).spec !=
        tree_flatten(Eigen::MatrixX<Real>(3, 2)).spec);
  std::ostringstream text;
  text << rows[1].transpose();
  CHECK(text.str() == "0 0 1");
}

}  // namespace
}  // namespace lamina::test
