/// @file
/// How the CPU kernels run.
#pragma once

#include <string_view>

namespace lamina {

/// Sets how many threads Lamina's kernels may use, without changing the host's OpenMP settings.
/// The default is OpenMP's own number. Inside the host's parallel regions they use one.
void set_num_threads(int count);
/// How many threads a kernel started here would use at most.
int num_threads();

/// The kernels in use: "baseline", "avx2" or "avx512". It is the best that the processor has,
/// unless the environment variable LAMINA_ISA names another.
std::string_view instruction_set();

}  // namespace lamina
