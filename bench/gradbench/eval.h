// What an eval is made of. To add one, write evals/<name>.cpp and name it in GRADBENCH_EVALS.
#pragma once

#include <lamina/lamina.h>

#include <chrono>
#include <functional>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "gradbench/protocol.h"

namespace gradbench {

namespace lm = lamina;
using lm::Tensor;

// A message's input, or a part of it. Whatever does not fit throws.
class Input {
 public:
  Input(const nlohmann::json& value, std::string path) : value_(&value), path_(std::move(path)) {}

  Input operator[](const std::string& field) const;
  bool boolean() const;
  double real() const;
  std::int64_t integer(std::int64_t least = 0) const;
  // A number or nested lists of numbers, as float64.
  Tensor tensor() const;
  // The same, where it must have this shape.
  Tensor tensor(const lm::Shape& shape) const;
  // Nested lists of integers from `least` up to but not including `end`, as int64.
  Tensor indices(std::int64_t least, std::int64_t end) const;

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
  Timer(Mode mode, std::int64_t min_runs, std::chrono::duration<double> min_time)
      : mode_(mode), min_runs_(min_runs), min_time_(min_time) {}

  // Runs f(arguments...) as often as the message asks, and returns the last result.
  template <class F, class... Arguments>
  auto run(const F& f, const Arguments&... arguments) {
    if (mode_ == Mode::eager) return repeat(f, arguments...);
    const auto start = Clock::now();
    const auto compiled = lm::jit(f, {.frozen = true});
    compiled(arguments...);  // the first call traces and compiles
    timings_.push_back({"prepare", Clock::now() - start});
    return repeat(compiled, arguments...);
  }

  // Of an objective's two forms: our best, or in plain mode the one that follows its formula.
  template <class F>
  F* form(F* best, F* plain) const {
    return mode_ == Mode::plain ? plain : best;
  }

  const std::vector<Timing>& timings() const { return timings_; }

 private:
  using Clock = std::chrono::steady_clock;

  template <class F, class... Arguments>
  auto repeat(const F& f, const Arguments&... arguments) {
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

  Mode mode_;
  std::int64_t min_runs_;
  std::chrono::duration<double> min_time_;
  std::vector<Timing> timings_;
};

using Function = std::function<Output(const Input&, Timer&)>;
// An eval's functions, by name.
using Eval = std::map<std::string, Function>;

// clang-format off
#define GRADBENCH_EVALS(EVAL)                                      \
  EVAL(ba) EVAL(det) EVAL(gmm) EVAL(hello) EVAL(ht) EVAL(kmeans)   \
  EVAL(llsq) EVAL(lse) EVAL(lstm) EVAL(ode) EVAL(particle) EVAL(saddle)
// clang-format on
#define GRADBENCH_DECLARE(name) \
  namespace name {              \
  Eval eval();                  \
  }
#define GRADBENCH_ENTRY(name) {#name, name::eval()},

GRADBENCH_EVALS(GRADBENCH_DECLARE)

inline std::map<std::string, Eval> all_evals() { return {GRADBENCH_EVALS(GRADBENCH_ENTRY)}; }

}  // namespace gradbench
