// The program's two jobs. Each prints its report, and returns whether the results are right.
#pragma once

#include <filesystem>

namespace curve_fit {

// Fits a million noisy points from a known curve.
bool fit_generated_data();

// Solves NIST's 27 problems from both starts, and compares with the certified answers.
bool fit_nist_suite(const std::filesystem::path& folder);

}  // namespace curve_fit
