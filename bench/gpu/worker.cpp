// Times Lamina's side of compare_gpu.py:
//
//     lamina-gpu-worker
//
// For each line "WORK DTYPE SHAPE..." that it reads, with shapes as 3x4, it prints the sum of the
// squares of the results, and the median seconds of a run.
#include <lamina/lamina.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <iostream>
#include <map>
#include <sstream>

namespace {

namespace lm = lamina;
using lm::Tensor;
using Tensors = std::vector<Tensor>;
using Work = std::function<Tensors(const Tensors&)>;

// The same as in compare_gpu.py.
constexpr int rounds = 7, runs_per_round = 10;

Tensor input(std::string extents, int number, lm::DType dtype) {
  std::ranges::replace(extents, 'x', ' ');
  std::istringstream words(extents);
  lm::Shape shape;
  for (std::int64_t extent = 0; words >> extent;) shape.push_back(extent);
  const Tensor steps = lm::arange(shape.numel(), lm::float64, lm::Device::cuda());
  return reshape((sin(steps * 0.37 + number) + 0.1) * 0.25, shape).to(dtype);
}

// The inputs are the samples, the targets, and then each layer's weight and bias.
Tensors per_sample_gradients(const Tensors& x) {
  const auto loss = [](const Tensors& parameters, Tensor h, const Tensor& target) {
    for (std::size_t i = 0; i < parameters.size(); i += 2)
      h = tanh(matmul(parameters[i], h) + parameters[i + 1]);
    return sum(square(h - target));
  };
  return lm::vmap(lm::grad(loss), {.in_dims = {lm::none, 0, 0}})(Tensors(x.begin() + 2, x.end()),
                                                                 x[0], x[1]);
}

Tensors gated(const Tensors& x) { return {tanh(x[0] * x[1] + 1) * x[0] - x[1]}; }

const std::map<std::string, Work> works = {
    {"add", [](const Tensors& x) { return Tensors{x[0] + x[1]}; }},
    {"mul", [](const Tensors& x) { return Tensors{x[0] * x[1]}; }},
    {"exp", [](const Tensors& x) { return Tensors{exp(x[0])}; }},
    {"amax", [](const Tensors& x) { return Tensors{amax(x[0])}; }},
    {"sum", [](const Tensors& x) { return Tensors{sum(x[0])}; }},
    {"sum_columns", [](const Tensors& x) { return Tensors{sum(x[0], 0)}; }},
    {"sum_rows", [](const Tensors& x) { return Tensors{sum(x[0], 1)}; }},
    {"matmul", [](const Tensors& x) { return Tensors{matmul(x[0], x[1])}; }},
    {"per_sample", per_sample_gradients},
    {"jit_chain", lm::jit(gated)},
    {"jit_per_sample", lm::jit(per_sample_gradients)},
};

double median_seconds(const Work& work, const Tensors& inputs) {
  using Clock = std::chrono::steady_clock;
  std::vector<double> seconds;
  for (int round = 0; round < rounds; ++round) {
    const auto start = Clock::now();
    for (int run = 0; run < runs_per_round; ++run) work(inputs);
    lm::synchronize(lm::Device::cuda());
    seconds.push_back(std::chrono::duration<double>(Clock::now() - start).count() / runs_per_round);
  }
  std::ranges::sort(seconds);
  return seconds[rounds / 2];
}

void answer(const std::string& line) {
  std::istringstream words(line);
  std::string name, dtype;
  words >> name >> dtype;
  Tensors inputs;
  for (std::string extents; words >> extents;)
    inputs.push_back(input(extents, static_cast<int>(inputs.size()),
                           dtype == "float32" ? lm::float32 : lm::float64));
  double squares = 0;
  for (const Tensor& result : works.at(name)(inputs))
    squares += sum(square(result.to(lm::float64))).item();
  std::cout << squares << ' ' << median_seconds(works.at(name), inputs) << std::endl;
}

}  // namespace

int main() try {
  std::cout.precision(17);
  for (std::string line; std::getline(std::cin, line);) answer(line);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "lamina-gpu-worker: " << error.what() << '\n';
  return 1;
}
