// Error messages. Each opens with the name of the operator that the user called.
#pragma once

#include <lamina/tensor.h>

#include <string>
#include <string_view>

namespace lamina::detail {

// The outermost operator that is running on this thread, or null.
extern constinit thread_local const char* current_operator;

// Names the errors raised while it lives, unless an enclosing operator already does. It must not
// enclose a call of the user's code.
class OperatorScope {
 public:
  explicit OperatorScope(const char* name) : outer_(current_operator) {
    if (!outer_) current_operator = name;
  }
  OperatorScope(const OperatorScope&) = delete;
  OperatorScope& operator=(const OperatorScope&) = delete;
  ~OperatorScope() { current_operator = outer_; }

 private:
  const char* outer_;
};

// One piece of a message. Formatting is out of line, so that a check costs its caller little code.
struct Text {
  Text(const char* words);
  Text(std::string_view words);
  Text(const std::string& words);
  Text(std::integral auto number) : Text(Dim(number)) {}
  Text(char letter);
  Text(double number);
  Text(Dim extent);
  Text(const Shape& shape);
  Text(DType dtype);
  Text(Device device);
  ~Text();

  std::string text;
};

std::string join(std::initializer_list<Text> pieces);
std::string with_caller(const char* caller, std::initializer_list<Text> pieces);

template <class... Pieces>
std::string concat(const Pieces&... pieces) {
  return join({Text(pieces)...});
}

// Throws E on behalf of `caller`.
template <class E, class... Pieces>
[[noreturn, gnu::cold, gnu::noinline]] void fail_in(const char* caller, Pieces... pieces) {
  throw E(with_caller(caller, {Text(pieces)...}));
}

// Throws E on behalf of the current operator.
template <class E, class... Pieces>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Pieces... pieces) {
  throw E(with_caller(current_operator, {Text(pieces)...}));
}

}  // namespace lamina::detail
