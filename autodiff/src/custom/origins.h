// An opaque `forward` saves plain tensors. A second derivative can follow one only if it is an
// input or an output, so this notes which it is.
#pragma once

#include "levels/operation.h"

namespace lamina::detail {

class Origins {
 public:
  // The plain tensors, each with a node of its own, so that equal arguments can be told apart.
  static Tensors distinct(Leaves inputs);

  // Called for each run of `forward`: once, or once for each of vmap's lanes.
  void note(Leaves saved, Leaves inputs, Leaves outputs);
  // Puts the differentiated tensors in place of the saved ones. Throws if something else was saved
  // that could vary.
  void restore(FlatTree& saved, Leaves inputs, Leaves outputs) const;

 private:
  static constexpr std::size_t unknown = SIZE_MAX;

  std::vector<std::size_t> positions_;  // among the inputs and then the outputs
};

}  // namespace lamina::detail
