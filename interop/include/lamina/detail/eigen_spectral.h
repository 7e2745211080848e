// Eigen's eigenvalue and SVD solvers drop an entry once its value is small, whatever its slope.
// Each class here derives from Eigen's own, and first runs it in forward mode to see whether the
// factors' product follows the matrix. If not, Lamina's own solver takes over, or the call is
// refused. The other solvers, such as EigenSolver, are built on these. Only eigen.h includes this.
#pragma once

#include <lamina/detail/eigen_checks.h>
#include <lamina/detail/eigen_traits.h>
#include <lamina/linalg.h>
#include <lamina/operators/shape.h>

#include <Eigen/SVD>

namespace Eigen {
template <class>
class SelfAdjointEigenSolver;
template <class>
class RealSchur;
template <class>
class ComplexSchur;
template <class>
class RealQZ;
}  // namespace Eigen

namespace lamina::detail {

// A matrix under another name, which selects Eigen's own solver.
template <class Dense>
struct Unchecked : Dense {
  using Dense::Dense;
  using Dense::operator=;
  Unchecked() = default;
  Unchecked(const Dense& dense) : Dense(dense) {}

  // Householder's reflections expect these to keep the name.
  using Nested = const Unchecked&;
  using Dense::block;
  using Dense::bottomRightCorner;
  Eigen::Block<Unchecked> bottomRightCorner(Eigen::Index height, Eigen::Index width) {
    return block(this->rows() - height, this->cols() - width, height, width);
  }
  Unchecked& const_cast_derived() const { return const_cast<Unchecked&>(*this); }
  Eigen::Block<Unchecked> block(Eigen::Index i, Eigen::Index j, Eigen::Index height,
                                Eigen::Index width) {
    return {*this, i, j, height, width};
  }
  Eigen::Block<const Unchecked> block(Eigen::Index i, Eigen::Index j, Eigen::Index height,
                                      Eigen::Index width) const {
    return {*this, i, j, height, width};
  }
};

}  // namespace lamina::detail

template <class Plain>
struct Eigen::internal::traits<lamina::detail::Unchecked<Plain>> : traits<Plain> {};
template <class Plain>
struct Eigen::internal::evaluator<lamina::detail::Unchecked<Plain>> : evaluator<Plain> {
  using evaluator<Plain>::evaluator;
};

namespace lamina::detail {

// Row by row, with the two parts of a complex number side by side.
template <class Dense>
std::vector<Real> real_entries(const Dense& dense) {
  std::vector<Real> entries;
  for (Eigen::Index i = 0; i < dense.rows(); ++i)
    for (Eigen::Index j = 0; j < dense.cols(); ++j) {
      entries.push_back(Eigen::numext::real(dense(i, j)));
      if constexpr (!OfReals<Dense>) entries.push_back(dense(i, j).imag());
    }
  return entries;
}

template <class Dense>
void set_real_entries(Dense& dense, const std::vector<Real>& entries) {
  auto next = entries.begin();
  for (Eigen::Index i = 0; i < dense.rows(); ++i)
    for (Eigen::Index j = 0; j < dense.cols(); ++j) {
      dense(i, j) = *next++;
      if constexpr (!OfReals<Dense>) dense(i, j).imag(*next++);
    }
}

// Whether `residual(matrix)`, which is zero, has a slope of zero.
template <class Dense, class Residual>
bool keeps_derivative(const Dense& matrix, const Residual& residual) {
  return matrix.size() <= 1 ||
         stays_zero(real_entries(matrix), [&](const std::vector<Real>& entries) {
           Dense moved = matrix;
           set_real_entries(moved, entries);
           return real_entries(residual(moved));
         });
}

template <class Dense>
Tensor as_tensor(const Dense& dense) {
  return reshape(from_reals(real_entries(dense)), {dense.rows(), dense.cols()});
}

template <class Dense>
Dense plain_values(Dense dense) {
  for (Eigen::Index i = 0; i < dense.size(); ++i) dense.data()[i] = plain_value(dense.data()[i]);
  return dense;
}

// Replaces the columns by those of a tensor, which are the same but for their signs. It keeps
// Eigen's.
template <class Dense>
void replace_columns(Dense& columns, const Tensor& replacement) {
  const Dense before = columns;
  set_real_entries(columns, to_reals(replacement));
  for (Eigen::Index j = 0; j < columns.cols(); ++j) {
    double overlap = 0;
    for (Eigen::Index i = 0; i < columns.rows(); ++i)
      overlap += plain_value(before(i, j)) * plain_value(columns(i, j));
    if (overlap < 0)
      for (Eigen::Index i = 0; i < columns.rows(); ++i) columns(i, j) = -columns(i, j);
  }
}

[[noreturn]] inline void refuse_special_matrix(const char* solver) {
  refuse_in_eigen(solver,
                  "Eigen takes a short cut at this matrix, and would lose the derivative. That "
                  "happens at a diagonal or triangular matrix, and where values repeat. "
                  "linalg::eigh and linalg::svd take none.");
}
[[noreturn]] inline void refuse_repeated_values(const char* solver) {
  refuse_in_eigen(solver,
                  "the vectors have no derivative at this matrix, where values repeat or the rank "
                  "may change. Ask for the values alone, or use a formula without the vectors.");
}

// The trial run needs U and V, and only a dynamic matrix can have thin ones.
template <class Dense>
using TrialMatrix = Unchecked<std::conditional_t<(Dense::RowsAtCompileTime == Eigen::Dynamic) !=
                                                     (Dense::ColsAtCompileTime == Eigen::Dynamic),
                                                 Eigen::MatrixX<typename Dense::Scalar>, Dense>>;
// Eigen 5 takes these as template arguments or at run time, but not as both.
inline constexpr int svd_factor_options =
    Eigen::ComputeThinU | Eigen::ComputeFullU | Eigen::ComputeThinV | Eigen::ComputeFullV;

template <class Svd, class Trial, class Dense, bool can_be_thin>
class CheckedSvd : public Svd {
 public:
  CheckedSvd() = default;
  CheckedSvd(Eigen::Index height, Eigen::Index width, auto... options)
      : Svd(height, width, static_cast<unsigned>(options)...) {}
  template <class Input>
  explicit CheckedSvd(const Eigen::EigenBase<Input>& matrix, auto... options) {
    compute(matrix, options...);
  }

  CheckedSvd& setThreshold(const auto& threshold) {
    Svd::setThreshold(threshold);
    return *this;
  }

  template <class Input>
  CheckedSvd& compute(const Eigen::EigenBase<Input>& input, auto... options) {
    const Dense matrix = input.derived();
    Svd& own = *this;
    run(own, matrix, static_cast<unsigned>(options)...);
    if (keeps_derivative(matrix, [this](const Dense& moved) { return residual(moved); }))
      return *this;
    if constexpr (OfReals<Dense>) {
      run(own, plain_values(matrix), static_cast<unsigned>(options)...);
      replace_factors(as_tensor(matrix));
      return *this;
    }
    refuse_special_matrix("SVD");
  }

 private:
// Eigen 5 deprecates the options that Eigen 3.4 needs.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  static void run(auto& svd, const Dense& matrix, auto... options) {
    svd.compute(matrix, options...);
  }
#pragma GCC diagnostic pop

  Dense residual(const Dense& matrix) const {
    const bool is_thin = can_be_thin && Dense::SizeAtCompileTime == Eigen::Dynamic;
    Trial svd;
    if constexpr (std::same_as<Trial, Svd>) svd = *this;  // for its settings
    run(svd, matrix,
        static_cast<unsigned>(is_thin ? Eigen::ComputeThinU | Eigen::ComputeThinV
                                      : Eigen::ComputeFullU | Eigen::ComputeFullV));
    Dense rest = matrix;
    for (Eigen::Index k = 0; k < svd.singularValues().size(); ++k)
      for (Eigen::Index j = 0; j < rest.cols(); ++j) {
        const auto weight = svd.singularValues()[k] * Eigen::numext::conj(svd.matrixV()(j, k));
        for (Eigen::Index i = 0; i < rest.rows(); ++i) rest(i, j) -= svd.matrixU()(i, k) * weight;
      }
    return rest;
  }

  void replace_factors(const Tensor& matrix) {
    if (!this->computeU() && !this->computeV())
      return set_real_entries(this->m_singularValues, to_reals(linalg::svdvals(matrix)));
    const Eigen::Index count = this->m_singularValues.size();
    std::vector<Real> values = real_entries(this->m_singularValues);
    values.emplace_back(0);
    if (has_repeats(values)) refuse_repeated_values("SVD");
    if ((this->computeU() && this->m_matrixU.cols() != count) ||
        (this->computeV() && this->m_matrixV.cols() != count))
      refuse_special_matrix("SVD");
    const auto [u, s, vh] = linalg::svd(matrix, false);
    set_real_entries(this->m_singularValues, to_reals(s));
    if (this->computeU()) replace_columns(this->m_matrixU, u);
    if (this->computeV()) replace_columns(this->m_matrixV, transpose(vh, 0, 1));
  }
};

template <class Schur, class Dense>
class CheckedSchur : public Schur {
 public:
  CheckedSchur() = default;
  explicit CheckedSchur(Eigen::Index size) : Schur(size) {}
  template <class Input>
  explicit CheckedSchur(const Eigen::EigenBase<Input>& matrix, bool needs_u = true)
      : Schur(matrix.rows()) {
    compute(matrix, needs_u);
  }

  CheckedSchur& setMaxIterations(Eigen::Index count) {
    Schur::setMaxIterations(count);
    return *this;
  }

  template <class Input>
  CheckedSchur& compute(const Eigen::EigenBase<Input>& input, bool needs_u = true) {
    const Dense matrix = input.derived();
    check(matrix, [](Schur& schur, const Dense& moved) { schur.compute(moved, true); });
    Schur::compute(matrix, needs_u);
    return *this;
  }
  template <class Hessenberg, class Basis>
  CheckedSchur& computeFromHessenberg(const Hessenberg& h, const Basis& q, bool needs_u = true) {
    using Factor = typename std::remove_cvref_t<decltype(this->matrixT())>::PlainObject;
    check(Factor(h), [](Schur& schur, const Factor& moved) {
      const Factor identity = Factor::Identity(moved.rows(), moved.cols());
      schur.computeFromHessenberg(moved, identity, true);
    });
    Schur::computeFromHessenberg(h, q, needs_u);
    return *this;
  }

 private:
  template <class Input, class Run>
  void check(const Input& matrix, const Run& run) const {
    const auto residual = [&](const Input& moved) {
      Schur schur = *this;
      run(schur, moved);
      return (moved * schur.matrixU() - schur.matrixU() * schur.matrixT()).eval();
    };
    if (!keeps_derivative(matrix, residual)) refuse_special_matrix("Schur decomposition");
  }
};

}  // namespace lamina::detail

namespace Eigen {

// These match a Matrix and not a concept, so that none is mistaken for Eigen's own template.
#define LAMINA_DETAIL_MATRIX Matrix<Element, height, width, layout, max_height, max_width>
#define LAMINA_DETAIL_PARAMETERS                                                            \
  lamina::detail::RealOrComplex Element, int height, int width, int layout, int max_height, \
      int max_width
#define LAMINA_DETAIL_UNCHECKED lamina::detail::Unchecked<LAMINA_DETAIL_MATRIX>
#define LAMINA_DETAIL_TRIAL lamina::detail::TrialMatrix<LAMINA_DETAIL_MATRIX>

template <LAMINA_DETAIL_PARAMETERS, int options>
class JacobiSVD<LAMINA_DETAIL_MATRIX, options>
    : public lamina::detail::CheckedSvd<
          JacobiSVD<LAMINA_DETAIL_UNCHECKED, options>,
          JacobiSVD<LAMINA_DETAIL_TRIAL, options & ~lamina::detail::svd_factor_options>,
          LAMINA_DETAIL_MATRIX,
          (options & FullPivHouseholderQRPreconditioner) != FullPivHouseholderQRPreconditioner> {
 public:
  using JacobiSVD::CheckedSvd::CheckedSvd;
};

#if EIGEN_VERSION_AT_LEAST(3, 4, 90)
template <LAMINA_DETAIL_PARAMETERS, int options>
class BDCSVD<LAMINA_DETAIL_MATRIX, options>
    : public lamina::detail::CheckedSvd<
          BDCSVD<LAMINA_DETAIL_UNCHECKED, options>,
          BDCSVD<LAMINA_DETAIL_TRIAL, options & ~lamina::detail::svd_factor_options>,
          LAMINA_DETAIL_MATRIX, true> {
#else
template <LAMINA_DETAIL_PARAMETERS>
class BDCSVD<LAMINA_DETAIL_MATRIX>
    : public lamina::detail::CheckedSvd<BDCSVD<LAMINA_DETAIL_UNCHECKED>,
                                        BDCSVD<LAMINA_DETAIL_TRIAL>, LAMINA_DETAIL_MATRIX, true> {
#endif
 public:
  using BDCSVD::CheckedSvd::CheckedSvd;
};

template <LAMINA_DETAIL_PARAMETERS>
class RealSchur<LAMINA_DETAIL_MATRIX>
    : public lamina::detail::CheckedSchur<RealSchur<LAMINA_DETAIL_UNCHECKED>,
                                          LAMINA_DETAIL_MATRIX> {
 public:
  using RealSchur::CheckedSchur::CheckedSchur;
};

template <LAMINA_DETAIL_PARAMETERS>
class ComplexSchur<LAMINA_DETAIL_MATRIX>
    : public lamina::detail::CheckedSchur<ComplexSchur<LAMINA_DETAIL_UNCHECKED>,
                                          LAMINA_DETAIL_MATRIX> {
 public:
  using ComplexSchur::CheckedSchur::CheckedSchur;
};

template <LAMINA_DETAIL_PARAMETERS>
class RealQZ<LAMINA_DETAIL_MATRIX> : public RealQZ<LAMINA_DETAIL_UNCHECKED> {
  using Dense = LAMINA_DETAIL_MATRIX;
  using Own = RealQZ<LAMINA_DETAIL_UNCHECKED>;

 public:
  RealQZ() = default;
  explicit RealQZ(Index size) : Own(size) {}
  RealQZ(const Dense& a, const Dense& b, bool needs_qz = true) : Own(a.rows()) {
    compute(a, b, needs_qz);
  }

  RealQZ& setMaxIterations(Index count) {
    Own::setMaxIterations(count);
    return *this;
  }

  RealQZ& compute(const Dense& a, const Dense& b, bool needs_qz = true) {
    const Index size = a.rows();
    MatrixX<Element> both(size, 2 * size);
    both << a, b;
    const auto residual = [&](MatrixX<Element> moved) {
      Own qz = *this;
      qz.compute(Dense(moved.leftCols(size)), Dense(moved.rightCols(size)), true);
      moved.leftCols(size) -= qz.matrixQ() * qz.matrixS() * qz.matrixZ();
      moved.rightCols(size) -= qz.matrixQ() * qz.matrixT() * qz.matrixZ();
      return moved;
    };
    if (!lamina::detail::keeps_derivative(both, residual))
      lamina::detail::refuse_special_matrix("RealQZ");
    Own::compute(a, b, needs_qz);
    return *this;
  }
};

template <LAMINA_DETAIL_PARAMETERS>
class SelfAdjointEigenSolver<LAMINA_DETAIL_MATRIX>
    : public SelfAdjointEigenSolver<LAMINA_DETAIL_UNCHECKED> {
  using Dense = LAMINA_DETAIL_MATRIX;
  using Own = SelfAdjointEigenSolver<LAMINA_DETAIL_UNCHECKED>;

 public:
  SelfAdjointEigenSolver() = default;
  explicit SelfAdjointEigenSolver(Index size) : Own(size) {}
  template <class Input>
  explicit SelfAdjointEigenSolver(const EigenBase<Input>& matrix, int options = ComputeEigenvectors)
      : Own(matrix.rows()) {
    compute(matrix, options);
  }

  template <class Input>
  SelfAdjointEigenSolver& compute(const EigenBase<Input>& input,
                                  int options = ComputeEigenvectors) {
    return solve(input.derived(), options, [](Own& solver, const Dense& matrix, int wanted) {
      solver.compute(matrix, wanted);
    });
  }
  SelfAdjointEigenSolver& computeFromTridiagonal(const typename Own::RealVectorType& diagonal,
                                                 const typename Own::SubDiagonalType& below,
                                                 int options = ComputeEigenvectors) {
    Dense lower = Dense::Zero(diagonal.size(), diagonal.size());
    lower.diagonal() = diagonal;
    lower.diagonal(-1) = below;
    return solve(lower, options, [](Own& solver, const Dense& matrix, int wanted) {
      solver.computeFromTridiagonal(matrix.diagonal().real(), matrix.diagonal(-1).real(), wanted);
    });
  }
  // The closed forms drop nothing, and can be mapped and compiled.
  SelfAdjointEigenSolver& computeDirect(const Dense& matrix, int options = ComputeEigenvectors) {
    if constexpr (lamina::detail::OfReals<Dense> && (height == 2 || height == 3))
      Own::computeDirect(matrix, options);
    else compute(matrix, options);
    return *this;
  }

 private:
  // Eigen reads the lower triangle, and the real part of the diagonal.
  static Dense hermitian(Dense matrix) {
    for (Index i = 0; i < matrix.rows(); ++i) {
      matrix(i, i) = numext::real(matrix(i, i));
      for (Index j = 0; j < i; ++j) matrix(j, i) = numext::conj(matrix(i, j));
    }
    return matrix;
  }

  template <class Run>
  SelfAdjointEigenSolver& solve(const Dense& matrix, int options, const Run& run) {
    namespace detail = lamina::detail;
    const auto residual = [&](const Dense& moved) {
      Own solver(moved.rows());
      run(solver, moved, ComputeEigenvectors);
      const auto& vectors = solver.eigenvectors();
      return Dense(hermitian(moved) * vectors - vectors * solver.eigenvalues().asDiagonal());
    };
    if (detail::keeps_derivative(matrix, residual)) {
      run(*this, matrix, options);
    } else if constexpr (detail::OfReals<Dense>) {
      run(*this, detail::plain_values(matrix), options);
      replace_factors(detail::as_tensor(hermitian(matrix)));
    } else {
      detail::refuse_special_matrix("SelfAdjointEigenSolver");
    }
    return *this;
  }

  void replace_factors(const lamina::Tensor& matrix) {
    namespace detail = lamina::detail;
    if (!this->m_eigenvectorsOk)
      return detail::set_real_entries(this->m_eivalues, to_reals(lamina::linalg::eigvalsh(matrix)));
    if (detail::has_repeats(detail::real_entries(this->m_eivalues)))
      detail::refuse_repeated_values("SelfAdjointEigenSolver");
    const auto [values, vectors] = lamina::linalg::eigh(matrix);
    detail::set_real_entries(this->m_eivalues, to_reals(values));
    detail::replace_columns(this->m_eivec, vectors);
  }
};

#undef LAMINA_DETAIL_PARAMETERS
#undef LAMINA_DETAIL_MATRIX
#undef LAMINA_DETAIL_UNCHECKED
#undef LAMINA_DETAIL_TRIAL

}  // namespace Eigen
