// The tensor library that a benchmark is compiled against. Operators have the same names in both,
// so a workload is written once, in terms of `lib::` and the few functions that each adapter adds.
#pragma once

#ifdef BENCH_WITH_LIBTORCH
#include "library/with_libtorch.h"
#else
#include "library/with_lamina.h"
#endif
