// Usage: lamina-jit-race [NAME...]. Races jit(grad) of scalar codes against Adept, as the reference
// folder's race does, and against Enzyme if LAMINA_ENZYME_PYTHON is a Python that has it.
#include <adept.h>
#include <lifted_shallow_water.h>
#include <programs.h>

#include <numbers>

#include "scalar/codes.h"
#include "scalar/driver.h"

namespace {

namespace lm = lamina;
using lm::Tensor;

// What jit is given for a code, and inputs on which it must also agree with the code's eager tape.
template <class Code>
struct ForJit : Code {
  std::vector<Tensor> other_inputs() const { return {}; }
};

template <>
struct ForJit<ShallowWater> {
  static constexpr int side = 40, steps = 6;

  lm::Real operator()(const std::vector<lm::Real>& q) const {
    return lifted_swe::simulate(side, steps, q);
  }

  // The timed flow is slower than its waves, whose speed is about 3, so it takes one path of hll.
  // These are faster in each direction, and then cross that speed both ways.
  std::vector<Tensor> other_inputs() const {
    const Tensor calm = lm::tensor(swe::initial(side), {3, side, side});
    const Tensor across = lm::arange(side) * (2 * std::numbers::pi / side);
    std::vector<Tensor> inputs;
    for (const Tensor& current :
         {lm::tensor(6.0), lm::tensor(-6.0), 5 * sin(across + reshape(across, {side, 1}) + 0.4)}) {
      Tensor q = calm;
      q.at(lm::slice(1, 3)) += calm[0] * current;
      inputs.push_back(reshape(q, {-1}));
    }
    return inputs;
  }
};

template <class Code>
std::vector<double> adept_gradient(adept::Stack& stack, const Code& code,
                                   const std::vector<double>& x) {
  const std::vector<adept::adouble> inputs(x.begin(), x.end());
  stack.new_recording();
  code(inputs).set_gradient(1.0);
  stack.compute_adjoint();
  std::vector<double> gradient(x.size());
  adept::get_gradients(inputs.data(), static_cast<int>(x.size()), gradient.data());
  return gradient;
}

struct EnzymeRun {
  double seconds = 0;
  const char* trouble = nullptr;  // what stands in place of the ratio
};

EnzymeRun run_enzyme(const std::string& name, const std::vector<double>& right) {
  const char* python = std::getenv("LAMINA_ENZYME_PYTHON");
  if (!python || !*python) return {.trouble = "-"};
  // It warns at length, even where it is right. To see why it failed, run the script.
  const std::string command = "timeout 120 \"$LAMINA_ENZYME_PYTHON\" '" ENZYME_SCRIPT
                              "' '" REFERENCE_CODES "' " +
                              name + " 2>/dev/null";
  std::FILE* output = popen(command.c_str(), "r");
  if (!output) return {.trouble = "failed"};
  std::vector<double> numbers;
  for (double number = 0; std::fscanf(output, "%lf", &number) == 1;) numbers.push_back(number);
  if (pclose(output) != 0 || numbers.empty()) return {.trouble = "failed"};
  const double seconds = numbers.back();
  numbers.pop_back();
  return {seconds, driver::agree(lm::tensor(numbers), lm::tensor(right)) ? nullptr : "WRONG"};
}

struct Times {
  double first_call, lamina, adept;
  EnzymeRun enzyme;
};

template <class Code>
Times race() {
  const Code code;
  const ForJit<Code> edited;
  const std::vector<double> x = code.input();
  const auto compiled = lm::jit(lm::grad(driver::on_reals(edited)), {.frozen = true});
  const Tensor nearby = 1.001 * lm::tensor(x);  // so that nothing can be remembered from this call
  const double first_call = driver::seconds_for([&] { compiled(nearby); });

  adept::Stack stack;
  std::vector<double> got, right;
  const auto [ours, theirs] =
      driver::best_seconds([&] { got = compiled(lm::borrow(x)).template to_vector<double>(); },
                           [&] { right = adept_gradient(stack, code, x); });
  driver::check(lm::tensor(got), lm::tensor(right), "Adept");
  for (const Tensor& other : edited.other_inputs())
    driver::check(compiled(other), lm::grad(driver::on_reals(code))(other), "the eager tape");
  return {first_call, ours, theirs, run_enzyme(Code::name, right)};
}

struct Summary {
  double log_speeds = 0, worst = INFINITY, slowest_first_call = 0;
  int count = 0;

  void add(const Times& times) {
    log_speeds += std::log(times.adept / times.lamina);
    worst = std::min(worst, times.adept / times.lamina);
    slowest_first_call = std::max(slowest_first_call, times.first_call);
    ++count;
  }
  void print() const {
    std::printf("speed over Adept: mean %.3f worst %.3f; slowest first call, s %.2f\n",
                std::exp(log_speeds / count), worst, slowest_first_call);
  }
};

constexpr const char* heading =
    "     first s   Lamina ms    Adept ms  over Adept   Enzyme ms over Enzyme";

void print(const Times& times) {
  const auto& [first_call, ours, theirs, enzyme] = times;
  std::printf("%12.2f%12.3f%12.3f%12.2f", first_call, 1e3 * ours, 1e3 * theirs, theirs / ours);
  if (enzyme.seconds > 0) std::printf("%12.3f", 1e3 * enzyme.seconds);
  if (enzyme.trouble) std::printf("%12s", enzyme.trouble);
  else std::printf("%12.2f", enzyme.seconds / ours);
}

template <class... Code>
std::vector<driver::Row> rows_of(const std::tuple<Code...>& /*codes*/, Summary& summary) {
  const auto row = [&summary](const char* name, Times (*measure)()) {
    return driver::Row{name, [&summary, measure] {
                         const auto times = driver::in_fresh_process<Times>(measure);
                         print(times);
                         summary.add(times);
                       }};
  };
  return {row(Code::name, race<Code>)...};
}

}  // namespace

int main(int argc, char** argv) {
  Summary summary;
  return driver::print_table({argv, argv + argc}, heading,
                             rows_of(std::tuple_cat(Programs(), codes::All()), summary),
                             [&] { summary.print(); });
}
