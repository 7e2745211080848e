// A case's arguments by name, as the types that operators take.
#pragma once

#include "oracle/case.h"

namespace lamina::test::oracle {

DType dtype_named(const std::string& name);

class Arguments {
 public:
  Arguments(const Case& question, const Tensors& tensors) : case_(question), tensors_(tensors) {}

  bool has(const char* name) const { return case_.arguments.contains(name); }
  bool is_list(const char* name) const { return std::holds_alternative<Integers>(at(name)); }
  bool is_text(const char* name) const {
    return has(name) && std::holds_alternative<std::string>(at(name));
  }

  // A tensor or a scalar.
  Tensor operator[](const char* name) const {
    if (const auto* slots = std::get_if<Slots>(&at(name))) return tensors_[slots->positions.at(0)];
    return std::get<Tensor>(at(name));
  }
  std::optional<Tensor> optional(const char* name) const {
    return has(name) ? std::optional((*this)[name]) : std::nullopt;
  }
  Tensor tensor(const char* name, const Tensor& fallback) const {
    return optional(name).value_or(fallback);
  }
  Tensors tensors(const char* name) const {
    // An empty list does not say what it is a list of.
    return is_list(name) ? Tensors() : pick(tensors_, std::get<Slots>(at(name)).positions);
  }

  template <class T>
  std::optional<T> number(const char* name) const {
    return has(name) ? std::optional((*this)[name].item<T>()) : std::nullopt;
  }
  int integer(const char* name) const { return (*this)[name].item<int>(); }
  int integer(const char* name, int fallback) const { return number<int>(name).value_or(fallback); }
  double real(const char* name, double fallback) const {
    return number<double>(name).value_or(fallback);
  }
  bool flag(const char* name, bool fallback = false) const {
    return number<bool>(name).value_or(fallback);
  }
  std::optional<Dim> extent(const char* name) const { return number<std::int64_t>(name); }

  Shape shape(const char* name) const { return std::get<Integers>(at(name)); }
  Dims dims(const char* name) const {
    return has(name) ? Dims(std::get<Integers>(at(name))) : Dims(none);
  }
  const IntegerLists& lists(const char* name) const { return std::get<IntegerLists>(at(name)); }

  std::optional<std::string_view> optional_text(const char* name) const {
    if (!has(name)) return {};
    return std::get<std::string>(at(name));
  }
  std::string_view text(const char* name, std::string_view fallback = {}) const {
    return optional_text(name).value_or(fallback);
  }
  std::optional<DType> dtype() const {
    if (!has("dtype")) return {};
    return dtype_named(std::get<std::string>(at("dtype")));
  }

 private:
  const Argument& at(const char* name) const { return case_.arguments.at(name); }

  const Case& case_;
  const Tensors& tensors_;
};

}  // namespace lamina::test::oracle
