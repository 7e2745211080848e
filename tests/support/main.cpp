#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>
#include <lamina/cpu.h>
#include <lamina/cuda.h>
#include <lamina/errors.h>

#include <iostream>

#include "support/device.h"

// Takes doctest's options, and `--device cpu|cuda|emulated`.
int main(int argc, char** argv) try {
  for (int i = 1; i + 1 < argc; ++i) {
    if (std::string_view(argv[i]) != "--device" || lamina::test::choose_device(argv[i + 1]))
      continue;
    std::cout << "skipped: there is no " << argv[i + 1] << " device\n";
    return LAMINA_TEST_SKIPPED;
  }
  std::cout << "instruction set: " << lamina::instruction_set() << '\n';
  std::cout << "device: " << lamina::test::device()
            << (lamina::test::is_emulated() ? " (emulated on the CPU)\n" : "\n");
  doctest::Context context(argc, argv);
  // doctest counts the cases of these suites as skipped.
  if (!lamina::test::device().is_cpu()) {
    context.addFilter("test-suite-exclude", lamina::test::is_emulated() ? "real GPU" : "emulator");
    if (lamina::cuda_device_count() < 2) context.addFilter("test-suite-exclude", "two GPUs");
  }
  return context.run();
} catch (const lamina::DeviceError& error) {
  std::cout << "skipped: " << error.what() << '\n';
  return LAMINA_TEST_SKIPPED;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
