/// @file
/// jit: compiles a function, however it has been transformed, to machine code.
#pragma once

#include <lamina/detail/jit_call.h>

namespace lamina {

/// The options of `jit`.
struct JitOptions {
  bool dynamic_shapes = false;  ///< One compilation for every size that its guards allow.
  bool strict = false;          ///< No fused multiply-add, and `0 * x` is not taken to be 0.
  /// Promises that nothing that the function captures changes, so that a warm call need not run it.
  bool frozen = false;
};

/// What a compiled function has cost so far.
struct JitStats {
  std::int64_t traces;        ///< Runs of the C++ function that gave a new graph.
  std::int64_t compilations;  ///< Runs of a compiler. What the disk cache holds needs none.
};

/// A compiled function. Copies share their compilations, and many threads may call one at once.
template <class F>
class Jitted {
 public:
  /// Holds no function until one is assigned.
  Jitted() = default;
  /// The same as `jit(f, options)`.
  explicit Jitted(F f, const JitOptions& options = {})
      : f_(std::make_shared<F>(std::move(f))),
        staged_(detail::stage_for_jit(options, !options.frozen && detail::has_captures(*f_))) {}
  /// From another whose function converts, as to a `Compiled`.
  template <class G>
    requires(!std::same_as<G, F> && std::constructible_from<F, std::reference_wrapper<G>>)
  Jitted(const Jitted<G>& other) : staged_(other.staged_) {
    if (other.f_)
      f_ = std::shared_ptr<F>(new F(std::ref(*other.f_)),
                              [keeps = other.f_](F* made) { delete made; });
  }

  /// Calls it. Each argument is a tree or a number.
  template <class... Args>
  auto operator()(const Args&... args) const {
    return with_call(
        [&]<class Result>(const detail::JitCall& call, Result*) {
          detail::JitResult result = detail::jit_call(*staged_, call);
          if constexpr (std::same_as<Result, Tensor>) return Tensor(std::move(result.leaves[0]));
          else return tree_unflatten<Result>(result.spec, result.leaves);
        },
        args...);
  }
  /// Calls it, and writes each leaf of the result into the caller's memory, which may overlap an
  /// argument. If it throws, nothing is written.
  template <class... Args>
  void call_into(std::initializer_list<Output> outputs, const Args&... args) const {
    call_into(std::span(outputs.begin(), outputs.size()), args...);
  }
  /// The same, for a number of outputs that is known only at run time.
  template <class... Args>
  void call_into(std::span<const Output> outputs, const Args&... args) const {
    with_call(
        [&](const detail::JitCall& call, auto) { detail::jit_call_into(*staged_, call, outputs); },
        args...);
  }
  /// The code that is generated for such arguments.
  template <class... Args>
  std::string source(const Args&... args) const {
    return with_call(
        [&](const detail::JitCall& call, auto) { return detail::jit_source(*staged_, call); },
        args...);
  }
  /// What that code does, in short: its kernels, loops, library calls and stored bytes.
  template <class... Args>
  std::string plan(const Args&... args) const {
    return with_call(
        [&](const detail::JitCall& call, auto) { return detail::jit_plan(*staged_, call); },
        args...);
  }
  /// Writes `name`.c and `name`.h: the function for such arguments, as C that needs only libm.
  template <class... Args>
  void export_c(const std::filesystem::path& folder, const std::string& name,
                const Args&... args) const {
    with_call([&](const detail::JitCall& call,
                  auto) { detail::jit_export_c(*staged_, call, folder, name); },
              args...);
  }
  /// How often it has been traced and compiled.
  JitStats stats() const { return staged_ ? detail::jit_stats(*staged_) : JitStats{0, 0}; }

 private:
  template <class G>
  friend class Jitted;
  friend struct detail::CaptureAccess;

  bool lamina_has_captures() const { return staged_ && detail::is_checked(*staged_); }

  template <class Use, class... Args>
  auto with_call(const Use& use, const Args&... args) const {
    if (!f_) detail::throw_empty_jitted();
    return detail::with_jit_call(*f_, use, args...);
  }

  std::shared_ptr<F> f_;
  std::shared_ptr<const detail::StagedFunction> staged_;
};

/// The same function, compiled once for each signature: the arguments' structure, static values,
/// shapes and dtypes. Floating-point numbers are run-time values. If f has captures, it is traced
/// again at each call, so that a change in one gives the new answer.
template <class F>
Jitted<F> jit(F f, const JitOptions& options = {}) {
  return Jitted<F>(std::move(f), options);
}

/// The type of any `jit` with that signature, for a class member.
template <class Signature>
using Compiled = Jitted<std::function<Signature>>;

}  // namespace lamina
