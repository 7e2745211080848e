// Calls that PyTorch and JAX allow and Lamina does not, each with what to write instead.
#pragma once

#include <lamina/detail/refuse.h>
#include <lamina/jacobians.h>
#include <lamina/jit.h>
#include <lamina/vmap.h>

namespace lamina {

namespace detail {
template <class T>
concept Extent = std::integral<T> || std::same_as<T, Dim>;
template <class T>
concept Primal = std::floating_point<T> || (Tree<T> && !std::integral<T>);

// `0`, or `{0, none}`.
struct PositionalDims {
  PositionalDims(int);
  PositionalDims(NoneType);
  PositionalDims(DimTree, DimTree);
  PositionalDims(DimTree, DimTree, DimTree);
  PositionalDims(DimTree, DimTree, DimTree, DimTree);
};
}  // namespace detail

#define LAMINA_DETAIL_SHAPE_IN_BRACES(name)                          \
  LAMINA_DETAIL_REFUSE("a shape goes in braces: " #name "({3, 4}).", \
                       Tensor name(detail::Extent auto, auto...))
LAMINA_DETAIL_SHAPE_IN_BRACES(zeros);
LAMINA_DETAIL_SHAPE_IN_BRACES(ones);
LAMINA_DETAIL_SHAPE_IN_BRACES(rand);
LAMINA_DETAIL_SHAPE_IN_BRACES(randn);
#undef LAMINA_DETAIL_SHAPE_IN_BRACES
LAMINA_DETAIL_REFUSE("a shape goes in braces: reshape(x, {3, 4}).",
                     Tensor reshape(const Tensor&, detail::Extent auto, auto...));

#define LAMINA_DETAIL_RETURNS_A_FUNCTION(name)                               \
  LAMINA_DETAIL_REFUSE("this returns a function, so write " #name "(f)(x).", \
                       void name(auto, const detail::Primal auto&, const auto&...))
#define LAMINA_DETAIL_DERIVATIVE(name)                                                  \
  LAMINA_DETAIL_RETURNS_A_FUNCTION(name);                                               \
  LAMINA_DETAIL_REFUSE("an argument's number goes in angle brackets: " #name "<1>(f).", \
                       void name(auto, std::integral auto))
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
                     void vmap(auto, detail::PositionalDims));
LAMINA_DETAIL_REFUSE("write grad_and_value, which returns {gradient, value} in that order.",
                     void value_and_grad(const auto&...));
LAMINA_DETAIL_REFUSE("write amax(x, dim) for the largest element, or maximum(a, b).",
                     Tensor max(const std::same_as<Tensor> auto&, const auto&...));
LAMINA_DETAIL_REFUSE("write amin(x, dim) for the smallest element, or minimum(a, b).",
                     Tensor min(const std::same_as<Tensor> auto&, const auto&...));
LAMINA_DETAIL_REFUSE("name the two dimensions: transpose(x, -2, -1).",
                     Tensor transpose(const std::same_as<Tensor> auto&));
LAMINA_DETAIL_REFUSE("join conditions with &&.",
                     Tensor operator&(const std::same_as<Tensor> auto&, const Tensor&));
LAMINA_DETAIL_REFUSE("join conditions with ||.",
                     Tensor operator|(const std::same_as<Tensor> auto&, const Tensor&));
LAMINA_DETAIL_REFUSE("fori_loop counts from 0, and takes (steps, body, carry).",
                     void fori_loop(const Tensor&, const Tensor&, const auto&, const auto&));

}  // namespace lamina
