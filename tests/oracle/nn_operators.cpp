// How each operator of the group nn is called.
#include "oracle/operators.h"

#define NN_OPERATOR(name, ...) ENTRY(name, nn::name(__VA_ARGS__))
#define NN_LOSS(name, ...) NN_OPERATOR(name, a["input"], a["target"], __VA_ARGS__)

namespace lamina::test::oracle {
namespace {

nn::Extents extents_or(const Arguments& a, const char* name, const nn::Extents& fallback) {
  return a.has(name) ? nn::Extents(a.shape(name)) : fallback;
}

nn::ConvFuncOptions conv_options(const Arguments& a) {
  const bool is_named = a.has("padding") && !a.is_list("padding");
  return {a.optional("bias"), extents_or(a, "stride", 1),
          is_named ? nn::Padding(a.text("padding")) : nn::Padding(extents_or(a, "padding", 0)),
          extents_or(a, "dilation", 1), a.integer("groups", 1)};
}

Outputs call_max_pool2d(const Arguments& a) {
  const nn::MaxPoolOptions options{extents_or(a, "stride", {}), extents_or(a, "padding", 0),
                                   extents_or(a, "dilation", 1), a.flag("ceil_mode")};
  if (!a.flag("return_indices")) return nn::max_pool2d(a["input"], a.shape("kernel_size"), options);
  return tree_flatten(nn::max_pool2d_with_indices(a["input"], a.shape("kernel_size"), options))
      .leaves;
}

Outputs call_batch_norm(const Arguments& a) {
  const nn::BatchNormFuncOptions options{a.optional("running_mean"), a.optional("running_var"),
                                         a.optional("weight"),       a.optional("bias"),
                                         a.flag("training"),         a.real("momentum", 0.1),
                                         a.real("eps", 1e-5)};
  return tree_flatten(nn::batch_norm(a["input"], options)).leaves;
}

std::string_view reduction_of(const Arguments& a) { return a.text("reduction", "mean"); }

}  // namespace

OperatorTable nn_operators() {
  return {
      NN_OPERATOR(relu, a["input"]),
      NN_OPERATOR(silu, a["input"]),
      NN_OPERATOR(leaky_relu, a["input"], a.real("negative_slope", 0.01)),
      NN_OPERATOR(elu, a["input"], a.real("alpha", 1)),
      NN_OPERATOR(gelu, a["input"], a.text("approximate", "none")),
      NN_OPERATOR(softplus, a["input"], a.real("beta", 1), a.real("threshold", 20)),
      NN_OPERATOR(linear, a["input"], a["weight"], a.optional("bias")),
      NN_OPERATOR(embedding, a["input"], a["weight"], a.number<std::int64_t>("padding_idx")),
      NN_OPERATOR(scaled_dot_product_attention, a["query"], a["key"], a["value"],
                  a.optional("attn_mask"), a.flag("is_causal"), a.number<double>("scale")),
      NN_OPERATOR(conv1d, a["input"], a["weight"], conv_options(a)),
      NN_OPERATOR(conv2d, a["input"], a["weight"], conv_options(a)),
      NN_OPERATOR(avg_pool2d, a["input"], a.shape("kernel_size"),
                  {extents_or(a, "stride", {}), extents_or(a, "padding", 0), a.flag("ceil_mode"),
                   a.flag("count_include_pad", true), a.number<std::int64_t>("divisor_override")}),
      {"max_pool2d", call_max_pool2d},
      {"batch_norm", call_batch_norm},
      NN_OPERATOR(layer_norm, a["input"], a.shape("normalized_shape"), a.optional("weight"),
                  a.optional("bias"), a.real("eps", 1e-5)),
      NN_LOSS(mse_loss, reduction_of(a)),
      NN_LOSS(l1_loss, reduction_of(a)),
      NN_LOSS(smooth_l1_loss, reduction_of(a), a.real("beta", 1)),
      NN_LOSS(huber_loss, reduction_of(a), a.real("delta", 1)),
      NN_LOSS(nll_loss, a.optional("weight"), a.integer("ignore_index", -100), reduction_of(a)),
      NN_LOSS(cross_entropy, {a.optional("weight"), a.integer("ignore_index", -100),
                              reduction_of(a), a.real("label_smoothing", 0)}),
      NN_LOSS(binary_cross_entropy_with_logits, a.optional("weight"), reduction_of(a),
              a.optional("pos_weight")),
  };
}

}  // namespace lamina::test::oracle
