// Products of vectors, matrices and tensors.
#include <lamina/lamina.h>

#include "catalogue/catalogue.h"

namespace lamina::test {

Entries product_entries() {
  return {
      ENTRY(matmul(x[0], x[1]), reals({3}), reals({3})),
      ENTRY(matmul(x[0], x[1]), reals({2, 3}), reals({3})),
      ENTRY(matmul(x[0], x[1]), reals({3}), reals({2, 3, 4})),
      ENTRY(matmul(x[0], x[1]), reals({2, 3}), reals({3, 4})),
      ENTRY(matmul(x[0], x[1]), reals({2, 4, 3}), reals({3, 2})),
      ENTRY(matmul(x[0], x[1]), reals({2, 1, 2, 3}), reals({3, 3, 2})),
      ENTRY(matmul(x[0], x[1]), reals({2, 0}), reals({0, 3})),
      ENTRY(matmul(x[0], x[1]), integers({2, 3}), integers({3, 2})),
      ENTRY(matmul(x[0], x[0]), reals({3, 3})),
      ENTRY(mm(x[0], x[1]), reals({2, 3}), reals({3, 4})),
      ENTRY(bmm(x[0], x[1]), reals({2, 2, 3}), reals({2, 3, 4})),
      ENTRY(mv(x[0], x[1]), reals({2, 3}), reals({3})),
      ENTRY(dot(x[0], x[1]), reals({4}), reals({4})),
      ENTRY(einsum("ij,j", x[0], x[1]), reals({2, 3}), reals({3})),
      ENTRY(outer(x[0], x[1]), reals({2}), reals({3})),
      ENTRY(kron(x[0], x[1]), reals({2, 2}), reals({3})),
      ENTRY(addmm(x[0], x[1], x[2], 0.5, x[3]), reals({4}), reals({2, 3}), reals({3, 4}),
            reals({})),
      ENTRY(addr(x[0], x[1], x[2], x[3], -2), reals({2, 3}), reals({2}), reals({3}), reals({})),
      ENTRY(einsum("ij,jk->ki", x), reals({2, 3}), reals({3, 4})),
      ENTRY(einsum("ii", x), reals({3, 3})),
      ENTRY(einsum("iji->j", x), reals({2, 3, 2})),
      ENTRY(einsum("...i,...ij,j->...", x), reals({2, 3}), reals({1, 3, 2}), reals({2})),
      ENTRY(tensordot(x[0], x[1]), reals({2, 3, 2}), reals({3, 2, 4})),
      ENTRY(tensordot(x[0], x[1], {{0, 2}, {1, 0}}), reals({2, 3, 4}), reals({4, 2})),
      ENTRY(trace(x[0]), reals({3, 4})),
      ENTRY(linalg::cross(x[0], x[1]), reals({2, 3}), reals({1, 3})),
      ENTRY(linalg::cross(x[0], x[1], 0), reals({3, 2}), reals({3, 2})),
  };
}

}  // namespace lamina::test
