// Convolution and pooling of a tensor of any rank. The plain reading takes one strided slice for
// each place in the window, and so shares nothing with the library's way.
#pragma once

#include "fuzz/vocabulary.h"

namespace lamina::test::fuzz {

// Each pair is for the height and the width. A 1-d convolution uses only the width's.
struct Window {
  std::array<int, 2> size = {1, 1}, stride = {1, 1}, padding = {0, 0}, dilation = {1, 1};
  int groups = 1;   // There are as many as divide both this and the channels. All divide 0.
  int filters = 1;  // in each group
  bool has_bias = false, ceil_mode = false;
};

// Over the last `dims` dimensions, with weights made from y. A mode replaces the window's padding.
Tensor convolved(const Flow& flow, int dims, const Tensor& x, const Tensor& y, Window window,
                 std::string_view mode = {});
nn::MaxPoolResult max_pooled(const Flow& flow, const Tensor& x, Window window);
Tensor average_pooled(const Flow& flow, const Tensor& x, Window window, bool counts_padding);

}  // namespace lamina::test::fuzz
