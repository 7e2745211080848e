// Operators that rearrange elements.
#include <lamina/lamina.h>

#include "catalogue/catalogue.h"

namespace lamina::test {

Entries shape_entries() {
  return {
      ENTRY(contiguous(transpose(x[0], 0, 1)), reals({2, 3})),
      ENTRY(reshape(x[0], {3, -1}), reals({2, 3, 2})),
      ENTRY(reshape(x[0], {}), reals({1, 1})),
      ENTRY(reshape(x[0], {2, 0}), reals({0, 3})),
      ENTRY(flatten(x[0]), reals({2, 3})),
      ENTRY(flatten(x[0]), reals({})),
      ENTRY(flatten(x[0], 1, 2), reals({2, 3, 2})),
      ENTRY(unflatten(x[0], -1, {2, -1}), reals({2, 6})),
      ENTRY(squeeze(x[0]), reals({1, 3, 1})),
      ENTRY(squeeze(x[0], {0, 1}), reals({1, 3, 1})),
      ENTRY(unsqueeze(x[0], -1), reals({2, 3})),
      ENTRY(unsqueeze(x[0], 0), reals({})),

      ENTRY(permute(x[0], {2, 0, 1}), reals({2, 3, 4})),
      ENTRY(transpose(x[0], 0, -1), reals({2, 3, 4})),
      ENTRY(transpose(x[0], 0, -1), reals({})),
      ENTRY(movedim(x[0], 0, -1), reals({2, 3, 4})),
      ENTRY(movedim(x[0], {0, 2}, {1, 0}), reals({2, 3, 4})),
      ENTRY(flip(x[0], {0, -1}), reals({2, 3, 2})),
      ENTRY(roll(x[0], 2), reals({2, 3})),
      ENTRY(roll(x[0], {1, -4}, {0, 1}), reals({2, 3})),

      ENTRY(expand(x[0], {2, -1, 3}), reals({2, 1})),
      ENTRY(broadcast_to(x[0], {2, 3}), reals({})),
      ENTRY(broadcast_to(x[0], {0, 3}), reals({1, 3})),
      ENTRY(repeat(x[0], {2, 1, 2}), reals({2, 3})),
      ENTRY(tile(x[0], {2}), reals({2, 3})),

      ENTRY(cat(x, -1), reals({2, 1}), reals({2, 3}), reals({2, 0})),
      ENTRY(cat({x[0], x[1], x[0]}), reals({1, 3}), integers({2, 3})),
      ENTRY(stack(x, 1), reals({2, 3}), reals({2, 3}), reals({2, 3})),
      ENTRY(stack(x, -1), reals({}), reals({})),
      ENTRY(split(x[0], 2, 1), reals({2, 5})),
      ENTRY(split(x[0], {1, 0, 3}), reals({4, 2})),
      ENTRY(chunk(x[0], 3, -1), reals({2, 5})),
      ENTRY(unbind(x[0], 1), reals({2, 3})),
      ENTRY(narrow(x[0], 1, -3, 2), reals({2, 4})),
      ENTRY(select(x[0], -1, 1), reals({2, 3})),
      ENTRY(unfold(x[0], 0, 3, 1), reals({5, 2})),
      ENTRY(unfold(x[0], -1, 2, 3), reals({2, 7})),

      ENTRY(diagonal(x[0]), reals({3, 3})),
      ENTRY(diagonal(x[0], -1, 2, 0), reals({3, 2, 4})),
      ENTRY(diag_embed(x[0]), reals({2, 3})),
      ENTRY(diag_embed(x[0], 1, 2, 0), reals({2, 3})),
      ENTRY(diag(x[0], -1), reals({3})),
      ENTRY(diag(x[0], 1), reals({3, 4})),
      ENTRY(tril(x[0], -1), reals({2, 3, 3})),
      ENTRY(triu(x[0], 1), reals({3, 4})),
      ENTRY(diff(x[0]), reals({2, 4})),
      ENTRY(diff(x[0], {.n = 2, .dim = 0, .prepend = x[1], .append = x[2]}), reals({3, 2}),
            reals({1, 2}), reals({2, 2})),

      ENTRY(nn::pad(x[0], {1, 2, 0, -1}), reals({3, 2})),
      ENTRY(nn::pad(x[0], {1, 1}, "constant", x[1]), reals({2, 2}), reals({})),
      ENTRY(nn::pad(x[0], {2, 1}, "reflect"), reals({2, 3})),
      ENTRY(nn::pad(x[0], {2, 1, 1, 0}, "replicate"), reals({1, 2, 3})),
      ENTRY(nn::pad(x[0], {1, 2}, "circular"), reals({2, 3})),
  };
}

}  // namespace lamina::test
