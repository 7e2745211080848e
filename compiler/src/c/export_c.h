// A program as a C file and its header, for building into other programs.
#pragma once

#include <filesystem>

#include "programs/program.h"

namespace lamina::detail::compiler {

// Both files are written, or neither is changed.

// If it `draws`, its last two inputs are the generator's key and counter.
void export_c(const Program& program, bool is_strict, const std::filesystem::path& folder,
              const std::string& name, bool draws);

}  // namespace lamina::detail::compiler
