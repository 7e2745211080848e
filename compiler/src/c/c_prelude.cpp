#include "c/c_prelude.h"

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

// Compilers convert well between a register and a type that is twice as wide, but do little else
// well with such a type.
constexpr const char* vector_macros = R"(#define as(type, x) __builtin_convertvector(x, type)
#define blend(type, bits, mask, x, y) ((type)(((bits)(x) & (mask)) | ((bits)(y) & ~(mask))))
#define widened(type, wide, x, half) (union { wide whole; type halves[2]; }){as(wide, x)}.halves[half]
#define narrowed(type, wide, x, y) as(type, ((union { __typeof__(x) halves[2]; wide whole; }){{x, y}}.whole))
#ifdef __clang__
#define mix(bits, x, y, ...) __builtin_shufflevector(x, y, __VA_ARGS__)
#else
#define mix(bits, x, y, ...) __builtin_shuffle(x, y, (bits){__VA_ARGS__})
#endif
)";

int arity_of(const Statement& s) { return s.b != 0 ? 2 : 1; }
// How x86 ends the name of an instruction on such lanes.
const char* packed_suffix(const Statement& s) { return size_of(s.dtype) == 4 ? "ps" : "pd"; }

const char* integer_suffix(const Statement& s) { return size_of(s.dtype) == 4 ? "d" : "q"; }

// Sets m to a bit for each lane of x, with AVX2.
std::string sign_bits(const Statement& mask) {
  return concat("int m; __asm__(\"vmovmsk", packed_suffix(mask),
                R"( %1, %0" : "=r"(m) : "x"(x)); )");
}

std::string parameters_of(const std::string& type, int arity) {
  return joined(arity, [&](int i) { return type + " " + "xyz"[i]; });
}

std::string signature(const std::string& type, const std::string& name, int arity) {
  return concat(type, " ", name, "(", parameters_of(type, arity), ")");
}

}  // namespace

std::string c_type(DType dtype) {
  return dtype == boolean ? "b8" : concat(is_floating(dtype) ? "f" : "i", 8 * size_of(dtype));
}

std::string joined(int count, FunctionRef<std::string(int)> text, const char* separator) {
  std::string all;
  for (int i = 0; i < count; ++i) all += (i > 0 ? separator : "") + text(i);
  return all;
}

Prelude::Prelude(const Target& target) : target_(target), text_(scalar_declarations) {
  // GCC writes the file's path beside each asm, and a quote in that would stop the assembler.
  if (target.lanes > 1) text_ = concat("#line 2 \"jit.c\"\n", text_, vector_macros);
}

std::string Prelude::type(DType dtype, int lanes) {
  std::string name = c_type(dtype);
  if (lanes == 1) return name;
  name += "x" + std::to_string(lanes);
  if (!is_new(name)) return name;
  const std::string layout = concat(" __attribute__((vector_size(", lanes * size_of(dtype),
                                    "), aligned(", dtype == boolean ? 1 : 4, "), may_alias));\n");
  text_ += concat("typedef ", c_type(dtype), " ", name, layout, "#define all_", name, "(x) ((",
                  name, "){", joined(lanes, [](int) { return "x"; }), "})\n");
  if (is_integer(dtype))
    text_ += concat("typedef unsigned ", dtype == int32 ? "int u" : "long long u", name, layout,
                    "#define lanes_", name, " ((", name, "){",
                    joined(lanes, [](int i) { return concat(i); }), "})\n");
  return name;
}

std::string Prelude::rounded(const std::string& product) {
  if (is_new("_rounded")) text_ += rounding_barrier;
  return concat("_rounded(", product, ")");
}

std::string Prelude::inline_helper(const std::string& result, const std::string& name,
                                   const std::string& parameters, FunctionRef<std::string()> body) {
  if (!is_new(name)) return name;
  const std::string statements = body();  // which may define more
  text_ += concat(always_inline, result, " ", name, "(", parameters, ") { ", statements, " }\n");
  return name;
}

std::string Prelude::vector_function(const std::string& stem, const Statement& s, int arity,
                                     FunctionRef<std::string()> body) {
  const std::string vector = type(s.dtype, s.lanes);
  return inline_helper(vector, concat(stem, "_", vector), parameters_of(vector, arity), body);
}

std::string Prelude::instruction(const char* stem, const Statement& s, const char* immediate) {
  return vector_function(stem, s, arity_of(s), [&] {
    return concat(
        "__asm__(\"", stem, packed_suffix(s), " ", immediate,
        s.b != 0 ? R"(%2, %1, %0" : "=v"(x) : "v"(x), "v"(y))" : R"(%1, %0" : "=v"(x) : "v"(x))",
        "); return x;");
  });
}

std::string Prelude::look_up_for(const Statement& s) {
  return vector_function("looked_up", s, 3, [] {
    return R"(__asm__("vpermi2pd %2, %1, %0" : "+v"(x) : "v"(y), "vm"(z)); return x;)";
  });
}

std::string Prelude::shuffle_for(const Statement& s) {
  const std::string bits = type(size_of(s.dtype) == 4 ? int32 : int64, s.lanes);
  std::string name = "mix_" + bits;
  if (!is_new(name)) return name;
  // GCC 12 picks the wrong lanes for some shuffles of eight doubles.
  text_ += concat(
      "#define ", name, "(x, y, ...) ",
      target_.lanes == 8 && fills_register(s)
          ? concat("({ __auto_type v = x; __asm__(\"vpermt2", packed_suffix(s),
                   R"( %2, %1, %0" : "+v"(v) : "v"(()", bits, "){__VA_ARGS__}), \"v\"(y)); v; })\n")
          : concat("mix(", bits, ", x, y, __VA_ARGS__)\n"));
  return name;
}

// GCC 12 would convert between bytes and wider lanes one at a time.
std::string Prelude::mask_of_bytes(const Statement& mask) {
  const std::string vector = type(mask.dtype, mask.lanes), bytes = type(boolean, mask.lanes);
  return inline_helper(vector, "mask_" + vector, bytes + " x", [&] {
    if (!has_avx_form(mask)) return concat("return -as(", vector, ", x);");
    return concat(vector, " y; __asm__(\"vpmovzxb", integer_suffix(mask),
                  R"( %1, %0" : "=v"(y) : "m"(x)); return -y;)");
  });
}

std::string Prelude::bytes_of_mask(const Statement& mask) {
  const std::string vector = type(mask.dtype, mask.lanes), bytes = type(boolean, mask.lanes);
  return inline_helper(bytes, "bytes_" + vector, vector + " x", [&] {
    if (!has_avx_form(mask) || mask.lanes < 4) return concat("return as(", bytes, ", -x);");
    if (target_.lanes == 8)
      return concat(bytes, " y; __asm__(\"vpmov", integer_suffix(mask),
                    R"(b %1, %0" : "=m"(y) : "v"(-x)); return y;)");
    // The product has a copy of the lanes' bits at every seventh place, so bit k is at place 8k.
    return concat(sign_bits(mask), "return (", bytes, ")(", mask.lanes == 4 ? "i32" : "i64",
                  ")(((m & 127) * 0x2040810204081LL | (m & 128LL) << 49) & 0x101010101010101);");
  });
}

std::string Prelude::any_for(const Statement& mask) {
  const std::string vector = type(mask.dtype, mask.lanes);
  return inline_helper("int", "any_" + vector, vector + " x", [&] {
    const auto lane = [](int i) { return concat("x[", i, "]"); };
    if (!has_avx_form(mask)) return concat("return (", joined(mask.lanes, lane, " | "), ") != 0;");
    if (target_.lanes < 8) return sign_bits(mask) + "return m != 0;";
    return concat("unsigned short m; __asm__(\"vpmov", integer_suffix(mask),
                  R"(2m %1, %0" : "=k"(m) : "v"(x)); return m != 0;)");
  });
}

std::string Prelude::scalar_helper(const Statement& s) {
  const std::string scalar = c_type(s.dtype);
  std::string name = helper_name(s);
  if (!is_new(name)) return name;
  if (!is_integer(s.dtype)) text_ += signature(scalar, name, arity_of(s)) + ";\n";
  else text_ += concat("static inline ", signature(scalar, name, 2), integer_helper_body(s));
  return name;
}

std::string Prelude::vector_body(const Statement& s) {
  const std::string vector = type(s.dtype, s.lanes);
  const std::string_view name = s.op == Op::function ? functions()[s.number].name : "";
  if (name == "fabs" || name == "copysign") {
    const std::string bits = type(s.dtype == float32 ? int32 : int64, s.lanes);
    return concat("const ", bits, " sign = (", bits, ")-(", vector, "){0}; return blend(", vector,
                  ", ", bits, ", sign, ", name == "fabs" ? concat("(", vector, "){0}") : "y",
                  ", x);");
  }
  if (name == "sqrt" && fills_register(s))
    return concat("__asm__(\"", has_avx_form(s) ? "vsqrt" : "sqrt", packed_suffix(s),
                  R"( %1, %0" : "=x"(x) : "x"(x)); return x;)");
  if (s.op == Op::mul_words && fills_register(s))
    return has_avx_form(s)
               ? R"(__asm__("vpmuludq %2, %1, %0" : "=v"(x) : "v"(x), "v"(y)); return x;)"
               : R"(__asm__("pmuludq %1, %0" : "+x"(x) : "x"(y)); return x;)";
  if (name.empty() || functions()[s.number].is_exact || !fills_register(s) ||
      !target_.has_libmvec) {
    const auto lane = [&](int i) {
      return concat(scalar_helper(s), "(x[", i, s.b != 0 ? concat("], y[", i) : "", "])");
    };
    return concat("return (", vector, "){", joined(s.lanes, lane), "};");
  }

  // The x86 vector ABI spells the register and the lane count into each name.
  const std::int64_t bytes = s.lanes * size_of(s.dtype);
  const std::string mangled = concat("_ZGV",
                                     bytes == 64   ? "e"
                                     : bytes == 32 ? "d"
                                                   : "b",
                                     "N", int{s.lanes}, s.b != 0 ? "vv_" : "v_", helper_name(s));
  text_ += signature(vector, mangled, arity_of(s)) + " __attribute__((const));\n";
  return concat("return ", mangled, s.b != 0 ? "(x, y);" : "(x);");
}

std::string Prelude::helper_for(const Statement& s) {
  if (s.lanes == 1) return scalar_helper(s);
  return vector_function(helper_name(s), s, arity_of(s), [&] { return vector_body(s); });
}

}  // namespace lamina::detail::codegen
