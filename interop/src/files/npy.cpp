// An .npy file is a signature, a version, the length of a header, the header (a Python dict of
// descr, fortran_order and shape), and the elements.
#include <lamina/files.h>

#include "files/elements.h"
#include "files/scanner.h"
#include "tensor/views.h"

namespace lamina {

using namespace detail;

namespace {

constexpr std::string_view npy_signature = "\x93NUMPY";
constexpr std::int64_t most_npy_header_bytes = 1 << 20;

struct NpyHeader {
  const StoredType* type = nullptr;
  bool is_big_endian = false, is_fortran = false;
  Shape shape;
};

void read_descr(const InputFile& file, Scanner& scanner, NpyHeader& header) {
  if (scanner.accept("[") || scanner.accept("("))
    file.refuse("holds a structured array. Save each field as an array of its own.");
  const std::string descr = scanner.string();
  const std::string name = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
  header.is_big_endian = descr.starts_with('>');
  header.type = stored_type(&StoredType::numpy, name);
  if (header.type) return;
  if (name.starts_with('O'))
    file.refuse(
        "holds pickled Python objects, which only Python can run. Save an array of numbers.");
  const auto is_one_of = [&](const char* kinds) { return name.find_first_of(kinds) == 0; };
  file.refuse("holds ",
              is_one_of("SU")   ? "strings"
              : is_one_of("Mm") ? "dates or times"
              : is_one_of("V")  ? "raw bytes"
              : is_one_of("fc") ? "extended-precision numbers"
                                : "elements",
              " of dtype ", json_string(descr),
              ", which Lamina lacks. Convert them with astype before saving.");
}

NpyHeader parse_npy_header(const InputFile& file, std::string text) {
  Scanner scanner(file, std::move(text), Scanner::Syntax::python);
  NpyHeader header;
  int keys = 0;
  scanner.entries([&](const std::string& key) {
    ++keys;
    if (key == "descr") read_descr(file, scanner, header);
    else if (key == "shape") header.shape = scanner.integers();
    else if (key != "fortran_order") scanner.refuse("it has the unknown key ", json_string(key));
    else if (scanner.accept("True")) header.is_fortran = true;
    else scanner.expect("False");
  });
  scanner.expect_end();
  if (keys != 3) scanner.refuse("it lacks one of descr, fortran_order and shape");
  return header;
}

}  // namespace

Tensor load_npy(const std::filesystem::path& path) {
  const OperatorScope scope("load_npy");
  const InputFile file(path);
  const std::string start = file.text(0, 12);
  if (!npy_signature.starts_with(start.substr(0, npy_signature.size())))
    file.refuse_foreign("an .npy file");
  if (start.size() < 12) file.refuse("is truncated: it ends inside its header.");
  const int major = static_cast<unsigned char>(start[6]),
            minor = static_cast<unsigned char>(start[7]);
  if (major < 1 || major > 3 || minor != 0)
    file.refuse("has format version ", major, '.', minor, ", but only 1.0, 2.0 and 3.0 are known.");
  const int first = major == 1 ? 10 : 12;
  const auto length = static_cast<std::int64_t>(from_little_endian(start.substr(8, first - 8)));
  if (length > most_npy_header_bytes)
    file.refuse("has an oversized header of ", length, " bytes. The limit is ",
                most_npy_header_bytes, ".");
  if (first + length > file.size()) file.refuse("is truncated: it ends inside its header.");

  const NpyHeader header = parse_npy_header(file, file.text(first, length));
  file.expect_data(first + length, stored_bytes(file, *header.type, header.shape));
  Axes order = axis_range(0, rank_of(header.shape));
  if (header.is_fortran) std::ranges::reverse(order);
  const Tensor stored = read_elements(file, first + length, *header.type,
                                      extents_at(header.shape, order), header.is_big_endian);
  return header.is_fortran ? copy_of(permuted(view_of(stored), order)) : stored;
}

void save_npy(const std::filesystem::path& path, const Tensor& tensor) {
  const OperatorScope scope("save_npy");
  const Tensor values = savable(tensor, "the tensor");
  const StoredType& type = stored_type(values.dtype());
  if (type.numpy.empty())
    fail<DTypeError>("NumPy has no ", type.dtype,
                     ". Convert it with .to(float32), or use save_safetensors.");
  const std::string list = to_string(values.shape());
  std::string header =
      concat("{'descr': '", type.size == 1 ? '|' : '<', type.numpy,
             "', 'fortran_order': False, 'shape': (", list.substr(1, list.size() - 2),
             values.dim() == 1 ? "," : "", "), }");
  // The elements start at a multiple of 64 bytes. Every header fits version 1.0.
  header.append(63 - (10 + header.size()) % 64, ' ') += '\n';
  OutputFile file(path);
  file.write(concat(npy_signature, '\1', '\0', to_little_endian(header.size(), 2), header));
  write_elements(file, values);
  file.commit();
}

}  // namespace lamina
