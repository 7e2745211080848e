// linear, embedding and attention.
#include <lamina/operators/product.h>

#include <cmath>

#include "functional/operands.h"
#include "operators/selection.h"

namespace lamina {

using namespace detail;

namespace {

void check_attention_shapes(const Shape& query, const Shape& key, const Shape& value) {
  if (query.size() < 2 || key.size() < 2 || value.size() < 2 || query[-1] != key[-1] ||
      key[-2] != value[-2])
    fail<ShapeError>("query, key and value need shapes [..., L, E], [..., S, E] and [..., S, V], ",
                     "not ", query, ", ", key, " and ", value, ".");
}

Tensor causal_mask(const Tensor& scores) {
  const Shape& shape = shape_of(scores);
  return prim::iota_along(0, 2, shape[-2], scores.device()) >=
         prim::iota(shape[-1], scores.device());
}

}  // namespace

Tensor nn::linear(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias) {
  const OperatorScope scope("linear");
  if (input.dim() == 0 || weight.dim() == 0 || weight.dim() > 2 ||
      shape_of(input)[-1] != shape_of(weight)[-1])
    fail<ShapeError>("input and weight need shapes [..., in] and [out, in], not ", input.shape(),
                     " and ", weight.shape(), ".");
  const Precision precision{input, weight, bias};
  const Tensor matrix = precision.widen(weight);
  Tensor out =
      matmul(precision.widen(input), weight.dim() == 2 ? prim::matrix_transpose(matrix) : matrix);
  require_broadcast("the bias", bias, shape_of(out));
  return precision.finish(bias ? std::move(out) + precision.widen(*bias) : out);
}

Tensor nn::embedding(const Tensor& input, const Tensor& weight,
                     std::optional<std::int64_t> padding_idx) {
  const OperatorScope scope("embedding");
  if (weight.dim() != 2)
    fail<ShapeError>("the weight must be a matrix, not of shape ", weight.shape(), ".");
  const Tensor index =
      prim::reshape(checked_index(input, weight.device()), {shape_of(input).numel(), 1});
  Tensor rows = prim::gather(weight, index, 0);
  if (padding_idx)
    rows = choose(index == resolve(*padding_idx, shape_of(weight)[0], 0), detach(rows), rows);
  return prim::reshape(rows, joined(input.shape(), {shape_of(weight)[1]}));
}

Tensor nn::scaled_dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                                        const std::optional<Tensor>& attn_mask, bool is_causal,
                                        std::optional<double> scale) {
  const OperatorScope scope("scaled_dot_product_attention");
  check_attention_shapes(shape_of(query), shape_of(key), shape_of(value));
  if (attn_mask && attn_mask->dtype() != boolean && !is_floating(attn_mask->dtype()))
    fail<DTypeError>("attn_mask must be boolean, or floating-point to be added, not ",
                     attn_mask->dtype(), ". Convert with .to(boolean).");
  const Precision precision = Precision::floating({query, key, value});
  const Tensor factor = scale ? Tensor(*scale) : rsqrt(shape_of(query)[-1]);
  Tensor scores =
      matmul(precision.widen(query) * factor, prim::matrix_transpose(precision.widen(key)));

  require_broadcast("attn_mask", attn_mask, shape_of(scores));
  if (attn_mask)
    scores = attn_mask->dtype() == boolean ? where(*attn_mask, std::move(scores), -HUGE_VAL)
                                           : std::move(scores) + precision.widen(*attn_mask);
  if (is_causal) {
    Tensor visible = causal_mask(scores);
    scores = where(std::move(visible), std::move(scores), -HUGE_VAL);
  }

  // A softmax in which a row of -inf has weights of 0 and a total of 1.
  const Axes keys{scores.dim() - 1};
  const Tensor top = prim::reduce(Primitive::max, detach(scores), keys);
  const Tensor sees_nothing = top == -HUGE_VAL;
  const Tensor weights = exp(std::move(scores) - where(sees_nothing, 0, top));
  const Tensor total = prim::reduce(Primitive::sum, weights, keys) + sees_nothing;
  return precision.finish(matmul(weights / total, precision.widen(value)));
}

}  // namespace lamina
