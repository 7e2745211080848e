// Flattens a call of a compiled function.
#pragma once

#include <lamina/detail/staging.h>
#include <lamina/memory.h>

#include <filesystem>
#include <functional>

namespace lamina {
struct JitOptions;
struct JitStats;
}  // namespace lamina

namespace lamina::detail {

// One call's arguments, and the user's function on their leaves.
struct JitCall {
  const TreeSpec& spec;
  Leaves leaves;
  FlatBody body;
};

struct JitResult {
  SmallVector<Tensor, 4> leaves;
  TreeSpec spec;
};

std::shared_ptr<const StagedFunction> stage_for_jit(const JitOptions& options, bool is_checked);
JitResult jit_call(const StagedFunction& function, const JitCall& given);
void jit_call_into(const StagedFunction& function, const JitCall& given,
                   std::span<const Output> outputs);
std::string jit_source(const StagedFunction& function, const JitCall& given);
std::string jit_plan(const StagedFunction& function, const JitCall& given);
void jit_export_c(const StagedFunction& function, const JitCall& given,
                  const std::filesystem::path& folder, const std::string& name);
JitStats jit_stats(const StagedFunction& function);
[[noreturn]] void throw_empty_jitted();

// An argument as the function gets it. A std::function says which types those are.
template <class F, std::size_t position, class Given>
struct JitArgument {
  using type =
      std::conditional_t<std::is_convertible_v<Given, const char*>, std::string, Lift<Given>>;
};
template <class Result, class... Parameters, std::size_t position, class Given>
  requires(position < sizeof...(Parameters))
struct JitArgument<std::function<Result(Parameters...)>, position, Given> {
  using type = Lift<std::tuple_element_t<position, std::tuple<Parameters...>>>;
};

// Calls `use` with a JitCall, and a pointer whose type is that of f's result.
template <class F, class Use, class... Args>
auto with_jit_call(F& f, const Use& use, const Args&... args) {
  return [&]<std::size_t... Nth>(std::index_sequence<Nth...>) {
    using Tuple = std::tuple<typename JitArgument<F, Nth, Args>::type...>;
    static_assert(std::is_invocable_v<F&, std::tuple_element_t<Nth, Tuple>&...>,
                  "lamina: jit's function cannot be called with these arguments. Check their "
                  "number, and take a Tensor, not a double, for each floating-point one.");
    const auto run = [&](const TreeSpec& spec, Leaves leaves) {
      const auto body = [&](Leaves traced) { return call_with_leaves<Tuple>(f, spec, traced); };
      return use(JitCall{spec, leaves, body},
                 static_cast<Lift<std::invoke_result_t<F&, std::tuple_element_t<Nth, Tuple>&...>>*>(
                     nullptr));
    };
    if constexpr ((std::same_as<std::tuple_element_t<Nth, Tuple>, Tensor> && ...)) {
      // Bare tensors always have the one structure, so such a call allocates nothing.
      static const TreeSpec& spec = *new TreeSpec(tree_flatten(Tuple()).spec);
      return run(spec,
                 std::array<Tensor, sizeof...(Nth)>{std::tuple_element_t<Nth, Tuple>(args)...});
    } else {
      const FlatTree flat = tree_flatten(Tuple(std::tuple_element_t<Nth, Tuple>(args)...));
      return run(flat.spec, flat.leaves);
    }
  }(std::index_sequence_for<Args...>());
}

}  // namespace lamina::detail
