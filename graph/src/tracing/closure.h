// A traced body together with what it captured. See Note [closed bodies].
#pragma once

#include "programs/program.h"

namespace lamina::detail {

// The captures are the program's last inputs.
struct Closure {
  Program program;
  Tensors captures;
};

// Adds a capture for each symbol that the inputs do not show.
void add_size_carriers(Closure& closure);

// The programs, each taking every capture that any of them has.
std::pair<std::vector<ProgramPtr>, Tensors> with_common_captures(std::vector<Closure> closures);

}  // namespace lamina::detail
