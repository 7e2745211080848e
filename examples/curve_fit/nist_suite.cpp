#include <algorithm>
#include <cmath>
#include <cstdio>
#include <stdexcept>

#include "fit_curve.h"
#include "jobs.h"
#include "nist_file.h"
#include "nist_models.h"

namespace curve_fit {
namespace {

constexpr int certified_digits = 11, required_digits = 6;

// The fewest leading digits that any entry shares, as NIST counts them: -log10(relative error).
double shared_digits(const Eigen::VectorXd& found, const Eigen::VectorXd& certified) {
  const Eigen::ArrayXd errors = ((found - certified).array() / certified.array()).abs();
  if (!errors.allFinite() || errors.maxCoeff() >= 1) return 0;
  return std::min<double>(-std::log10(errors.maxCoeff()), certified_digits);
}

// Prints one line of the table, and returns whether the parameters agree.
bool fit_and_report(const NistProblem& problem, const NistFile& file, int start) {
  const Eigen::VectorXd y = problem.fits_log_y ? file.y.array().log().matrix().eval() : file.y;
  std::printf("%-10s %5d ", problem.name.c_str(), start + 1);
  try {
    const Fit fit = fit_curve(problem.model, file.x, y, file.starts.col(start));
    const double digits = shared_digits(fit.parameters, file.certified_parameters);
    std::printf("%6d %11.1f %11.1f%s\n", fit.steps, digits,
                shared_digits(fit.standard_deviations, file.certified_deviations),
                fit.converged ? "" : "  did not converge");
    return digits >= required_digits;
  } catch (const std::invalid_argument& error) {
    std::printf(" %s\n", error.what());
    return false;
  }
}

}  // namespace

bool fit_nist_suite(const std::filesystem::path& folder) {
  if (!std::filesystem::is_directory(folder))
    throw std::runtime_error(folder.string() +
                             " is not a folder: give the one that holds NIST's 27 .dat files");
  const std::vector<NistProblem> problems = nist_problems();
  std::vector<NistFile> files;  // all read first, so that a damaged one leaves no half a table
  files.reserve(problems.size());
  for (const NistProblem& problem : problems)
    files.push_back(
        read_nist_file(folder / (problem.name + ".dat"), problem.parameters, problem.predictors));

  std::printf("Digits shared with the certified values, in each fit's worst entry:\n\n");
  std::printf("%-10s %5s %6s %11s %11s\n", "problem", "start", "steps", "parameters", "deviations");
  int fits = 0, agreeing = 0;
  for (std::size_t i = 0; i < problems.size(); ++i) {
    for (int start = 0; start < files[i].starts.cols(); ++start) {
      ++fits;
      if (fit_and_report(problems[i], files[i], start)) ++agreeing;
    }
  }
  std::printf("\n%d of %d fits agree to %d digits\n", agreeing, fits, required_digits);
  return agreeing == fits;
}

}  // namespace curve_fit
