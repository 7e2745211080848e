// Prints Enzyme's gradient of the code that CODE_NAME names, and then the best CPU time for it.
// run.py compiles this. It calls Enzyme as a C++ program does, so JAX has no part in the time.
#include <malloc.h>
#include <programs.h>

#include <cstdio>
#include <ctime>
#include <string_view>

#include "scalar/codes.h"

extern int enzyme_const, enzyme_dup;
template <class Result, class... Arguments>
Result __enzyme_autodiff(Arguments...);

template <class Code>
void evaluate(const Code* code, const std::vector<double>* x, double* value) {
  *value = (*code)(*x);
}

template <class Code>
void print_if_named() {
  if constexpr (std::string_view(Code::name) == CODE_NAME) {
    const Code code;
    std::vector<double> x = code.input(), gradient;
    double best = INFINITY;
    for (int run = 0; run < 6; ++run) {
      const std::clock_t start = std::clock();
      gradient.assign(x.size(), 0.0);
      double value = 0, seed = 1;
      __enzyme_autodiff<void>(evaluate<Code>, enzyme_const, &code, enzyme_dup, &x, &gradient,
                              enzyme_dup, &value, &seed);
      best = std::min(best, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
    }
    for (const double entry : gradient) std::printf("%.17g\n", entry);
    std::printf("%g\n", best);
  }
}

template <class... Code>
void print_named(const std::tuple<Code...>* /*codes*/) {
  (print_if_named<Code>(), ...);
}

// cpp_call wants a result and an argument.
void run(enzyme::tensor<double>& result, const enzyme::tensor<double>& /*argument*/) {
  // Its peers keep their buffers between calls, so it should not pay for fresh pages either.
  mallopt(M_TRIM_THRESHOLD, -1);
  mallopt(M_MMAP_MAX, 0);
  print_named(static_cast<Programs*>(nullptr));
  print_named(static_cast<codes::All*>(nullptr));
  result = 0.0;
}
