// How each of the oracle's operators is called: one entry an operator.
#include "oracle/operators.h"

#include <lamina/lamina.h>

#define ENTRY(name, ...)                                             \
  {                                                                  \
    #name, [](const Arguments& a) -> Outputs { return __VA_ARGS__; } \
  }
#define OPERATOR(name, ...) ENTRY(name, lamina::name(__VA_ARGS__))
#define UNARY(name) OPERATOR(name, a["input"])
#define BINARY(name) OPERATOR(name, a["input"], a["other"])
#define REDUCTION(name) OPERATOR(name, a["input"], a.dims("dim"), a.flag("keepdim"))
#define TYPED_REDUCTION(name) \
  OPERATOR(name, a["input"], a.dims("dim"), a.flag("keepdim"), a.dtype())
#define SPREAD(name) \
  OPERATOR(name, a["input"], a.dims("dim"), a.real("correction", 1), a.flag("keepdim"))
#define ALONG_AXIS(name) OPERATOR(name, a["input"], a.integer("dim"), a.dtype())

namespace lamina::test::oracle {
namespace {

Tensors split_either_way(const Arguments& a) {
  const char* sizes = "split_size_or_sections";
  return a.is_list(sizes) ? split(a["tensor"], a.shape(sizes), a.integer("dim", 0))
                          : split(a["tensor"], a.integer(sizes), a.integer("dim", 0));
}

struct Entry {
  std::string_view name;
  Operator call;
};

const Entry table[] = {
    // elementwise
    UNARY(neg),
    UNARY(abs),
    UNARY(sign),
    UNARY(reciprocal),
    UNARY(square),
    UNARY(sqrt),
    UNARY(rsqrt),
    UNARY(exp),
    UNARY(exp2),
    UNARY(expm1),
    UNARY(log),
    UNARY(log2),
    UNARY(log10),
    UNARY(log1p),
    UNARY(sin),
    UNARY(cos),
    UNARY(tan),
    UNARY(asin),
    UNARY(acos),
    UNARY(atan),
    UNARY(sinh),
    UNARY(cosh),
    UNARY(tanh),
    UNARY(asinh),
    UNARY(acosh),
    UNARY(atanh),
    UNARY(sigmoid),
    UNARY(erf),
    UNARY(erfc),
    UNARY(floor),
    UNARY(ceil),
    UNARY(trunc),
    UNARY(isnan),
    UNARY(isinf),
    UNARY(isfinite),
    UNARY(logical_not),
    BINARY(mul),
    BINARY(atan2),
    BINARY(fmod),
    BINARY(remainder),
    BINARY(floor_divide),
    BINARY(maximum),
    BINARY(minimum),
    BINARY(hypot),
    BINARY(copysign),
    BINARY(logaddexp),
    BINARY(xlogy),
    BINARY(eq),
    BINARY(ne),
    BINARY(lt),
    BINARY(le),
    BINARY(gt),
    BINARY(ge),
    BINARY(logical_and),
    BINARY(logical_or),
    BINARY(logical_xor),
    ENTRY(add,
          a.has("alpha") ? add(a["input"], a["other"], a["alpha"]) : add(a["input"], a["other"])),
    ENTRY(sub,
          a.has("alpha") ? sub(a["input"], a["other"], a["alpha"]) : sub(a["input"], a["other"])),
    OPERATOR(div, a["input"], a["other"], a.optional_text("rounding_mode")),
    OPERATOR(pow, a["input"], a["exponent"]),
    OPERATOR(logit, a["input"], a.number<double>("eps")),
    OPERATOR(round, a["input"], a.integer("decimals", 0)),
    OPERATOR(clamp, a["input"], a.optional("min"), a.optional("max")),
    OPERATOR(where, a["condition"], a["input"], a["other"]),
    OPERATOR(lerp, a["input"], a["end"], a["weight"]),
    OPERATOR(nan_to_num, a["input"], a.real("nan", 0), a.number<double>("posinf"),
             a.number<double>("neginf")),

    // reduce
    TYPED_REDUCTION(sum),
    TYPED_REDUCTION(mean),
    TYPED_REDUCTION(prod),
    REDUCTION(amax),
    REDUCTION(amin),
    REDUCTION(argmax),
    REDUCTION(argmin),
    REDUCTION(any),
    REDUCTION(all),
    REDUCTION(logsumexp),
    SPREAD(var),
    SPREAD(std),
    ALONG_AXIS(cumsum),
    ALONG_AXIS(cumprod),
    ALONG_AXIS(softmax),
    ALONG_AXIS(log_softmax),
    ENTRY(vector_norm,
          linalg::vector_norm(a["x"], a.real("ord", 2), a.dims("dim"), a.flag("keepdim"))),
    OPERATOR(sort, a["input"], a.integer("dim", -1), a.flag("descending")),
    OPERATOR(argsort, a["input"], a.integer("dim", -1), a.flag("descending")),
    OPERATOR(topk, a["input"], a.integer("k"), a.integer("dim", -1), a.flag("largest", true)),

    // shape
    OPERATOR(reshape, a["input"], a.shape("shape")),
    OPERATOR(flatten, a["input"], a.integer("start_dim", 0), a.integer("end_dim", -1)),
    OPERATOR(unflatten, a["input"], a.integer("dim"), a.shape("sizes")),
    OPERATOR(squeeze, a["input"], a.dims("dim")),
    OPERATOR(unsqueeze, a["input"], a.integer("dim")),
    OPERATOR(permute, a["input"], a.dims("dims")),
    OPERATOR(flip, a["input"], a.dims("dims")),
    OPERATOR(tile, a["input"], a.shape("dims")),
    OPERATOR(transpose, a["input"], a.integer("dim0"), a.integer("dim1")),
    OPERATOR(movedim, a["input"], a.dims("source"), a.dims("destination")),
    OPERATOR(expand, a["input"], a.shape("size")),
    OPERATOR(broadcast_to, a["input"], a.shape("size")),
    OPERATOR(cat, a.tensors("tensors"), a.integer("dim", 0)),
    OPERATOR(stack, a.tensors("tensors"), a.integer("dim", 0)),
    ENTRY(split, split_either_way(a)),
    OPERATOR(chunk, a["input"], a.integer("chunks"), a.integer("dim", 0)),
    OPERATOR(unbind, a["input"], a.integer("dim", 0)),
    OPERATOR(narrow, a["input"], a.integer("dim"), a.integer("start"), a.integer("length")),
    OPERATOR(select, a["input"], a.integer("dim"), a.integer("index")),
    OPERATOR(roll, a["input"], a.dims("shifts"), a.dims("dims")),
    OPERATOR(repeat, a["input"], a.shape("repeats")),
    OPERATOR(diagonal, a["input"], a.integer("offset", 0), a.integer("dim1", 0),
             a.integer("dim2", 1)),
    OPERATOR(diag, a["input"], a.integer("diagonal", 0)),
    OPERATOR(tril, a["input"], a.integer("diagonal", 0)),
    OPERATOR(triu, a["input"], a.integer("diagonal", 0)),
    OPERATOR(diag_embed, a["input"], a.integer("offset", 0), a.integer("dim1", -2),
             a.integer("dim2", -1)),
    ENTRY(pad,
          nn::pad(a["input"], a.shape("pad"), a.text("mode", "constant"), a.tensor("value", 0))),
    OPERATOR(
        diff, a["input"],
        {a.integer("n", 1), a.integer("dim", -1), a.optional("prepend"), a.optional("append")}),
    OPERATOR(unfold, a["input"], a.integer("dimension"), a.integer("size"), a.integer("step")),

    // index
    OPERATOR(index_select, a["input"], a.integer("dim"), a["index"]),
    OPERATOR(gather, a["input"], a.integer("dim"), a["index"]),
    OPERATOR(scatter, a["input"], a.integer("dim"), a["index"], a["src"]),
    OPERATOR(scatter_add, a["input"], a.integer("dim"), a["index"], a["src"]),
    OPERATOR(index_add, a["input"], a.integer("dim"), a["index"], a["source"],
             a.tensor("alpha", 1)),
    OPERATOR(index_put, a["input"], a.tensors("indices"), a["values"], a.flag("accumulate")),
    OPERATOR(masked_fill, a["input"], a["mask"], a["value"]),
    OPERATOR(take_along_dim, a["input"], a["indices"], a.number<int>("dim")),
    OPERATOR(searchsorted, a["sorted_sequence"], a["values"], a.flag("out_int32"), a.flag("right"),
             a.optional("sorter")),
    ENTRY(one_hot, nn::one_hot(a["tensor"], a.integer("num_classes", -1))),
    OPERATOR(slice_scatter, a["input"], a["src"],
             {a.integer("dim", 0), a.extent("start"), a.extent("end"), a.integer("step", 1)}),
    OPERATOR(select_scatter, a["input"], a["src"], a.integer("dim"), a.integer("index")),

    // product
    BINARY(matmul),
    BINARY(kron),
    OPERATOR(mm, a["input"], a["mat2"]),
    OPERATOR(bmm, a["input"], a["mat2"]),
    OPERATOR(mv, a["input"], a["vec"]),
    OPERATOR(dot, a["input"], a["tensor"]),
    OPERATOR(outer, a["input"], a["vec2"]),
    OPERATOR(addmm, a["input"], a["mat1"], a["mat2"], a.tensor("beta", 1), a.tensor("alpha", 1)),
    OPERATOR(addr, a["input"], a["vec1"], a["vec2"], a.tensor("beta", 1), a.tensor("alpha", 1)),
    OPERATOR(einsum, a.text("equation"), a.tensors("operands")),
    OPERATOR(tensordot, a["a"], a["b"], a.lists("dims")),
    ENTRY(cross, linalg::cross(a["input"], a["other"], a.integer("dim", -1))),
    UNARY(trace),
};

}  // namespace

Operator operator_named(const std::string& name) {
  for (const Entry& entry : table)
    if (entry.name == name) return entry.call;
  for (const auto& [each, call] : linalg_operators())
    if (each == name) return call;
  throw std::invalid_argument("the runner has no operator " + name);
}

}  // namespace lamina::test::oracle
