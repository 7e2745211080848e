#include "c/c_prelude.h"

#include <algorithm>

#include "c/c_exponentials.h"
#include "c/scalar_text.h"
#include "support/messages.h"

namespace lamina::detail::codegen {
namespace {

constexpr const char* scalar_declarations = R"(typedef unsigned char b8;
typedef int i32;
typedef long long i64;
typedef float f32;
typedef double f64;
typedef struct runtime runtime;
typedef int (*kernel)(runtime *, void *, i64, i64);
struct runtime {
  int (*library)(runtime *, i64, const i64 *);
  void *(*resize)(runtime *, void *, i64);
  int (*bad_index)(runtime *, i64, i64, i64);
  int (*share)(runtime *, kernel, void *, i64, i64);
};
static inline f64 with_bits(unsigned long long bits) {
  union { unsigned long long bits; f64 value; } both;
  both.bits = bits;
  return both.value;
}
)";

// A compiler cannot fuse across an empty asm. In standard C it cannot across statements.
constexpr const char* rounding_barrier = R"(#if defined(__GNUC__) && defined(__aarch64__)
#define _ROUNDED_IN "+w"
#elif defined(__GNUC__) && (defined(__FMA__) || defined(__AVX512F__))
#define _ROUNDED_IN "+v"
#elif defined(__GNUC__) && (defined(__FP_FAST_FMA) || !defined(__x86_64__))
#define _ROUNDED_IN "+m"
#endif
#ifdef _ROUNDED_IN
#define _rounded(x) __extension__({ __typeof__(x) _product = x; __asm__("" : _ROUNDED_IN(_product)); _product; })
#else
#define _rounded(x) (x)
#endif
)";

// mix(bits, x, y, picks...) picks lanes from x and then y.
constexpr const char* portable_mix = R"(#ifdef __clang__
#define mix(bits, x, y, ...) __builtin_shufflevector(x, y, __VA_ARGS__)
#else
#define mix(bits, x, y, ...) __builtin_shuffle(x, y, (bits){__VA_ARGS__})
#endif
)";
// GCC 12 picks the wrong lanes for some shuffles of eight doubles.
constexpr const char* avx512_mix = R"(#define mix_vi32 "vpermt2ps %2, %1, %0"
#define mix_vi64 "vpermt2pd %2, %1, %0"
#define mix(bits, x, y, ...) ({ __auto_type v = x; __asm__(mix_##bits : "+v"(v) : "v"((bits){__VA_ARGS__}), "v"(y)); v; })
)";

int arity_of(const Statement& statement) { return statement.b != 0 ? 2 : 1; }
const char* arguments_of(const Statement& statement) { return statement.b != 0 ? "(x, y)" : "(x)"; }

std::string signature(const std::string& type, const std::string& name, int arity) {
  return concat(type, " ", name, "(", type, " x", arity == 2 ? concat(", ", type, " y)") : ")");
}

}  // namespace

std::string c_type(DType dtype, bool is_vector) {
  if (dtype == boolean) return is_vector ? "vi64" : "b8";
  return concat(is_vector ? "v" : "", is_floating(dtype) ? "f" : "i", 8 * size_of(dtype));
}

std::string Prelude::for_lanes(const std::string& pattern, const char* separator) const {
  std::string all;
  for (int lane = 0; lane < target_.lanes; ++lane) {
    std::string one = pattern;
    std::ranges::replace(one, '#', static_cast<char>('0' + lane));
    all += (lane > 0 ? separator : "") + one;
  }
  return all;
}

Prelude::Prelude(const Target& target) : target_(target), text_(scalar_declarations) {
  if (target.lanes == 1) return;
  text_ += "typedef b8 vb8 __attribute__((vector_size(" + std::to_string(target.lanes) +
           "), aligned(1), may_alias));\n";
  for (const DType dtype : {int32, int64, float32, float64}) {
    const std::string scalar = c_type(dtype), vector = c_type(dtype, true);
    text_ += concat("typedef ", scalar, " ", vector, " __attribute__((vector_size(",
                    target.lanes * size_of(dtype), "), aligned(4), may_alias));\n", "#define all_",
                    scalar, "(x) ((", vector, "){", for_lanes("x"), "})\n");
  }
  text_ += concat("#define lane_numbers ((vi64){", for_lanes("#"), "})\n",
                  "#define as(type, x) __builtin_convertvector(x, type)\n"
                  "#define blend(type, bits, mask, x, y) ((type)(((bits)(x) & (mask)) | ((bits)(y) "
                  "& ~(mask))))\n",
                  target.lanes == 8 ? avx512_mix : portable_mix);
  const char* any =
      target.lanes == 8
          ? "unsigned char m; __asm__(\"vpmovq2m %1, %0\" : \"=k\"(m) : \"v\"(x)); return m != 0;"
      : target.lanes == 4 && target.is_x86
          ? "int m; __asm__(\"vmovmskpd %1, %0\" : \"=r\"(m) : \"x\"(x)); return m != 0;"
          : nullptr;
  text_ += concat("static inline int any_lane(vi64 x) { ",
                  any ? any : concat("return (", for_lanes("x[#]", " | "), ") != 0;"), " }\n");
}

std::string Prelude::rounded(const std::string& product) {
  if (defined_.insert("_rounded").second) text_ += rounding_barrier;
  return concat("_rounded(", product, ")");
}

std::string Prelude::scalar_helper(const Statement& statement) {
  const std::string type = c_type(statement.dtype);
  std::string name = helper_name(statement);
  if (!defined_.insert(name).second) return name;
  if (!is_integer(statement.dtype)) text_ += signature(type, name, arity_of(statement)) + ";\n";
  else text_ += concat("static inline ", signature(type, name, 2), integer_helper_body(statement));
  return name;
}

std::string Prelude::vector_body(const Statement& statement, const std::string& scalar) {
  const std::string type = c_type(statement.dtype, true),
                    bits = statement.dtype == float32 ? "vi32" : "vi64";
  const std::int64_t bytes = target_.lanes * size_of(statement.dtype);
  const std::string_view name =
      statement.op == Op::function ? functions()[statement.number].name : "";
  const bool is_whole_register = target_.is_x86 && bytes >= 16;
  if (name == "fabs" || name == "copysign")
    return concat("const ", bits, " sign = (", bits, ")-(", type, "){0}; return blend(", type, ", ",
                  bits, ", sign, ", name == "fabs" ? concat("(", type, "){0}") : "y", ", x);");
  if (name == "sqrt" && is_whole_register)
    return concat("__asm__(\"", target_.lanes > 2 ? "v" : "",
                  statement.dtype == float32 ? "sqrtps" : "sqrtpd",
                  " %1, %0\" : \"=x\"(x) : \"x\"(x)); return x;");
  if (statement.dtype == float64 && (name == "exp" || name == "tanh")) {
    const bool has_table = target_.lanes == 8;
    if (defined_.insert("exponential core").second)
      text_ += has_table ? tabled_exponential_core : exponential_core;
    if (has_table) return name == "exp" ? tabled_exp_body : tabled_tanh_body;
    return name == "exp" ? exp_body : tanh_body;
  }
  if (name.empty() || functions()[statement.number].is_exact || !is_whole_register ||
      !target_.has_libmvec)
    return concat("return (", type, "){",
                  for_lanes(scalar + (statement.b != 0 ? "(x[#], y[#])" : "(x[#])")), "};");

  // The x86 vector ABI spells the register and the lane count into each name.
  const std::string vector = concat("_ZGV",
                                    bytes == 64   ? "e"
                                    : bytes == 32 ? "d"
                                                  : "b",
                                    "N", target_.lanes, statement.b != 0 ? "vv_" : "v_", scalar);
  text_ += signature(type, vector, arity_of(statement)) + " __attribute__((const));\n";
  if (name != "exp") return concat("return ", vector, arguments_of(statement), ";");
  // libmvec takes lanes that underflow one at a time, and a softmax is often full of them.
  return concat("const ", bits, " counts = ~(x < ", "-104.0f", "); return (", type, ")((", bits,
                ")", vector, "((", type, ")((", bits, ")x & counts)) & counts);");
}

std::string Prelude::helper_for(const Statement& statement, bool is_vector) {
  std::string name = scalar_helper(statement);
  if (!is_vector) return name;
  if (defined_.insert("vector_" + name).second) {
    const std::string body = vector_body(statement, name);

    text_ += concat("static inline ",
                    signature(c_type(statement.dtype, true), "vector_" + name, arity_of(statement)),
                    " { ", body, " }\n");
  }
  return "vector_" + name;
}

}  // namespace lamina::detail::codegen
