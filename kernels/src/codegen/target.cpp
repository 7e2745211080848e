#include "codegen/target.h"

#include <cstdlib>
#include <string_view>

namespace lamina::detail::codegen {
namespace {

Target detected_target() {
  Target target{.lanes = 2};
#ifdef __x86_64__
  const char* variable = std::getenv("LAMINA_ISA");
  const std::string_view asked = variable ? variable : "";
  target.is_x86 = true;
  __builtin_cpu_init();
  if (asked != "baseline" && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    target.lanes = 4;
    target.flags = {"-mavx2", "-mfma"};
  }
  if (target.lanes == 4 && asked != "avx2" && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) {
    target.lanes = 8;
    target.flags = {"-mfma",      "-mavx512f",  "-mavx512dq",
                    "-mavx512bw", "-mavx512vl", "-mprefer-vector-width=512"};
  }
#endif
#ifdef LAMINA_HAVE_LIBMVEC
  target.has_libmvec = true;
#endif
  return target;
}

}  // namespace

const Target& host_target() {
  static const auto& target = *new Target(detected_target());
  return target;
}

}  // namespace lamina::detail::codegen
