// Compares traced loops over Reals with the same code on eager Reals.
#pragma once

#include "fuzz/judging.h"
#include "fuzz/real_loops/code.h"

namespace lamina::test::fuzz::real_loops {

// Each gives the values too.
enum class Transform { none, vjp, jvp, vmap_of_vjp, jvp_of_vjp, vjp_of_the_trace };

struct Trial {
  std::uint64_t seed;
  Code code;
  bool has_default_thresholds;
  Transform transform = Transform::vjp;
  DType precision = float64;
  std::optional<JitOptions> jit = {};  // or else make_graph
};

inline constexpr const char *traced_loops_comparison = "traced loops over Reals against eager",
                            *compiled_loops_comparison = "jit of loops over Reals against eager";

// All are of the same code. The last is by jit if `compiles`.
std::vector<Trial> draw_trials(std::uint64_t seed, bool compiles);
// In bytes of C.
std::size_t source_size(const Trial& trial);
Finding finding_of(const Trial& trial);
// The seed, the code once it has been shrunk, and what differs.
std::string report_of(const Trial& trial, Finding finding);

}  // namespace lamina::test::fuzz::real_loops
