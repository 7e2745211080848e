#include "gradbench/protocol.h"

#include <istream>
#include <nlohmann/json.hpp>
#include <ostream>
#include <sstream>
#include <stdexcept>

#include "gradbench/eval.h"

namespace gradbench {
namespace {

using Json = nlohmann::json;
using Extents = std::span<const std::int64_t>;

// Returns whether the value has that shape.
bool append_numbers(const Json& value, Extents shape, std::vector<double>& numbers) {
  if (shape.empty()) {
    if (value.is_number()) numbers.push_back(value.get<double>());
    return value.is_number();
  }
  if (!value.is_array() || std::cmp_not_equal(value.size(), shape.front())) return false;
  for (const Json& item : value)
    if (!append_numbers(item, shape.subspan(1), numbers)) return false;
  return true;
}

template <class Iterator>
Json nested_lists(Iterator& next, std::span<const lm::Dim> shape) {
  if (shape.empty()) return *next++;
  Json list = Json::array();
  for (std::int64_t i = 0; i < shape.front().value(); ++i)
    list.push_back(nested_lists(next, shape.subspan(1)));
  return list;
}

template <class T>
Json to_json(const Tensor& tensor) {
  const std::vector<T> numbers = tensor.to_vector<T>();
  const lm::Shape shape = tensor.shape();
  auto next = numbers.begin();
  return nested_lists(next, {shape.begin(), shape.end()});
}

Timer timer_for(const Json& input, Mode mode) {
  if (!input.is_object()) return {mode, 1, {}};
  return {mode, input.value("min_runs", std::int64_t{1}),
          std::chrono::duration<double>(input.value("min_seconds", 0.0))};
}

template <class T>
const T& find(const std::map<std::string, T>& choices, const Json& message, const char* field) {
  const auto name = message.at(field).get<std::string>();
  if (!choices.contains(name))
    throw std::invalid_argument(std::string("the ") + field + " " + name + " is not implemented");
  return choices.at(name);
}

Json evaluate(const Function& function, const Json& input, Mode mode) {
  Timer timer = timer_for(input, mode);
  Json output, timings = Json::array();
  for (const auto& [pointer, part] : function(Input(input, "input"), timer).parts)
    output[Json::json_pointer(pointer)] =
        part.dtype() == lm::float64 ? to_json<double>(part) : to_json<std::int64_t>(part);
  for (const Timing& timing : timer.timings())
    timings.push_back({{"name", timing.name}, {"nanoseconds", timing.duration.count()}});
  return {{"success", true}, {"output", std::move(output)}, {"timings", std::move(timings)}};
}

Json answer(const Json& message, Mode mode) {
  static const std::map<std::string, Eval> evals = all_evals();
  const std::string kind = message.value("kind", "");
  if (kind == "start") return {{"tool", "lamina"}};
  if (kind != "define" && kind != "evaluate") return Json::object();
  try {
    const Eval& eval = find(evals, message, "module");
    if (kind == "define") return {{"success", true}};
    return evaluate(find(eval, message, "function"), message.at("input"), mode);
  } catch (const std::exception& error) {
    return {{"success", false}, {"error", error.what()}};
  }
}

}  // namespace

Input Input::operator[](const std::string& field) const {
  if (!value_->contains(field)) throw std::invalid_argument(path_ + " has no field " + field);
  return {value_->at(field), path_ + "." + field};
}

bool Input::boolean() const {
  if (!value_->is_boolean()) throw std::invalid_argument(path_ + " must be true or false");
  return value_->get<bool>();
}

double Input::real() const {
  if (!value_->is_number()) throw std::invalid_argument(path_ + " must be a number");
  return value_->get<double>();
}

std::int64_t Input::integer(std::int64_t least) const {
  if (!value_->is_number_integer() || value_->get<std::int64_t>() < least)
    throw std::invalid_argument(path_ + " must be an integer, at least " + std::to_string(least));
  return value_->get<std::int64_t>();
}

Tensor Input::tensor() const {
  std::vector<std::int64_t> shape;
  for (const Json* first = value_; first->is_array(); first = &first->front()) {
    shape.push_back(std::ssize(*first));
    if (first->empty()) break;
  }
  std::vector<double> numbers;
  if (!append_numbers(*value_, shape, numbers))
    throw std::invalid_argument(path_ + " must hold numbers, in lists of equal length");
  return lm::tensor(numbers, lm::Shape(shape));
}

Tensor Input::tensor(const lm::Shape& shape) const {
  Tensor numbers = tensor();
  if (numbers.shape() == shape) return numbers;
  std::ostringstream message;
  message << path_ << " must have shape " << shape << ", not " << numbers.shape();
  throw std::invalid_argument(message.str());
}

Tensor Input::indices(std::int64_t least, std::int64_t end) const {
  const Tensor numbers = tensor();
  if (!all(numbers == floor(numbers) && numbers >= least && numbers < end).item<bool>())
    throw std::invalid_argument(path_ + " must hold integers from " + std::to_string(least) +
                                " to " + std::to_string(end - 1));
  return numbers.to(lm::int64);
}

void serve(std::istream& messages, std::ostream& replies, Mode mode) {
  for (std::string line; std::getline(messages, line);) {
    const Json message = Json::parse(line);
    if (!message.contains("id")) throw std::invalid_argument("a message has no id");
    Json reply = answer(message, mode);
    reply["id"] = message["id"];
    replies << reply << std::endl;
  }
}

}  // namespace gradbench
