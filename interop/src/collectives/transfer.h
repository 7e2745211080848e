// An exchange of plain tensors.
#pragma once

#include "collectives/exchange.h"

namespace lamina::detail {

// Throws if the other ranks are making another exchange, which MPI would not notice.
Tensor send_and_receive(const Route& route, const Tensor& payload, const Shape& shape);

}  // namespace lamina::detail
