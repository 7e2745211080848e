// Chooses an instruction set when the first kernel runs.
#include <lamina/cpu.h>

#include <cstdlib>

#include "cpu/loop_table.h"
#include "support/messages.h"

namespace lamina::detail::cpu {
namespace {

struct InstructionSet {
  std::string_view name;
  bool (*is_supported)();
  void (*install_loops)(LoopTable&);
};

#if defined(LAMINA_HAS_AVX2) || defined(LAMINA_HAS_AVX512)
bool has_avx2() {
  __builtin_cpu_init();  // a host's static initialiser may get here before the runtime's own
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}
#endif

#ifdef LAMINA_HAS_AVX512
bool has_avx512() {
  return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
         __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
}
#endif

// The best is first.
constexpr InstructionSet built_sets[] = {
#ifdef LAMINA_HAS_AVX512
    {"avx512", has_avx512, avx512::install_loops},
#endif
#ifdef LAMINA_HAS_AVX2
    {"avx2", has_avx2, avx2::install_loops},
#endif
    {"baseline", [] { return true; }, baseline::install_loops},
};

const InstructionSet& choose_set() {
  const char* variable = std::getenv("LAMINA_ISA");
  const std::string_view wanted = variable ? variable : "";
  std::string usable;
  for (const InstructionSet& set : built_sets) {
    if (!set.is_supported()) continue;
    if (wanted.empty() || wanted == set.name) return set;
    usable += concat(usable.empty() ? "" : ", ", set.name);
  }
  fail<DeviceError>("LAMINA_ISA is \"", wanted, "\", but this build and processor have only ",
                    usable, ". Name one of those, or unset it.");
}

struct Choice {
  Choice() {
    install_portable_loops(table);
    set.install_loops(table);
  }

  const InstructionSet& set = choose_set();
  LoopTable table{};
};

const Choice& choice() {
  static const Choice made;
  return made;
}

}  // namespace

const Loops& loops_for(DType dtype) {
  return choice().table.by_dtype[static_cast<std::size_t>(dtype)];
}

}  // namespace lamina::detail::cpu

std::string_view lamina::instruction_set() {
  const detail::OperatorScope scope("instruction_set");
  return detail::cpu::choice().set.name;
}
