#pragma once

#include <filesystem>

#include "problem.h"

namespace bundle_adjust {

// Reads the text format of "Bundle Adjustment in the Large" (Agarwal, Snavely, Seitz and Szeliski,
// 2010). A malformed file throws a std::runtime_error that names the line.
Problem read_bal_file(const std::filesystem::path& path);

}  // namespace bundle_adjust
