// Usage: lamina-jit-growth [NAME...]. How the first call of jit(grad) of a scalar code grows, in
// time and in memory, at ten times the operations.
#include "scalar/codes.h"
#include "scalar/driver.h"

namespace {

namespace lm = lamina;

struct Cost {
  double seconds, megabytes;
};

// Without the compiler's, which would hide the growth of a smaller peak.
double peak_megabytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return 1024e-6 * static_cast<double>(usage.ru_maxrss);
}

template <class Code>
Cost first_call(const Code& code) {
  return driver::in_fresh_process<Cost>([&] {
    const lm::Tensor x = lm::tensor(code.input());
    const auto gradient = lm::grad(driver::on_reals(code));
    lm::Tensor got;
    const double before = peak_megabytes();
    const double seconds =
        driver::seconds_for([&] { got = lm::jit(gradient, {.frozen = true})(x); });
    const Cost cost{seconds, peak_megabytes() - before};
    driver::check(got, gradient(x), "the eager tape");
    return cost;
  });
}

struct Growth {
  double time = 0, memory = 0;
};

constexpr const char* heading =
    "           s       10x s      growth          MB      10x MB      growth";

template <class Code>
driver::Row against_default_size(Code ten_times, Growth& worst) {
  return {Code::name, [ten_times, &worst] {
            const Cost small = first_call(Code()), large = first_call(ten_times);
            const Growth growth{large.seconds / small.seconds, large.megabytes / small.megabytes};
            std::printf("%12.2f%12.2f%12.1f%12.0f%12.0f%12.1f", small.seconds, large.seconds,
                        growth.time, small.megabytes, large.megabytes, growth.memory);
            worst = {std::max(worst.time, growth.time), std::max(worst.memory, growth.memory)};
          }};
}

}  // namespace

int main(int argc, char** argv) {
  using namespace codes;
  const auto squared_is_tenfold = [](int size) {
    return static_cast<int>(std::lround(std::sqrt(10) * size));
  };
  Growth worst;
  // Two grow wider, and two run for longer.
  const std::vector rows{
      against_default_size(Molecules{.atoms = squared_is_tenfold(Molecules().atoms)}, worst),
      against_default_size(HeatedPlate{.side = squared_is_tenfold(HeatedPlate().side)}, worst),
      against_default_size(Wave{.steps = 10 * Wave().steps}, worst),
      against_default_size(FoodChain{.steps = 10 * FoodChain().steps}, worst)};
  return driver::print_table({argv, argv + argc}, heading, rows, [&] {
    std::printf("worst growth: time %.2f memory %.2f\n", worst.time, worst.memory);
  });
}
