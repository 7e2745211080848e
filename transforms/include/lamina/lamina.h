// All of Lamina.
#pragma once

#include <lamina/cpu.h>
#include <lamina/cuda.h>
#include <lamina/custom_function.h>
#include <lamina/derivatives.h>
#include <lamina/device.h>
#include <lamina/dtype.h>
#include <lamina/errors.h>
#include <lamina/factories.h>
#include <lamina/gradcheck.h>
#include <lamina/indexing.h>
#include <lamina/jacobians.h>
#include <lamina/memory.h>
#include <lamina/operators/elementwise.h>
#include <lamina/operators/index.h>
#include <lamina/operators/product.h>
#include <lamina/operators/reduce.h>
#include <lamina/operators/shape.h>
#include <lamina/random.h>
#include <lamina/scopes.h>
#include <lamina/shape.h>
#include <lamina/tensor.h>
#include <lamina/tree.h>
#include <lamina/tree_functions.h>
#include <lamina/tree_spec.h>
#include <lamina/vmap.h>
