// What a file holds of a tree, in the form that build_tree takes.
#pragma once

#include <lamina/tree.h>

#include <limits>

namespace lamina::detail {

// A static value, as static_text wrote it. Each reader throws if the text is not of its kind.
struct StoredText {
  std::int64_t as_signed(std::int64_t least, std::int64_t most) const;
  std::uint64_t as_unsigned(std::uint64_t most) const;
  bool as_bool() const;
  double as_double() const;
  DType as_dtype() const;
  Shape as_shape() const;

  // The value in the text, or `kept` if files do not hold its type.
  template <class T>
  T as(const T& kept) const {
    using Limits = std::numeric_limits<T>;
    if constexpr (is_static<T>) return as(kept.value);
    else if constexpr (std::same_as<T, std::string>) return text;
    else if constexpr (std::same_as<T, bool>) return as_bool();
    else if constexpr (std::same_as<T, DType>) return as_dtype();
    else if constexpr (std::same_as<T, Shape>) return as_shape();
    else if constexpr (std::is_enum_v<T>)
      return static_cast<T>(as_enumerator<std::underlying_type_t<T>>());
    else if constexpr (std::signed_integral<T>)
      return static_cast<T>(as_signed(Limits::min(), Limits::max()));
    else if constexpr (std::integral<T>) return static_cast<T>(as_unsigned(Limits::max()));
    else if constexpr (std::same_as<T, float> || std::same_as<T, double>)
      return static_cast<T>(as_double());
    else return kept;
  }
  // An enum is written as a signed number, whatever its own type.
  template <class Integer>
  Integer as_enumerator() const {
    using Written = std::conditional_t<sizeof(Integer) == 8 || std::same_as<Integer, bool>,
                                       std::int64_t, Integer>;
    return static_cast<Integer>(as(Written()));
  }

  std::string text;
  std::string subject;  // the file and the path, for errors
};

struct StoredTree {
  Tensor operator()() { return leaves[next++]; }
  template <class T>
  T replace(const SpecNode& node, const T& value) const {
    const auto found = values.find(&node);
    return found == values.end() ? value : found->second.as(value);
  }

  std::vector<Tensor> leaves;
  std::map<const SpecNode*, StoredText> values;
  std::size_t next = 0;
};

}  // namespace lamina::detail
