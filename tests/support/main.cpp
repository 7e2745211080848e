#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>
#include <lamina/cpu.h>
#include <lamina/errors.h>

#include <iostream>

int main(int argc, char** argv) {
  try {
    std::cout << "instruction set: " << lamina::instruction_set() << '\n';
  } catch (const lamina::DeviceError& error) {
    std::cout << "skipped: " << error.what() << '\n';
    return LAMINA_TEST_SKIPPED;
  }
  return doctest::Context(argc, argv).run();
}
