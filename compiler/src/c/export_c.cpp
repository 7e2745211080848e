#include "c/export_c.h"

#include <algorithm>

#include "c/c_printer.h"
#include "codegen/disk_cache.h"
#include "levels/check.h"
#include "pipeline.h"
#include "support/messages.h"

namespace lamina::detail::compiler {
namespace {

constexpr const char* caller = "export_c";

// Memory comes from malloc, and is listed so that a run that fails can free it.
constexpr const char* runtime_text = R"(
void *malloc(size_t);
void free(void *);
#define FLOOR_QUOTIENT(a, b) (b == 0 ? 0 : a / b - (a % b != 0 && (a < 0) != (b < 0)))
struct block { struct block *next, **link; i64 bytes, unused; };
struct state { runtime calls; struct block *blocks; int status; };
static void *resize_block(runtime *host, void *memory, i64 bytes) {
  struct state *state = (struct state *)host;
  struct block *old = memory ? (struct block *)memory - 1 : 0, *made = 0;
  if (bytes != 0) {
    made = bytes > 0 ? (struct block *)malloc(sizeof *made + bytes) : 0;
    if (!made) { state->status = 2; return 0; }
    made->next = state->blocks;
    made->link = &state->blocks;
    made->bytes = bytes;
    if (made->next) made->next->link = &made->next;
    state->blocks = made;
    for (i64 i = 0; old && i < old->bytes && i < bytes; ++i) ((char *)(made + 1))[i] = ((char *)memory)[i];
  }
  if (old) {
    *old->link = old->next;
    if (old->next) old->next->link = old->link;
    free(old);
  }
  return made ? made + 1 : 0;
}
static int note_bad_index(runtime *host, i64 check, i64 index, i64 extent) {
  (void)check, (void)index, (void)extent;
  return ((struct state *)host)->status = 1;
}
static int note_failed_check(runtime *host, i64 call, const i64 *words) {
  (void)call, (void)words;
  return ((struct state *)host)->status = 4;
}
static int run_alone(runtime *host, kernel work, void *arguments, i64 count, i64 grain) {
  (void)grain;
  return work(host, arguments, 0, count);
}
)";

void require_identifier(const std::string& name) {
  const bool is_word =
      !name.empty() && (name[0] < '0' || name[0] > '9') &&
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") ==
          std::string::npos;
  const std::string_view keywords =
      " auto break case char const continue default do double else enum extern float for goto if "
      "inline int long "
      "register restrict return short signed sizeof static struct switch typedef union unsigned "
      "void volatile while main malloc free fmod defined size_t NULL ";
  const bool is_libms =
      std::ranges::any_of(codegen::functions(), [&](const codegen::Function& each) {
        return name == each.name || name == concat(each.name, "f");
      });
  if (!is_word || is_libms || name.starts_with('_') || name.starts_with("lamina_") ||
      keywords.find(" " + name + " ") != std::string_view::npos)
    fail_in<ValueError>(
        caller, "the name \"", name,
        "\" must be a C identifier that is not reserved for C, its library or Lamina.");
}

const char* public_type(DType dtype) {
  switch (dtype) {
    case boolean: return "unsigned char";
    case int32: return "int";
    case int64: return "long long";
    case float32:
    case complex64: return "float";
    case float64:
    case complex128: return "double";
    default:
      fail_in<DTypeError>(caller, "C code cannot take or return ", dtype,
                          ". Use numbers of 32 or 64 bits.");
  }
}

// Bits, since infinities and NaNs have no literal.
std::string constant_text(const Tensor& constant, std::size_t number) {
  if (node_of(constant).borrowed)
    fail_in<TransformError>(caller,
                            "the function captures borrowed memory. Pass it as an argument.");
  const std::int64_t size = size_of(real_dtype(constant.dtype()));
  std::string text = concat("static const unsigned ",
                            size == 8   ? "long long"
                            : size == 4 ? "int"
                                        : "char",
                            " constant", number, "[] = {");
  for (std::int64_t i = 0; i < constant.numel() * size_of(constant.dtype()) / size; ++i) {
    const std::uint64_t bits = size == 8   ? plain(constant).elements<std::uint64_t>()[i]
                               : size == 4 ? plain(constant).elements<std::uint32_t>()[i]
                                           : plain(constant).elements<std::uint8_t>()[i];
    text += concat(i % 4 == 0 ? "\n  " : " ", bits, "U,");
  }
  return text + " 0};\n";
}

std::string size_text(Dim size) {
  if (!size.is_symbolic()) return concat(size, "LL");
  std::string text = "0";
  for (const auto& [factors, coefficient] : SizeAccess::polynomial(size)) {
    text += concat(" + ", coefficient, "LL");
    for (const Atom& atom : factors)
      text += atom.symbol >= 0 ? concat(" * s", atom.symbol)
                               : concat(" * FLOOR_QUOTIENT((", size_text(atom.numerator), "), (",
                                        size_text(atom.denominator), "))");
  }
  return text;
}

std::string refusal_unless(SizeCondition guard) {
  const Relation relation = SizeAccess::relation(guard);
  return concat("  if (", size_text(SizeAccess::difference(guard)),
                relation == Relation::zero      ? " != "
                : relation == Relation::nonzero ? " == "
                                                : " < ",
                "0) return 3;\n");
}

struct Interface {
  std::string parameters, arguments, pointers, description;

  void add(const std::string& type, const std::string& name) {
    parameters += (parameters.empty() ? "" : ", ") + type + name;
    arguments += (arguments.empty() ? "" : ", ") + name;
  }
  void add_arrays(const Types& types, const char* role, const char* qualifier) {
    for (std::size_t i = 0; i < types.size(); ++i) {
      add(concat(qualifier, public_type(types[i].dtype), " *"), concat(role, i));
      pointers += concat("(void *)", role, i, ", ");
      description += concat(
          " *   ", role, i, ": ", types[i].shape,
          is_complex(types[i].dtype) ? ", complex: each real part, then its imaginary part" : "",
          "\n");
    }
  }
};

void write_both(const std::filesystem::path& folder, const std::string& name,
                const std::string& source, const std::string& header) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  const codegen::WorkFolder work(folder);
  bool is_written = !work.path().empty();
  for (const auto& [suffix, text] : {std::pair{".c", &source}, std::pair{".h", &header}})
    is_written = is_written && !std::filesystem::is_directory(folder / (name + suffix), error) &&
                 codegen::write_file(work.path() / (name + suffix), *text);
  for (const char* suffix : {".c", ".h"}) {
    if (is_written)
      std::filesystem::rename(work.path() / (name + suffix), folder / (name + suffix), error);
    if (!is_written || error)
      fail_in<ValueError>(caller, "the files cannot be written in \"", folder.string(), "\".");
  }
}

}  // namespace

void export_c(const Program& program, bool is_strict, const std::filesystem::path& folder,
              const std::string& name, bool draws) {
  require_identifier(name);
  const VisibleLevels hidden(nullptr);
  const Plan plan(prepared(program, Goal::portable_c, is_strict), Goal::portable_c);
  const Program& simplified = plan.program;
  const Lowered code = lower(plan, is_strict);
  Interface interface;
  interface.add_arrays(
      simplified.types(sublist(simplified.inputs, 0, simplified.inputs.size() - (draws ? 2 : 0))),
      "input", "const ");
  if (draws) {
    interface.add("const long long *", "random_state");
    interface.pointers += "(void *)random_state, (void *)(random_state + 1), ";
    interface.description +=
        " *   random_state: a key and a counter, as rng_state() gives them. Use another key for "
        "each call\n";
  }
  interface.add_arrays(simplified.types(simplified.outputs), "output", "");
  for (const HostCall& call : code.calls)
    if (!is_check(call.operation))
      fail_in<TransformError>(caller, "the function uses ",
                              call.operator_name ? call.operator_name
                              : call.operation   ? call.operation->traits().name
                                                 : "a dtype",
                              " in a way that only Lamina's own kernels can run. See the limits of "
                              "export_c in the manual.");
  std::string sizes, checks, constants, constant_names;

  for (const int symbol : code.symbols) {
    interface.add("long long ", concat("s", symbol));
    sizes += concat("s", symbol, ", ");
    checks += concat("  if (s", symbol, " < 0) return 3;\n");
  }
  SizeBindings guarded;
  for (std::size_t i = 0; i < program.inputs.size(); ++i)
    guarded.match(program.type(program.inputs[i]).shape,
                  simplified.type(simplified.inputs[i]).shape);
  for (const SizeCondition guard : program.guards) {
    if (SizeAccess::relation(guarded(guard)) <= Relation::holds) continue;
    interface.description += concat(" *   needs ", to_string(guarded(guard)), "\n");
    checks += refusal_unless(guarded(guard));
  }
  for (std::size_t i = 0; i < code.constants.size(); ++i) {
    constants += constant_text(code.constants[i], i);
    constant_names += concat(", (void *)constant", i);
  }

  const std::string parameters = interface.parameters.empty() ? "void" : interface.parameters;
  const std::string declaration = concat("int ", name, "(", parameters, ")");
  const std::string header = concat(
      "/* Generated by Lamina. The arrays are row-major, and no output may overlap another "
      "array:\n",
      interface.description,
      " * It returns 0; or 1 for an index out of range, 2 if memory runs out, 3 for sizes that "
      "it was not made for,\n * and 4 for a value that the function refuses, such as a singular "
      "matrix.\n"
      " * Many threads may call it at once. Link with -lm. */\n#pragma once\n\n#ifdef "
      "__cplusplus\nextern \"C\"\n#endif\n",
      declaration, ";\n");
  // The macro moves any private name that is also the user's out of its way.
  const std::string source = concat(
      "/* Generated by Lamina; see the header. Do not compile it with -ffast-math. */\n",
      "#include <stddef.h>\n#define ", name, " lamina_private_name\n",
      print_c(code.module, codegen::Target(), false), runtime_text, constants,
      "\nstatic int lamina_exported(", parameters, ") {\n", checks,
      "  struct state state = {{note_failed_check, resize_block, note_bad_index, run_alone}, 0, "
      "0};\n",
      code.arena_bytes <= 4096
          ? concat("  f64 arena[", code.arena_bytes / 8 + 1, "];\n")
          : concat("  void *arena = resize_block(&state.calls, 0, ", code.arena_bytes, "LL);\n"),
      "  void *const pointers[] = {", interface.pointers, "arena", constant_names,
      "};\n  const i64 sizes[] = {", sizes, "0};\n  if (state.status == 0) ", codegen::entry_name,
      "(&state.calls, pointers, sizes);\n  while (state.blocks) resize_block(&state.calls, "
      "state.blocks + 1, 0);\n  return state.status;\n}\n#undef ",
      name, "\n\n", declaration, " { return lamina_exported(", interface.arguments, "); }\n");
  write_both(folder, name, source, header);
}

}  // namespace lamina::detail::compiler
