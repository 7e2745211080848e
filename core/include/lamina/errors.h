/// @file
/// The exceptions that Lamina throws. Each message opens with the operator that the user called.
#pragma once

#include <stdexcept>

namespace lamina {

/// The base of every failure that Lamina reports.
struct Error : std::runtime_error {
  using runtime_error::runtime_error;
};
/// Shapes do not fit each other or the operator.
struct ShapeError : Error {
  using Error::Error;
};
/// An element type does not fit the operator.
struct DTypeError : Error {
  using Error::Error;
};
/// An index or a dimension is out of range.
struct IndexError : Error {
  using Error::Error;
};
/// An argument has a value that makes no sense.
struct ValueError : Error {
  using Error::Error;
};
/// A device is missing or out of memory, or operands are on different devices.
struct DeviceError : Error {
  using Error::Error;
};
/// A transform is misused.
struct TransformError : Error {
  using Error::Error;
};

}  // namespace lamina
