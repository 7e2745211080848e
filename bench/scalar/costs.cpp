// What scalar code costs on Real, beside the race against Adept: memory, growth, constants, threads
// and Jacobians. The codes are those of that race.
#include <lamina/lamina.h>
#include <programs.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>

namespace {

namespace lm = lamina;
using lm::Real, lm::Tensor;
using Work = std::function<void()>;

// The best time of the first over that of the second. They take turns.
double time_ratio(const Work& first, const Work& second, int rounds = 9) {
  const auto seconds = [](const Work& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  double top = INFINITY, bottom = INFINITY;
  while (rounds-- > 0) {
    top = std::min(top, seconds(first));
    bottom = std::min(bottom, seconds(second));
  }
  return top / bottom;
}

// In a child, which starts with the buffers that this process has kept. So call it first.
double peak_bytes(const Work& work) {
  const pid_t child = fork();
  if (child == 0) {
    work();
    _exit(0);
  }
  int status = 0;
  rusage usage{};
  if (wait4(child, &status, 0, &usage) < 0 || status != 0)
    throw std::runtime_error("a child failed");
  return 1024 * static_cast<double>(usage.ru_maxrss);
}

// The code on that many nearby inputs, all on one tape.
template <class Code>
Real repeated(const Code& code, const Tensor& input, int times) {
  std::vector<Real> x = lm::to_reals(input);
  Real total = 0;
  for (int i = 0; i < times; ++i) {
    total += code(x);
    for (Real& each : x) each *= 1.001;
  }
  return total;
}

template <class Code>
Work gradient_of(const Code& code, int times) {
  return [&code, times, x = lm::tensor(code.input())] {
    lm::grad([&](const Tensor& at) { return repeated(code, at, times); })(x);
  };
}

template <class Code>
double added_bytes(const Code& code, int times) {
  return peak_bytes(gradient_of(code, times)) - peak_bytes(gradient_of(code, 0));
}

template <class Code>
void print_row(const Code& code, double bytes_once, double bytes_ten_times) {
  const std::vector<double> x = code.input();
  const double operations = [&] {
    lm::Tape tape;  // which records every one
    repeated(code, tape.watch(lm::tensor(x)), 1);
    return static_cast<double>(tape.stats().entries);
  }();
  const std::vector<Real> constants(x.begin(), x.end());
  [[maybe_unused]] volatile double value = 0;
  std::printf(
      "%-14s %12.1f %12.1f %12.1f %12.1f\n", Code::name, bytes_once / operations,
      bytes_ten_times / bytes_once, time_ratio(gradient_of(code, 10), gradient_of(code, 1)),
      time_ratio([&] { value = static_cast<double>(code(constants)); }, [&] { value = code(x); }));
}

// Steps of a nonlinear diffusion.
Real diffused_energy(const Tensor& start) {
  std::vector<Real> now = lm::to_reals(start), next = now;
  const int count = static_cast<int>(now.size());
  for (int step = 0; step < 40; ++step, now.swap(next)) {
#pragma omp parallel for num_threads(lm::num_threads())
    for (int i = 1; i < count - 1; ++i) {
      const Real left = now[i] - now[i - 1], right = now[i + 1] - now[i];
      next[i] = now[i] + 0.1 * (right / sqrt(1 + right * right) - left / sqrt(1 + left * left));
    }
  }
  Real energy = 0;
#pragma omp parallel for num_threads(lm::num_threads()) reduction(+ : energy)
  for (int i = 0; i < count; ++i) energy += now[i] * now[i];
  return energy;
}

void print_threads() {
  const Tensor start = sin(lm::linspace(0, 500, 20'000));
  Tensor slopes[2];
  const auto on = [&](int threads) {
    return [&, threads] {
      lm::set_num_threads(threads);
      slopes[threads - 1] = lm::grad(diffused_energy)(start);
    };
  };
  std::printf("A gradient with an OpenMP loop, speed on two threads over one: %.2f\n",
              time_ratio(on(1), on(2)));
  if (!lm::allclose(slopes[0], slopes[1])) throw std::runtime_error("the threads disagree");
}

void print_jacobians() {
  constexpr int side = 12;
  const Tensor start = lm::tensor(swe::initial(side));
  const auto stepped = [](const Tensor& state) {
    std::vector<Real> cells = lm::to_reals(state);
    for (int step = 0; step < 6; ++step) swe::step(side, cells);
    return lm::from_reals(cells);
  };
  const Work gradient = [&] { lm::vjp(stepped, start).second(start); };
  const auto size = static_cast<double>(start.numel());
  std::printf("A row of jacrev and a column of jacfwd, time over one gradient: %.2f, %.2f\n",
              time_ratio([&] { lm::jacrev(stepped)(start); }, gradient) / size,
              time_ratio([&] { lm::jacfwd(stepped)(start); }, gradient) / size);
}

template <class... Code>
void print_rows(const Code&... codes) {
  const std::array once{added_bytes(codes, 1)...}, ten_times{added_bytes(codes, 10)...};
  std::printf("%-14s %12s %12s %12s %12s\n", "", "bytes an op", "10x memory", "10x time",
              "constants x");
  std::size_t row = 0;
  ((print_row(codes, once[row], ten_times[row]), ++row), ...);
}

}  // namespace

int main() {
  try {
    lm::set_num_threads(1);
    std::apply([](const auto&... codes) { print_rows(codes...); }, Programs());
    print_jacobians();
    print_threads();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "lamina-scalar-costs: %s\n", error.what());
    return 1;
  }
}
