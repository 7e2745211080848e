// libFuzzer's entry points: lamina-fuzz-parser --PARSER CORPUS_FOLDER_OR_INPUT_FILE [-OPTION...]
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "parsers/parsers.h"

namespace lamina::test {
namespace {

const Parser* chosen_parser = nullptr;

void write_seeds(const std::filesystem::path& corpus) {
  int count = 0;
  for (const std::string& seed : chosen_parser->seeds())
    std::ofstream(corpus / ("seed-" + std::to_string(count++)), std::ios::binary) << seed;
}

}  // namespace

void expect(bool holds, const char* promise) {
  if (holds) return;
  std::cerr << "it is not so that " << promise << '\n';
  std::abort();
}

// libFuzzer ignores an option that has two dashes.
extern "C" int LLVMFuzzerInitialize(const int* count, char*** words) {
  for (const Parser* parser : {&npy_parser, &safetensors_parser, &einsum_parser})
    if (*count > 2 && (*words)[1] == "--" + std::string(parser->name)) chosen_parser = parser;
  if (!chosen_parser) {
    std::cerr << "usage: lamina-fuzz-parser --npy|--safetensors|--einsum PATH [-OPTION...]\n";
    std::exit(2);
  }
  if (std::filesystem::is_directory((*words)[2])) write_seeds((*words)[2]);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen_parser->read({reinterpret_cast<const char*>(data), size});
  return 0;
}

}  // namespace lamina::test
