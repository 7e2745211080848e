// Reads the .dat files of NIST's nonlinear regression datasets.
#pragma once

#include <Eigen/Core>
#include <filesystem>

namespace curve_fit {

struct NistFile {
  Eigen::MatrixXd x;  // a row for each observation
  Eigen::VectorXd y;
  Eigen::MatrixXd starts;  // a column for each starting point
  Eigen::VectorXd certified_parameters, certified_deviations;
};

// Lines may end in LF or CRLF. Throws std::runtime_error, with the file and line, if the file is
// missing or damaged, or has other numbers of parameters or predictors.
NistFile read_nist_file(const std::filesystem::path& path, int parameters, int predictors);

}  // namespace curve_fit
