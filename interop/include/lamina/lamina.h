/// @file
/// All of Lamina, but for std_math.h and the bridges eigen.h and mpi.h.
///
/// @mainpage
/// Include `<lamina/lamina.h>`. Start at lamina::Tensor, lamina::grad, lamina::vmap and
/// lamina::jit, or at the list of files, which has one for each topic.
///
/// @namespace lamina
/// Tensors, their operators, and the transforms.
/// @namespace lamina::fft
/// Fourier transforms, as in torch.fft.
/// @namespace lamina::linalg
/// Linear algebra, as in torch.linalg.
/// @namespace lamina::mpi
/// Differentiable exchanges between ranks.
/// @namespace lamina::nn
/// The operators and layers of neural networks.
/// @namespace lamina::special
/// Special functions, as in torch.special.
#pragma once

#include <lamina/version.h>
// That comes first, so that a wrong compiler flag is the first error.
#include <lamina/aot_function.h>
#include <lamina/checkpoint.h>
#include <lamina/control_flow.h>
#include <lamina/cpu.h>
#include <lamina/cuda.h>
#include <lamina/custom_function.h>
#include <lamina/derivatives.h>
#include <lamina/detail/refused_calls.h>
#include <lamina/device.h>
#include <lamina/dtype.h>
#include <lamina/errors.h>
#include <lamina/factories.h>
#include <lamina/files.h>
#include <lamina/functionalize.h>
#include <lamina/gradcheck.h>
#include <lamina/graph.h>
#include <lamina/implicit_root.h>
#include <lamina/indexing.h>
#include <lamina/jacobians.h>
#include <lamina/jit.h>
#include <lamina/layers.h>
#include <lamina/lift_branches.h>
#include <lamina/linalg.h>
#include <lamina/make_graph.h>
#include <lamina/memory.h>
#include <lamina/name_scope.h>
#include <lamina/operators/elementwise.h>
#include <lamina/operators/fft.h>
#include <lamina/operators/index.h>
#include <lamina/operators/nn.h>
#include <lamina/operators/product.h>
#include <lamina/operators/reduce.h>
#include <lamina/operators/shape.h>
#include <lamina/operators/special.h>
#include <lamina/random.h>
#include <lamina/real.h>
#include <lamina/scopes.h>
#include <lamina/shape.h>
#include <lamina/sparse.h>
#include <lamina/tensor.h>
#include <lamina/tree.h>
#include <lamina/tree_functions.h>
#include <lamina/tree_spec.h>
#include <lamina/vmap.h>
