// What a program is compiled for.
#pragma once

#include <cstdint>

namespace lamina::detail::compiler {

enum class Goal : std::uint8_t {
  graph,       // to run on the ordinary kernels
  cpu,         // machine code, which can call them
  portable_c,  // with no library, vectors or threads
  gpu,
};

}  // namespace lamina::detail::compiler
