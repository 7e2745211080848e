// A program as a C file and its header, for building into other programs.
#pragma once

#include <filesystem>

#include "programs/program.h"

namespace lamina::detail::compiler {

// Both files are written, or neither is changed.

void export_c(const Program& program, bool is_strict, const std::filesystem::path& folder,
              const std::string& name);

}  // namespace lamina::detail::compiler
