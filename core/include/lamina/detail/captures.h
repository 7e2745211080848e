// Whether a callable can do something else the next time, given the same arguments.
#pragma once

#include <type_traits>
#include <utility>

namespace lamina::detail {

// Lamina's own callables answer for what they hold, and befriend this.
struct CaptureAccess {
  template <class F>
  static auto ask(const F& f) -> decltype(f.lamina_has_captures()) {
    return f.lamina_has_captures();
  }
};

template <class F>
bool has_captures([[maybe_unused]] const F& f) {
  if constexpr (requires { CaptureAccess::ask(f); }) return CaptureAccess::ask(f);
  else return !std::is_empty_v<F> && !std::is_function_v<std::remove_pointer_t<F>>;
}

// What a transform returns: its lambda, and whether the user's function in there has captures.
template <class Lambda>
class Transformed : public Lambda {
 public:
  Transformed(bool captures, Lambda lambda) : Lambda(std::move(lambda)), captures_(captures) {}

 private:
  friend struct CaptureAccess;

  bool lamina_has_captures() const { return captures_; }

  bool captures_;
};

}  // namespace lamina::detail
