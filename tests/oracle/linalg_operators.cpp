// The oracle's linalg group. Lamina fixes the factors' signs as the oracle does.
#include <lamina/lamina.h>

#include "oracle/operators.h"

#define LINALG(name, ...)                                                          \
  {                                                                                \
    #name, [](const Arguments& a) -> Outputs { return linalg::name(__VA_ARGS__); } \
  }

namespace lamina::test::oracle {
namespace {

// The oracle's vjp is symmetric even when one triangle is named.
Tensor symmetrised(const Tensor& a) { return (a + transpose(a, -2, -1)) / 2; }

Outputs norm_of_either_kind(const Arguments& a) {
  const Dims dim = a.has("dim") ? a.dims("dim") : Dims{-2, -1};
  return a.is_text("ord") || !a.has("ord")
             ? linalg::matrix_norm(a["A"], a.text("ord", "fro"), dim, a.flag("keepdim"))
             : linalg::matrix_norm(a["A"], a.real("ord", 0), dim, a.flag("keepdim"));
}

}  // namespace

OperatorTable linalg_operators() {
  return {
      LINALG(solve, a["A"], a["B"], a.flag("left", true)),
      LINALG(solve_triangular, a["A"], a["B"], a.flag("upper"), a.flag("left", true),
             a.flag("unitriangular")),
      LINALG(inv, a["A"]),
      LINALG(det, a["A"]),
      LINALG(slogdet, a["A"]),
      LINALG(cholesky, a["A"], a.flag("upper")),
      {"cholesky_solve",
       [](const Arguments& a) -> Outputs {
         return cholesky_solve(a["B"], a["L"], a.flag("upper"));
       }},
      LINALG(qr, a["A"]),
      LINALG(eigh, symmetrised(a["A"]), a.optional_text("UPLO")),
      LINALG(eigvalsh, symmetrised(a["A"]), a.optional_text("UPLO")),
      LINALG(svd, a["A"], a.flag("full_matrices", true)),
      LINALG(svdvals, a["A"]),
      LINALG(pinv, a["A"], a.number<double>("rtol")),
      LINALG(lstsq, a["A"], a["B"]),
      LINALG(matrix_exp, a["A"]),
      LINALG(matrix_power, a["A"], a.integer("n")),
      {"matrix_norm", norm_of_either_kind},
  };
}

}  // namespace lamina::test::oracle
