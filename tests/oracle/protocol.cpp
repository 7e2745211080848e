#include "oracle/protocol.h"

#include <lamina/factories.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "oracle/arguments.h"
#include "support/device.h"

namespace lamina::test::oracle {

DType dtype_named(const std::string& name) {
  for (const DType dtype :
       {boolean, int32, int64, float16, bfloat16, float32, float64, complex64, complex128})
    if (to_string(dtype) == name) return dtype;
  throw std::invalid_argument("there is no dtype " + name);
}

namespace {

using Json = nlohmann::json;
using Complex = std::complex<double>;

bool is_non_finite(const Json& json) { return json == "nan" || json == "inf" || json == "-inf"; }

double read_real(const Json& json) {
  return json.is_string() ? std::stod(json.get<std::string>()) : json.get<double>();
}
Complex read_complex(const Json& json) { return {read_real(json.at(0)), read_real(json.at(1))}; }

template <class Read>
Tensor read_elements(const Json& json, Read read) {
  std::vector<decltype(read(json))> elements;
  for (const Json& element : json.at("data")) elements.push_back(read(element));
  return tensor(elements, Shape(json.at("shape").get<Integers>())).to(device());
}

Tensor read_tensor(const Json& json) {
  const DType dtype = dtype_named(json.at("dtype"));
  if (dtype == boolean) return read_elements(json, [](const Json& e) { return e.get<bool>(); });
  if (is_integer(dtype))
    return read_elements(json, [](const Json& e) { return e.get<std::int64_t>(); }).to(dtype);
  if (is_complex(dtype)) return read_elements(json, read_complex).to(dtype);
  return read_elements(json, read_real).to(dtype);
}

// Appends a tensor, or a list of them.
Slots read_tensors(const Json& json, Tensors& tensors) {
  Slots slots{.positions = {}, .is_list = json.is_array()};
  for (const Json& each : slots.is_list ? json : Json::array({json})) {
    slots.positions.push_back(tensors.size());
    tensors.push_back(read_tensor(each));
  }
  return slots;
}

Argument read_argument(const Json& json, Tensors& tensors) {
  if (json.is_boolean()) return Tensor(json.get<bool>());
  if (json.is_number_integer()) return Tensor(json.get<std::int64_t>());
  if (json.is_number() || is_non_finite(json)) return Tensor(read_real(json));
  if (json.is_string()) return json.get<std::string>();
  if (json.empty()) return Integers();
  if (json.is_object() || json[0].is_object()) return read_tensors(json, tensors);
  if (json[0].is_array()) return json.get<IntegerLists>();
  if (json[0].is_number_integer()) return json.get<Integers>();
  return Tensor(read_complex(json));
}

Case read_case(const Json& json) {
  Case question;
  Operands& operands = question.operands;
  question.op = json.at("op");
  for (const auto& entry : json.at("args").items())
    if (!entry.value().is_null())
      question.arguments.emplace(entry.key(), read_argument(entry.value(), operands.arguments));

  question.wrt = json.value("wrt", std::vector<std::string>());
  for (const std::string& name : question.wrt)
    for (const std::size_t position : std::get<Slots>(question.arguments.at(name)).positions)
      question.differentiated.push_back(position);
  for (const Json& each : json.value("tangents", Json::array()))
    read_tensors(each, operands.tangents);
  for (const Json& each : json.value("cotangents", Json::array()))
    operands.cotangents.push_back(each.is_null() ? std::nullopt : std::optional(read_tensor(each)));

  for (const Json& wanted : json.value("want", Json::array())) {
    question.wants_jvp |= wanted == "jvp";
    question.wants_vjp |= wanted == "vjp";
    question.wants_hvp |= wanted == "hvp";
  }
  return question;
}

Json write_real(double value) {
  if (std::isnan(value)) return "nan";
  if (std::isinf(value)) return value > 0 ? "inf" : "-inf";
  return value;
}

Json write_tensor(const Tensor& x) {
  if (x.device() != device()) throw std::logic_error("the result is on another device");
  Json shape = Json::array(), data = Json::array();
  for (const Dim extent : x.shape()) shape.push_back(extent.value());
  if (x.dtype() == boolean) {
    for (const bool element : x.to_vector<bool>()) data.push_back(element);
  } else if (is_integer(x.dtype())) {
    for (const std::int64_t element : x.to_vector<std::int64_t>()) data.push_back(element);
  } else if (is_complex(x.dtype())) {
    for (const Complex element : x.to_vector<Complex>())
      data.push_back(Json::array({write_real(element.real()), write_real(element.imag())}));
  } else {
    for (const double element : x.to_vector()) data.push_back(write_real(element));
  }
  return {{"dtype", to_string(x.dtype())}, {"shape", shape}, {"data", data}};
}

// Groups the cotangents as the arguments that they belong to.
Json write_cotangents(const Case& question, const Tensors& cotangents) {
  Json arguments = Json::array();
  std::size_t next = 0;
  for (const std::string& name : question.wrt) {
    const auto& slots = std::get<Slots>(question.arguments.at(name));
    Json list = Json::array();
    while (list.size() < slots.positions.size())
      list.push_back(write_tensor(cotangents.at(next++)));
    arguments.push_back(slots.is_list ? list : list[0]);
  }
  return arguments;
}

Json write_answer(const Case& question, const Answer& answer) {
  Json json = {{"out", Json::array()}};
  for (const Tensor& output : answer.out) json["out"].push_back(write_tensor(output));
  if (question.wants_jvp) {
    Json& tangents = json["jvp"] = Json::array();
    std::size_t next = 0;
    for (const Tensor& output : answer.out)
      tangents.push_back(is_differentiable(output.dtype()) ? write_tensor(answer.jvp.at(next++))
                                                           : Json());
  }
  if (question.wants_vjp) json["vjp"] = write_cotangents(question, answer.vjp);
  if (question.wants_hvp) json["hvp"] = write_cotangents(question, answer.hvp);
  return json;
}

const char* category_of(const std::exception& error) {
  if (dynamic_cast<const ShapeError*>(&error)) return "shape";
  if (dynamic_cast<const DTypeError*>(&error)) return "dtype";
  if (dynamic_cast<const IndexError*>(&error)) return "index";
  if (dynamic_cast<const ValueError*>(&error)) return "value";
  return "unsupported";
}

}  // namespace

std::string reply_to(const std::string& line, Mode mode) {
  const Json json = Json::parse(line);
  Json reply;
  try {
    const Case question = read_case(json);
    reply = write_answer(question, mode(question));
  } catch (const std::exception& error) {
    reply = {{"error", category_of(error)}, {"message", error.what()}};
  }
  try {
    synchronize(device());  // so that a bad index is never blamed on the next case
  } catch (const IndexError& error) {
    reply = {{"error", "index"}, {"message", error.what()}};
  }
  reply["id"] = json.at("id");
  return reply.dump();
}

}  // namespace lamina::test::oracle
