// Reading and writing at positions: the index operators, NumPy's indices and `at`.
#include <lamina/lamina.h>

#include "catalogue/catalogue.h"

// An entry whose output is y, a copy of x[0], after the statement.
#define WRITE(statement, ...)             \
  Entry {                                 \
    #statement,                           \
        [](const Tensors& x) -> Outputs { \
          Tensor y = x[0];                \
          statement;                      \
          return y;                       \
        },                                \
    {                                     \
      __VA_ARGS__                         \
    }                                     \
  }

namespace lamina::test {

Entries index_entries() {
  return {
      ENTRY(index_select(x[0], 1, x[1]), reals({2, 3}), positions({4}, 3)),
      ENTRY(index_select(x[0], 0, x[1]), reals({3, 2}), positions({}, 3)),
      ENTRY(gather(x[0], 0, x[1]), reals({3, 4}), positions({5, 2}, 3)),
      ENTRY(gather(x[0], -1, x[1].to(int32)), reals({2, 3}), positions({2, 4}, 3)),
      ENTRY(take_along_dim(x[0], x[1], 1), reals({2, 3}), integers({1, 4}, -3, 3)),
      ENTRY(take_along_dim(x[0], x[1]), reals({2, 3}), positions({4}, 6)),
      ENTRY(scatter(x[0], 0, x[1], x[2]), reals({3, 3}), positions({4, 2}, 3), reals({4, 3})),
      ENTRY(scatter(x[0], -1, x[1], 1.5), reals({2, 4}), positions({2, 2}, 4)),
      ENTRY(scatter(x[0], 0, x[1], x[2]), reals({50}), positions({3}, 2), reals({3})),
      ENTRY(scatter_add(x[0], 1, x[1], x[2]), reals({2, 3}), positions({2, 4}, 3), reals({2, 4})),
      ENTRY(index_add(x[0], 0, x[1], x[2], x[3]), reals({3, 2}), positions({4}, 3), reals({4, 2}),
            reals({})),
      ENTRY(index_put(x[0], {x[1], x[2]}, x[3]), reals({2, 3}), positions({4}, 2),
            positions({4}, 3), reals({4})),
      ENTRY(index_put(x[0], {x[1]}, x[2], true), reals({3, 2}), positions({4}, 3), reals({2})),
      ENTRY(index_put(x[0], {x[1]}, x[2]), reals({3, 2}), booleans({3}), reals({2})),
      ENTRY(masked_fill(x[0], x[1], x[2]), reals({2, 3}), booleans({3}), reals({})),
      ENTRY(slice_scatter(x[0], x[1], {.dim = 1, .start = 1, .step = 2}), reals({2, 5}),
            reals({2, 2})),
      ENTRY(select_scatter(x[0], x[1], 1, -1), reals({2, 3}), reals({2})),
      ENTRY(searchsorted(cumsum(x[0], -1), x[1]), positives({4}), reals({2, 3}, 0, 6)),
      ENTRY(searchsorted(x[0], x[1], true, true, argsort(x[0])), integers({2, 4}),
            integers({2, 3})),
      ENTRY(nn::one_hot(x[0], 4), positions({2, 3}, 4)),
      ENTRY(nn::one_hot(x[0]), positions({3}, 4)).shaped_by(0),
      ENTRY(nonzero(x[0]), booleans({2, 3})).shaped_by(0),

      // reading by NumPy's indices
      ENTRY(x[0][-1], reals({2, 3})),
      ENTRY(x[0](1, 2), reals({2, 3})),
      ENTRY(x[0](slice(1, none), slice(none, none, 2)), reals({3, 5})),
      ENTRY(x[0](ellipsis, slice(none, none, -2)), reals({2, 5})),
      ENTRY(x[0](none, 1, ellipsis, none), reals({2, 3})),
      ENTRY(x[0][slice(2, 1)], reals({3, 2})),
      ENTRY(x[0][x[1]], reals({3, 2}), integers({2, 2}, -3, 3)),
      ENTRY(x[0][x[1]], reals({3, 2}), positions({}, 3)),
      ENTRY(x[0](slice(), x[1], x[2]), reals({2, 3, 4}), positions({2, 1}, 3), positions({3}, 4)),
      ENTRY(x[0](x[1], slice(), x[2]), reals({2, 3, 4}), positions({5}, 2), positions({5}, 4)),
      ENTRY(x[0](1, none, slice(1, 3), x[1]), reals({2, 3, 4}), positions({3}, 4)),
      ENTRY(x[0][x[1]], reals({2, 3}), booleans({2, 3})).shaped_by(1),
      ENTRY(x[0](slice(), x[1]), reals({2, 4}), booleans({4})).shaped_by(1),

      // writing
      WRITE(y += x[1], reals({2, 3}), reals({3})),
      WRITE(y -= x[1], reals({2, 3}), reals({})),
      WRITE(y *= y, reals({2, 3})),
      WRITE(y /= x[1], reals({2, 3}), positives({2, 1})),
      WRITE(y.at(1) = x[1], reals({2, 3}), reals({3})),
      WRITE(y.at(0, -1) = y(1, 0) * x[1], reals({2, 3}), reals({})),
      WRITE(y.at(slice(), slice(none, none, -2)) = x[1], reals({2, 5}), reals({3})),
      WRITE(y.at(slice(1, none)) += y[slice(none, -1)], reals({4})),
      WRITE(y.at(ellipsis, 1) -= x[1], reals({2, 3}), reals({2})),
      WRITE(y.at(none, 0) *= x[1], reals({2, 3}), reals({1, 3})),
      WRITE(y.at(slice(0, 2)) /= x[1], reals({3, 2}), positives({2})),
      WRITE(y.at(x[1]) = x[2], reals({3, 2}), integers({4}, -3, 3), reals({4, 2})),
      WRITE(y.at(x[1]) += x[2], reals({3}), positions({2, 3}, 3), reals({3})),
      WRITE(y.at(slice(), x[1]) *= x[2], reals({2, 3}), positions({4}, 3), reals({4})),
      WRITE(y.at(x[1], slice(), x[2]) -= x[3], reals({2, 3, 2}), positions({4}, 2),
            positions({4}, 2), reals({4, 3})),
      WRITE(y.at(x[1]) = x[2], reals({2, 3}), booleans({2, 3}), reals({})),
      WRITE(y.at(x[1]) += x[2], reals({3, 2}), booleans({3}), reals({2})),
      WRITE(y.at(1).at(slice(1, none)) = x[1], reals({2, 3}), reals({2})),
      WRITE(y.at().reshape({6}).at(x[1]) += x[2], reals({2, 3}), positions({4}, 6), reals({4})),
      WRITE(y.at(slice(1, 3)).transpose(0, 1).at(0) = x[1], reals({3, 4}), reals({2})),
  };
}

}  // namespace lamina::test
