// The device that a test program was asked to run on, with `--device cpu|cuda|emulated`.
#pragma once

#include <lamina/device.h>

#include <string_view>

namespace lamina::test {

// False if that device is not here. Throws if there is no such name.
bool choose_device(std::string_view name);
Device device();
bool is_emulated();

}  // namespace lamina::test
