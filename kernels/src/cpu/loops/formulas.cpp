// The loops of the elementwise table, and this instruction set's entry point.
#include "math/formulas.h"

#include "cpu/loops/install.h"

namespace lamina::detail::cpu::LAMINA_SET {
namespace {

// The spare lanes repeat an element, so that they meet no slow case that the others do not.
template <class T>
Vector<T> load_padded(const T* source, std::int64_t count) {
  Vector<T> vector = splat(source[0]);
  for (int lane = 1; lane < lanes_of<T>; ++lane)
    if (lane < count) vector[lane] = source[lane];
  return vector;
}

// The last few elements take the vector form too: the scalar one rounds differently, and a value's
// bits would then depend on its position and on the number of threads.
template <Primitive primitive, class T>
void vector_loop(void* result, const void* x, const void* y, const void* /*z*/,
                 std::int64_t count) {
  using F = Formula<primitive>;
  T* out = static_cast<T*>(result);
  const T* first = static_cast<const T*>(x);
  const T* second = F::arity > 1 ? static_cast<const T*>(y) : first;
  std::int64_t i = 0;
  for (; i + lanes_of<T> <= count; i += lanes_of<T>)
    store(out + i, F::apply(load(first + i), load(second + i), Vector<T>{}));

  const std::int64_t rest = count - i;
  if (rest == 0) return;
  const Vector<T> last =
      F::apply(load_padded(first + i, rest), load_padded(second + i, rest), Vector<T>{});
  for (int lane = 0; lane < lanes_of<T>; ++lane)
    if (lane < rest) out[i + lane] = last[lane];
}

}  // namespace

void install_formulas(LoopTable& table) {
  for_each_formula([&]<Primitive primitive>() {
    NativeDTypes::for_each([&]<DType dtype>() {
      using F = TypedFormula<primitive, dtype>;
      if constexpr (F::exists && !F::involves_complex) {
        ElementwiseLoop& loop = table[dtype].formulas[static_cast<std::size_t>(primitive)];
        if constexpr (F::promotion == Promotion::to_float)
          loop = vector_loop<primitive, Stored<dtype>>;
        else loop = F::loop;
      }
    });
  });
}

void install_loops(LoopTable& table) {
  install_formulas(table);
  install_copies(table);
  install_reductions(table);
  install_small_products(table);
  install_vector_products(table);
  install_blocked_products(table);
  install_factorizations(table);
}

}  // namespace lamina::detail::cpu::LAMINA_SET
