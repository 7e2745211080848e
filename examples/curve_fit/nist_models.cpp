// NIST counts parameters from 1, so its b1 is b[0] here.
#include "nist_models.h"

#include <numbers>

namespace curve_fit {
namespace {

using std::numbers::pi;

Tensor bennett(const Tensor& b, const Tensor& x) { return b[0] * pow(b[1] + x, -1 / b[2]); }

Tensor saturation(const Tensor& b, const Tensor& x) { return b[0] * -expm1(-b[1] * x); }

Tensor chwirut(const Tensor& b, const Tensor& x) { return exp(-b[0] * x) / (b[1] + b[2] * x); }

Tensor power_law(const Tensor& b, const Tensor& x) { return b[0] * pow(x, b[1]); }

Tensor three_cycles(const Tensor& b, const Tensor& x) {
  const auto cycle = [&](const Tensor& period, const Tensor& even, const Tensor& odd) {
    const Tensor phase = 2 * pi * x / period;
    return even * cos(phase) + odd * sin(phase);
  };
  return b[0] + cycle(12, b[1], b[2]) + cycle(b[3], b[4], b[5]) + cycle(b[6], b[7], b[8]);
}

Tensor eckerle(const Tensor& b, const Tensor& x) {
  return b[0] / b[1] * exp(-0.5 * square((x - b[2]) / b[1]));
}

Tensor two_peaks(const Tensor& b, const Tensor& x) {
  return b[0] * exp(-b[1] * x) + b[2] * exp(-square((x - b[3]) / b[4])) +
         b[5] * exp(-square((x - b[6]) / b[7]));
}

Tensor quadratic_ratio(const Tensor& b, const Tensor& x) {
  return (b[0] + x * (b[1] + x * b[2])) / (1 + x * (b[3] + x * b[4]));
}

Tensor cubic_ratio(const Tensor& b, const Tensor& x) {
  return (b[0] + x * (b[1] + x * (b[2] + x * b[3]))) / (1 + x * (b[4] + x * (b[5] + x * b[6])));
}

Tensor three_decays(const Tensor& b, const Tensor& x) {
  return b[0] * exp(-b[1] * x) + b[2] * exp(-b[3] * x) + b[4] * exp(-b[5] * x);
}

Tensor mgh09(const Tensor& b, const Tensor& x) {
  return b[0] * x * (x + b[1]) / (x * (x + b[2]) + b[3]);
}

Tensor mgh10(const Tensor& b, const Tensor& x) { return b[0] * exp(b[1] / (x + b[2])); }

Tensor mgh17(const Tensor& b, const Tensor& x) {
  return b[0] + b[1] * exp(-b[3] * x) + b[2] * exp(-b[4] * x);
}

Tensor misra1b(const Tensor& b, const Tensor& x) { return b[0] * (1 - pow(1 + b[1] * x / 2, -2)); }

Tensor misra1c(const Tensor& b, const Tensor& x) { return b[0] * (1 - rsqrt(1 + 2 * b[1] * x)); }

Tensor misra1d(const Tensor& b, const Tensor& x) { return b[0] * b[1] * x / (1 + b[1] * x); }

Tensor nelson(const Tensor& b, const Tensor& x) {
  const Tensor weeks = select(x, 1, 0), temperature = select(x, 1, 1);
  return b[0] - b[1] * weeks * exp(-b[2] * temperature);
}

Tensor logistic(const Tensor& b, const Tensor& x) { return b[0] / (1 + exp(b[1] - b[2] * x)); }

Tensor richards(const Tensor& b, const Tensor& x) {
  return b[0] / pow(1 + exp(b[1] - b[2] * x), 1 / b[3]);
}

// The file says arctan[b3/(x-b4)], but the copy that Ceres Solver ships certifies b1 = 1.2...,
// which is on atan2's branch.
Tensor roszman(const Tensor& b, const Tensor& x) {
  return b[0] - b[1] * x - atan2(b[2], x - b[3]) / pi;
}

}  // namespace

std::vector<NistProblem> nist_problems() {
  return {
      {"Bennett5", 3, bennett},
      {"BoxBOD", 2, saturation},
      {"Chwirut1", 3, chwirut},
      {"Chwirut2", 3, chwirut},
      {"DanWood", 2, power_law},
      {"ENSO", 9, three_cycles},
      {"Eckerle4", 3, eckerle},
      {"Gauss1", 8, two_peaks},
      {"Gauss2", 8, two_peaks},
      {"Gauss3", 8, two_peaks},
      {"Hahn1", 7, cubic_ratio},
      {"Kirby2", 5, quadratic_ratio},
      {"Lanczos1", 6, three_decays},
      {"Lanczos2", 6, three_decays},
      {"Lanczos3", 6, three_decays},
      {"MGH09", 4, mgh09},
      {"MGH10", 3, mgh10},
      {"MGH17", 5, mgh17},
      {"Misra1a", 2, saturation},
      {"Misra1b", 2, misra1b},
      {"Misra1c", 2, misra1c},
      {"Misra1d", 2, misra1d},
      {.name = "Nelson", .parameters = 3, .model = nelson, .predictors = 2, .fits_log_y = true},
      {"Rat42", 3, logistic},
      {"Rat43", 4, richards},
      {"Roszman1", 4, roszman},
      {"Thurber", 7, cubic_ratio},
  };
}

}  // namespace curve_fit
