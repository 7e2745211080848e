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

std::string c_type(DType dtype) {
  return dtype == boolean ? "b8" : concat(is_floating(dtype) ? "f" : "i", 8 * size_of(dtype));
}

std::string Prelude::spelled(std::string text) const {
  std::ranges::replace(text, '$', is_doubled_ ? 'w' : 'v');
  return text;
}

std::string Prelude::for_lanes(const std::string& pattern, const char* separator) const {
  std::string all;
  for (int lane = 0; lane < lanes(); ++lane) {
    all += lane > 0 ? separator : "";
    for (const char each : pattern)
      all += each == '#' ? std::to_string(lane) : std::string(1, each);
  }
  return all;
}

Prelude::Prelude(const Target& target) : target_(target), text_(scalar_declarations) {
  if (target.lanes == 1) return;
  text_ += concat(
      "#define as(type, x) __builtin_convertvector(x, type)\n"
      "#define blend(type, bits, mask, x, y) ((type)(((bits)(x) & (mask)) | ((bits)(y) "
      "& ~(mask))))\n",
      target.lanes == 8 ? avx512_mix : portable_mix);
  define_vectors();
}

void Prelude::set_doubled(bool is_doubled) {
  is_doubled_ = is_doubled;
  if (is_doubled && defined_.insert("doubled vectors").second) define_vectors();
}

void Prelude::define_vectors() {
  std::string text = concat("typedef b8 $b8 __attribute__((vector_size(", lanes(),
                            "), aligned(1), may_alias));\n");
  for (const DType dtype : {int32, int64, float32, float64}) {
    const std::string scalar = c_type(dtype);
    text += concat("typedef ", scalar, " $", scalar, " __attribute__((vector_size(",
                   lanes() * size_of(dtype), "), aligned(4), may_alias));\n", "#define all_$",
                   scalar, "(x) (($", scalar, "){", for_lanes("x"), "})\n");
  }
  text_ += spelled(concat(text, "#define $lanes(type) ((type){", for_lanes("#"), "})\n",
                          "static inline int any_$lane(", vector_type(boolean), " x) { ",
                          any_lane_body(), " }\n"));
}

std::string Prelude::any_lane_body() const {
  if (target_.lanes == 8)
    return concat(is_doubled_ ? "unsigned short m; __asm__(\"vpmovd2m"
                              : "unsigned char m; __asm__(\"vpmovq2m",
                  R"( %1, %0" : "=k"(m) : "v"(x)); return m != 0;)");
  if (target_.lanes == 4 && target_.is_x86)
    return R"(int m; __asm__("vmovmskps %1, %0" : "=r"(m) : "x"(x)); return m != 0;)";
  return concat("return (", for_lanes("x[#]", " | "), ") != 0;");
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

std::string Prelude::exponential_body(DType dtype, bool is_tanh) {
  const bool has_table = dtype == float64 && target_.lanes == 8;
  if (defined_.insert("exponential core of " + vector_type(dtype)).second)
    text_ += spelled(dtype == float32 ? float_exponential_core
                     : has_table      ? tabled_exponential_core
                                      : exponential_core);
  if (dtype == float32) return spelled(is_tanh ? float_tanh_body : float_exp_body);
  if (has_table) return is_tanh ? tabled_tanh_body : tabled_exp_body;
  return is_tanh ? tanh_body : exp_body;
}

std::string Prelude::vector_body(const Statement& statement, const std::string& scalar) {
  const std::string type = vector_type(statement.dtype),
                    bits = vector_type(statement.dtype == float32 ? int32 : int64);
  const std::int64_t bytes = lanes() * size_of(statement.dtype);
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
  if (name == "exp" || name == "tanh") return exponential_body(statement.dtype, name == "tanh");
  if (statement.op == Op::shift_right)
    return concat("typedef unsigned long long bits __attribute__((vector_size(", bytes,
                  "))); return (", type, ")((bits)x >> (bits)y);");
  if (statement.op == Op::mul_words && is_whole_register)
    return target_.lanes > 2
               ? R"(__asm__("vpmuludq %2, %1, %0" : "=v"(x) : "v"(x), "v"(y)); return x;)"
               : R"(__asm__("pmuludq %1, %0" : "+x"(x) : "x"(y)); return x;)";
  if (name.empty() || functions()[statement.number].is_exact || !is_whole_register ||
      !target_.has_libmvec)
    return concat("return (", type, "){",
                  for_lanes(scalar + (statement.b != 0 ? "(x[#], y[#])" : "(x[#])")), "};");

  // The x86 vector ABI spells the register and the lane count into each name.
  const std::string vector = concat("_ZGV",
                                    bytes == 64   ? "e"
                                    : bytes == 32 ? "d"
                                                  : "b",
                                    "N", lanes(), statement.b != 0 ? "vv_" : "v_", scalar);
  text_ += signature(type, vector, arity_of(statement)) + " __attribute__((const));\n";
  return concat("return ", vector, arguments_of(statement), ";");
}

std::string Prelude::helper_for(const Statement& statement, bool is_vector) {
  std::string name = scalar_helper(statement);
  if (!is_vector) return name;
  std::string vector = spelled("$_" + name);
  if (defined_.insert(vector).second) {
    const std::string body = vector_body(statement, name);
    text_ += concat("static inline __attribute__((always_inline)) ",
                    signature(vector_type(statement.dtype), vector, arity_of(statement)), " { ",
                    body, " }\n");
  }
  return vector;
}

}  // namespace lamina::detail::codegen
