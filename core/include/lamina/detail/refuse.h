// Deleted functions that say what to write instead.
#pragma once

#include <cstddef>

namespace lamina::detail {

// GCC's error quotes a deleted function's template arguments, and so this sentence.
template <std::size_t length>
struct Advice {
  constexpr Advice(const char (&sentence)[length]) {
    for (std::size_t i = 0; i < length; ++i) text[i] = sentence[i];
  }
  char text[length] = {};
};

}  // namespace lamina::detail

// Declares a function that cannot be called. Unlike a static_assert, type traits see that too.
#ifdef __clang__
#define LAMINA_DETAIL_REFUSE(sentence, ...) \
  template <int = 0>                        \
  __attribute__((unavailable("lamina: " sentence))) __VA_ARGS__
#else
#define LAMINA_DETAIL_REFUSE(sentence, ...)                 \
  template <::lamina::detail::Advice = "lamina: " sentence> \
  __VA_ARGS__ = delete
#endif
