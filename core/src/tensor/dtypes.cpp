#include "tensor/dtypes.h"

#include <limits>
#include <ostream>

namespace lamina {

std::string to_string(DType dtype) {
  constexpr const char* names[detail::dtype_count] = {"bool",    "int32",     "int64",
                                                      "float16", "bfloat16",  "float32",
                                                      "float64", "complex64", "complex128"};
  return names[static_cast<std::size_t>(dtype)];
}

std::ostream& operator<<(std::ostream& stream, DType dtype) { return stream << to_string(dtype); }

detail::FloatLimits detail::limits_of(DType dtype) {
  switch (real_dtype(dtype)) {
    case float16: return {0x1.ffcp15, 11};
    case bfloat16: return {0x1.fep127, 8};
    case float32: return {std::numeric_limits<float>::max(), 24};
    default: return {std::numeric_limits<double>::max(), 53};
  }
}

}  // namespace lamina
