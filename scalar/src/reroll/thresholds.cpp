#include "reroll/thresholds.h"

namespace lamina::detail::scalars {

constinit thread_local Thresholds thresholds;

}  // namespace lamina::detail::scalars
