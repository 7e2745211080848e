// Calls that PyTorch and JAX allow and Lamina does not, each with what to write instead.
#pragma once

#include <lamina/detail/refuse.h>
#include <lamina/jacobians.h>
#include <lamina/jit.h>
#include <lamina/vmap.h>

namespace lamina {

namespace detail {

// Each parameter below is reached by a conversion, so that a function of the user's with the same
// name always fits at least as well, and is chosen.
struct Anything {
  Anything(const auto&) {}
};
struct ATensor {
  ATensor(const std::same_as<Tensor> auto&) {}
};
struct AnInteger {
  AnInteger(std::integral auto) {}
};
struct AnExtent {
  AnExtent(std::integral auto) {}
  AnExtent(Dim) {}
};
struct APrimal {
  template <class T>
    requires(std::floating_point<T> || (Tree<T> && !std::integral<T>))
  APrimal(const T&) {}
};

// `0`, or `{0, none}`.
struct PositionalDims {
  PositionalDims(int);
  PositionalDims(NoneType);
  PositionalDims(DimTree, DimTree);
  PositionalDims(DimTree, DimTree, DimTree);
  PositionalDims(DimTree, DimTree, DimTree, DimTree);
};
}  // namespace detail

#define LAMINA_DETAIL_MORE detail::Anything = 0, detail::Anything = 0, detail::Anything = 0

#define LAMINA_DETAIL_SHAPE_IN_BRACES(name)                          \
  LAMINA_DETAIL_REFUSE("a shape goes in braces: " #name "({3, 4}).", \
                       Tensor name(detail::AnExtent, LAMINA_DETAIL_MORE))
LAMINA_DETAIL_SHAPE_IN_BRACES(zeros);
LAMINA_DETAIL_SHAPE_IN_BRACES(ones);
LAMINA_DETAIL_SHAPE_IN_BRACES(rand);
LAMINA_DETAIL_SHAPE_IN_BRACES(randn);
#undef LAMINA_DETAIL_SHAPE_IN_BRACES
LAMINA_DETAIL_REFUSE("a shape goes in braces: reshape(x, {3, 4}).",
                     Tensor reshape(detail::ATensor, detail::AnExtent, LAMINA_DETAIL_MORE));

#define LAMINA_DETAIL_RETURNS_A_FUNCTION(name)                               \
  LAMINA_DETAIL_REFUSE("this returns a function, so write " #name "(f)(x).", \
                       void name(detail::Anything, detail::APrimal, LAMINA_DETAIL_MORE))
#define LAMINA_DETAIL_DERIVATIVE(name)                                                  \
  LAMINA_DETAIL_RETURNS_A_FUNCTION(name);                                               \
  LAMINA_DETAIL_REFUSE("an argument's number goes in angle brackets: " #name "<1>(f).", \
                       void name(detail::Anything, detail::AnInteger))
LAMINA_DETAIL_DERIVATIVE(grad);
LAMINA_DETAIL_DERIVATIVE(grad_and_value);
LAMINA_DETAIL_DERIVATIVE(jacrev);
LAMINA_DETAIL_DERIVATIVE(jacfwd);
LAMINA_DETAIL_DERIVATIVE(hessian);
LAMINA_DETAIL_RETURNS_A_FUNCTION(vmap);
LAMINA_DETAIL_RETURNS_A_FUNCTION(jit);
#undef LAMINA_DETAIL_DERIVATIVE
#undef LAMINA_DETAIL_RETURNS_A_FUNCTION

LAMINA_DETAIL_REFUSE("vmap's options have names: vmap(f, {.in_dims = {0, none}}).",
                     void vmap(detail::Anything, detail::PositionalDims));
LAMINA_DETAIL_REFUSE("write grad_and_value, which returns {gradient, value} in that order.",
                     void value_and_grad(detail::Anything, LAMINA_DETAIL_MORE));
LAMINA_DETAIL_REFUSE("write amax(x, dim) for the largest element, or maximum(a, b).",
                     Tensor max(detail::ATensor, LAMINA_DETAIL_MORE));
LAMINA_DETAIL_REFUSE("write amin(x, dim) for the smallest element, or minimum(a, b).",
                     Tensor min(detail::ATensor, LAMINA_DETAIL_MORE));
LAMINA_DETAIL_REFUSE("name the two dimensions: transpose(x, -2, -1).",
                     Tensor transpose(detail::ATensor));
LAMINA_DETAIL_REFUSE("join conditions with &&.",
                     Tensor operator&(detail::ATensor, detail::Anything));
LAMINA_DETAIL_REFUSE("join conditions with ||.",
                     Tensor operator|(detail::ATensor, detail::Anything));
LAMINA_DETAIL_REFUSE("fori_loop counts from 0, and takes (steps, body, carry).",
                     void fori_loop(detail::AnInteger, detail::AnInteger, detail::Anything,
                                    detail::Anything));
#undef LAMINA_DETAIL_MORE

}  // namespace lamina
