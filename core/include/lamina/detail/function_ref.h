#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

namespace lamina::detail {

// A borrowed callable: how a template hands its lambda to compiled code without allocating.
template <class Signature>
class FunctionRef;

template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  template <class F>
    requires(!std::same_as<F, FunctionRef> && std::invocable<const F&, Args...>)
  FunctionRef(const F& callable)
      : callable_(&callable), call_([](const void* erased, Args... args) -> Result {
          return (*static_cast<const F*>(erased))(std::forward<Args>(args)...);
        }) {}

  Result operator()(Args... args) const { return call_(callable_, std::forward<Args>(args)...); }

 private:
  const void* callable_;
  Result (*call_)(const void*, Args...);
};

}  // namespace lamina::detail
