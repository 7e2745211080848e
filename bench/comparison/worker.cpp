// Runs one workload for compare.py, on Lamina or on LibTorch:
//
//     worker THREADS WORKLOAD SIZE...
//
// It runs the work once and prints a line: the bytes by which that raised the resident memory, then
// a fingerprint of the results. For each number of seconds that it then reads, it repeats the work
// for that long and prints the median seconds of a run.
#include <array>
#include <chrono>
#include <cmath>
#include <fstream>
#include <iostream>
#include <limits>

#include "comparison/workloads.h"
#ifndef BENCH_WITH_LIBTORCH
#include "comparison/against_python.h"
#include "comparison/indexing.h"
#include "comparison/tracing.h"
#endif

namespace {

// A field of /proc/self/status, or NaN where there is no such file.
double status_bytes(const std::string& field) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);)
    if (line.starts_with(field + ":")) return 1024 * std::stod(line.substr(field.size() + 1));
  return std::numeric_limits<double>::quiet_NaN();
}

// Each result's size, its norm, and two random projections, which see every element and its place.
void print_fingerprint(const bench::Results& results) {
  bench::Generator random;
  for (const bench::Tensor& result : results) {
    const std::vector<double> values = bench::to_vector(bench::as_reals(result));
    double squares = 0;
    std::array<double, 2> projections = {};
    for (const double value : values) {
      squares += value * value;
      for (double& projection : projections) projection += value * random.real();
    }
    std::cout << ' ' << values.size() << ' ' << std::sqrt(squares);
    for (const double projection : projections) std::cout << ' ' << projection;
  }
}

void report_first_run(const bench::Work& work) {
  std::ofstream("/proc/self/clear_refs") << "5";  // forgets the peak so far
  const double resident = status_bytes("VmRSS");
  const bench::Results results = work();
  std::cout << status_bytes("VmHWM") - resident;
  print_fingerprint(results);
}

// A run includes allocating and freeing its results.
double median_seconds(const bench::Work& work, double budget) {
  using Clock = std::chrono::steady_clock;
  std::vector<double> runs;
  for (double spent = 0; runs.empty() || spent < budget; spent += runs.back()) {
    const auto start = Clock::now();
    work();
    runs.push_back(std::chrono::duration<double>(Clock::now() - start).count());
  }
  std::ranges::sort(runs);
  return runs[(runs.size() - 1) / 2];
}

void serve(const std::vector<std::string>& arguments) {
  bench::Workloads workloads = bench::all_workloads();
#ifndef BENCH_WITH_LIBTORCH
  workloads.merge(bench::workloads_against_python());
  workloads.merge(bench::indexing_workloads());
  workloads.merge(bench::tracing_workloads());
#endif
  if (arguments.size() < 3) throw std::invalid_argument("give THREADS WORKLOAD SIZE...");
  if (!workloads.contains(arguments[1]))
    throw std::invalid_argument("there is no workload named " + arguments[1]);
  bench::configure(std::stoi(arguments[0]));
  bench::Extents sizes;
  for (std::size_t i = 2; i < arguments.size(); ++i) sizes.push_back(std::stoll(arguments[i]));

  bench::Generator random;
  const bench::Work work = workloads.at(arguments[1])(sizes, random);
  std::cout.precision(std::numeric_limits<double>::max_digits10);
  report_first_run(work);
  std::cout << std::endl;
  for (double budget = 0; std::cin >> budget;)
    std::cout << median_seconds(work, budget) << std::endl;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    serve({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "worker: " << error.what() << '\n';
    return 1;
  }
}
