// What an eval is made of. To add one, write evals/<name>.cpp and name it in `all_evals`.
#pragma once

#include <lamina/lamina.h>

#include <chrono>
#include <functional>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace gradbench {

namespace lm = lamina;
using lm::Tensor;

// A message's input, or a part of it. Whatever does not fit throws.
class Input {
 public:
  Input(const nlohmann::json& value, std::string path) : value_(&value), path_(std::move(path)) {}

  Input operator[](const std::string& field) const;
  double real() const;
  std::int64_t integer(std::int64_t least = 0) const;
  // A number or nested lists of numbers, as float64.
  Tensor tensor() const;

 private:
  const nlohmann::json* value_;
  std::string path_;
};

// A reply's output: one tensor, or several at JSON pointers such as "/w_err/element".
struct Output {
  Output(const Tensor& whole) : parts{{"", whole}} {}
  Output(std::initializer_list<std::pair<const std::string, Tensor>> named) : parts(named) {}

  std::map<std::string, Tensor> parts;
};

struct Timing {
  std::string name;
  std::chrono::nanoseconds duration;
};

// The timed region. Every input reaches f as an argument, and f's result is a tree of tensors, so
// how f is run (the tool's mode) is decided here and in no eval.
class Timer {
 public:
  Timer(std::int64_t min_runs, std::chrono::duration<double> min_time)
      : min_runs_(min_runs), min_time_(min_time) {}

  // Runs f(arguments...) as often as the message asks, and returns the last result.
  template <class F, class... Arguments>
  auto run(const F& f, const Arguments&... arguments) {
    using Clock = std::chrono::steady_clock;
    std::chrono::nanoseconds total{};
    for (std::int64_t runs = 1;; ++runs) {
      const auto start = Clock::now();
      auto result = f(arguments...);
      const std::chrono::nanoseconds duration = Clock::now() - start;
      timings_.push_back({"evaluate", duration});
      total += duration;
      if (runs >= min_runs_ && total >= min_time_) return result;
    }
  }

  const std::vector<Timing>& timings() const { return timings_; }

 private:
  std::int64_t min_runs_;
  std::chrono::duration<double> min_time_;
  std::vector<Timing> timings_;
};

using Function = std::function<Output(const Input&, Timer&)>;
// An eval's functions, by name.
using Eval = std::map<std::string, Function>;

Eval ba_eval();
Eval gmm_eval();
Eval hello_eval();
Eval kmeans_eval();
Eval llsq_eval();
Eval lse_eval();

inline std::map<std::string, Eval> all_evals() {
  return {{"ba", ba_eval()},         {"gmm", gmm_eval()},   {"hello", hello_eval()},
          {"kmeans", kmeans_eval()}, {"llsq", llsq_eval()}, {"lse", lse_eval()}};
}

}  // namespace gradbench
