// The lines of JSON that the oracle's checker sends and expects.
#pragma once

#include "oracle/modes.h"

namespace lamina::test::oracle {

// The reply to one line: the case's answer, or the error that it met.
std::string reply_to(const std::string& line, Mode mode);

}  // namespace lamina::test::oracle
