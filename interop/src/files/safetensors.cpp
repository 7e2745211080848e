#include "files/safetensors.h"

#include <lamina/files.h>

#include "files/scanner.h"

namespace lamina {
namespace detail {
namespace {

constexpr std::string_view metadata_key = "__metadata__";
constexpr std::uint64_t most_json_bytes = 100'000'000;  // as in the safetensors package

std::string read_json_header(const InputFile& file) {
  const std::string start = file.text(0, 9);
  const std::uint64_t length = from_little_endian(start.substr(0, 8));
  if (start.size() < 9 && length <= most_json_bytes)
    file.refuse("is truncated: it ends inside its header.");
  const bool is_json =
      start.size() == 9 &&
      (start[8] == '{' || (length <= most_json_bytes && start.find_first_of(" \t\r\n", 8) == 8));
  if (!is_json) file.refuse_foreign("a safetensors file");
  if (length > most_json_bytes)
    file.refuse("has an oversized header of ", length, " bytes. The limit is ", most_json_bytes,
                ".");
  if (static_cast<std::int64_t>(length) > file.size() - 8)
    file.refuse("is truncated: it ends inside its header.");
  return file.text(8, static_cast<std::int64_t>(length));
}

SafetensorsFile::Entry parse_entry(const InputFile& file, Scanner& scanner,
                                   const std::string& name) {
  SafetensorsFile::Entry entry;
  bool has_shape = false;
  Shape offsets;
  scanner.entries([&](const std::string& key) {
    if (key == "dtype") {
      const std::string dtype = scanner.string();
      entry.type = stored_type(&StoredType::safetensors, dtype);
      if (!entry.type)
        file.refuse("holds ", json_string(name), " as dtype ", json_string(dtype),
                    ", which Lamina lacks. Convert it before saving.");
    } else if (key == "shape") {
      entry.shape = scanner.integers();
      has_shape = true;
    } else if (key == "data_offsets") {
      offsets = scanner.integers();
    } else {
      scanner.skip_value();
    }
  });
  if (!entry.type || !has_shape || offsets.size() != 2)
    scanner.refuse(json_string(name), " needs a dtype, a shape and two data_offsets");
  entry.begin = offsets[0].value();
  entry.end = offsets[1].value();
  if (const std::int64_t bytes = stored_bytes(file, *entry.type, entry.shape);
      bytes != entry.end - entry.begin)
    scanner.refuse(json_string(name), " of shape ", entry.shape, " takes ", bytes,
                   " bytes, but its data_offsets are ", offsets);
  return entry;
}

std::string checked_json(const std::string& text, const char* what, const std::string& name) {
  if (!is_utf8(text))
    fail<ValueError>(what, json_string(name),
                     " is not UTF-8, which the format needs. Keep raw bytes in a tensor.");
  return json_string(text);
}

}  // namespace

SafetensorsFile::SafetensorsFile(const std::filesystem::path& path) : file(path) {
  std::string header = read_json_header(file);
  data_start = 8 + std::ssize(header);
  Scanner scanner(file, std::move(header), Scanner::Syntax::json);
  scanner.entries([&](const std::string& name) {
    if (name != metadata_key) entries.emplace(name, parse_entry(file, scanner, name));
    else if (!scanner.accept("null"))
      scanner.entries([&](const std::string& key) { metadata.emplace(key, scanner.string()); });
  });
  scanner.expect_end();

  // Tensors that overlapped could ask for any amount of memory.
  std::multimap<std::pair<std::int64_t, std::int64_t>, const std::string*> in_order;
  for (const auto& [name, entry] : entries)
    in_order.emplace(std::pair{entry.begin, entry.end}, &name);
  std::int64_t covered = 0;
  for (const auto& [range, name] : in_order) {
    if (range.first != covered)
      scanner.refuse("the data of ", json_string(*name),
                     range.first < covered ? " overlaps another tensor's" : " has a gap before it");
    covered = range.second;
  }
  file.expect_data(data_start, covered);
}

void write_safetensors(const std::filesystem::path& path,
                       const std::map<std::string, Tensor>& tensors, const Metadata& metadata) {
  std::string header = concat('{', json_string(metadata_key), ":{");
  for (const auto& [key, value] : metadata)
    header += concat(header.back() == '{' ? "" : ",", checked_json(key, "the name ", key), ':',
                     checked_json(value, "the string at ", key));
  header += '}';

  // With the widest elements first, each tensor is aligned for readers that map the file.
  std::vector<Tensor> in_order;
  std::int64_t end = 0;
  for (std::int64_t width = size_of(complex128); width > 0; width /= 2)
    for (const auto& [name, tensor] : tensors) {
      if (tensor.defined() ? size_of(tensor.dtype()) != width : width > 1) continue;
      const std::string subject = "the tensor " + json_string(name);
      const Tensor& values = in_order.emplace_back(savable(tensor, subject));
      const StoredType& type = stored_type(values.dtype());
      if (name == metadata_key)
        fail<ValueError>(subject, " has a name that the format reserves. Rename it.");
      if (type.safetensors.empty())
        fail<DTypeError>(subject, " is ", type.dtype,
                         ", which the format lacks. Save its real() and imag(), convert it with "
                         ".to(complex64), or use save_npy.");
      const std::int64_t begin = std::exchange(end, end + values.numel() * width);
      header +=
          concat(',', checked_json(name, "the name ", name), R"(:{"dtype":")", type.safetensors,
                 R"(","shape":)", values.shape(), R"(,"data_offsets":)", Shape{begin, end}, '}');
    }
  header += '}';
  header.append(-header.size() % 8, ' ');
  if (header.size() > most_json_bytes)
    fail<ValueError>("the names and strings take ", header.size(), " bytes. The limit is ",
                     most_json_bytes, ".");

  OutputFile file(path);
  file.write(to_little_endian(header.size(), 8) + header);
  for (const Tensor& values : in_order) write_elements(file, values);
  file.commit();
}

}  // namespace detail

std::map<std::string, Tensor> load_safetensors(const std::filesystem::path& path) {
  const detail::OperatorScope scope("load_safetensors");
  const detail::SafetensorsFile stored(path);
  std::map<std::string, Tensor> tensors;
  for (const auto& [name, entry] : stored.entries) tensors.emplace(name, stored.read(entry));
  return tensors;
}

}  // namespace lamina
