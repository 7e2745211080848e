// Control flow whose state is a tree: a tensor, a number, and an integer that indexes the tensor.
#pragma once

#include "fuzz/vocabulary.h"

namespace lamina::test::fuzz {

enum class Construct { cond, fori_loop, while_loop, scan, map, checkpoint };

// Advances a state made from x, through f, in a body that captures y. `options` chooses among the
// construct's own, and `variant` which parts of the state start or become constant. Such a part
// gains or loses its batch or its tangent in a later iteration.
Tensor with_state(const Flow& flow, Construct construct, const Body& f, const Tensor& x,
                  const Tensor& y, int options, int variant);

}  // namespace lamina::test::fuzz
