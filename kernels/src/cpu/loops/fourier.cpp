// Stockham's self-sorting transform, on a line in each lane. See cpu/fourier/lines.h.
#include "cpu/fourier/lines.h"
#include "cpu/loops/install.h"
#include "cpu/math/vectors.h"

namespace lamina::detail::cpu::LAMINA_SET {
namespace {

template <class Part>
struct Complex {
  Part re, im;

  Complex operator+(const Complex& z) const { return {re + z.re, im + z.im}; }
  Complex operator-(const Complex& z) const { return {re - z.re, im - z.im}; }
  template <class Other>
  Complex operator*(const Complex<Other>& z) const {
    return {re * z.re - im * z.im, re * z.im + im * z.re};
  }
  Complex scaled(auto factor) const { return {re * factor, im * factor}; }
  Complex over_i() const { return {im, -re}; }
};

template <class T>
struct Transform {
  static constexpr int lanes = lanes_of<T>;
  using One = Complex<T>;
  using Many = Complex<Vector<T>>;

  // Adjacent lines are moved a whole vector at a time.
  static bool are_adjacent(const LinePlaces& places, int count) {
    for (int lane = 1; lane < count; ++lane)
      if (places.starts[lane] != places.starts[0] + lane) return false;
    return count == lanes;
  }

  // Strides that are too long for the processor to follow.
  static void fetch(const One* row) {
    for (std::size_t byte = 0; byte < sizeof(Many); byte += cache_line)
      __builtin_prefetch(reinterpret_cast<const char*>(row) + byte);
  }

  // Other lines are moved in runs, each of which finishes a few cache lines.
  static void for_each_element(const FourierLines& job, const auto& move) {
    constexpr std::int64_t run = 32;
    for (std::int64_t begin = 0; begin < job.length; begin += run) {
      const std::int64_t end = begin + run < job.length ? begin + run : job.length;
      for (int lane = 0; lane < job.count; ++lane)
        for (std::int64_t k = begin; k < end; ++k) move(lane, k);
    }
  }

  template <int... lane>
  static void read(const FourierLines& job, Many* x, std::integer_sequence<int, lane...>) {
    const auto* source = static_cast<const One*>(job.source);
    const std::int64_t stride = job.from.stride, length = job.length;
    if (are_adjacent(job.from, job.count)) {
      for (std::int64_t k = 0; k < length; ++k) {
        const One* row = source + job.from.starts[0] + k * stride;
        if (k + 16 < length) fetch(row + 16 * stride);
        const Vector<T> low = load(&row->re), high = load(&row->re + lanes);
        x[k] = {__builtin_shufflevector(low, high, 2 * lane...),
                __builtin_shufflevector(low, high, 2 * lane + 1 ...)};
      }
    } else {
      if (job.count < lanes) std::memset(static_cast<void*>(x), 0, length * sizeof(Many));
      for_each_element(job, [&](int line, std::int64_t k) {
        const One z = source[job.from.starts[line] + k * stride];
        T* parts = reinterpret_cast<T*>(x + k) + line;
        parts[0] = z.re;
        parts[lanes] = z.im;
      });
    }
  }

  template <int... lane>
  static void write(const FourierLines& job, const Many* x, std::integer_sequence<int, lane...>) {
    auto* target = static_cast<One*>(job.target);
    const std::int64_t stride = job.to.stride, length = job.length;
    if (are_adjacent(job.to, job.count)) {
      for (std::int64_t k = 0; k < length; ++k) {
        One* row = target + job.to.starts[0] + k * stride;
        if (k + 16 < length) fetch(row + 16 * stride);
        const Many z = x[k];
        store(&row->re, __builtin_shufflevector(z.re, z.im, lane / 2 + lane % 2 * lanes...));
        store(&row->re + lanes,
              __builtin_shufflevector(z.re, z.im, (lanes + lane) / 2 + lane % 2 * lanes...));
      }
    } else {
      for_each_element(job, [&](int line, std::int64_t k) {
        const T* parts = reinterpret_cast<const T*>(x + k) + line;
        target[job.to.starts[line] + k * stride] = {parts[0], parts[lanes]};
      });
    }
  }

  [[gnu::always_inline]] static void butterfly_of_4(Many& a, Many& b, Many& c, Many& d) {
    const Many even_sum = a + c, even_rest = a - c, odd_sum = b + d, odd_rest = (b - d).over_i();
    a = even_sum + odd_sum;
    b = even_rest + odd_rest;
    c = even_sum - odd_sum;
    d = even_rest - odd_rest;
  }

  // Terms j and radix - j meet conjugate roots, which halves the work of an odd radix.
  [[gnu::always_inline]] static void odd_butterfly(int radix, Many* in, Many* out, const One* roots,
                                                   std::int64_t root_step) {
    out[0] = in[0];
    for (int j = 1; 2 * j < radix; ++j) {
      const Many sum = in[j] + in[radix - j];
      in[radix - j] = (in[radix - j] - in[j]).over_i();
      in[j] = sum;
      out[0] = out[0] + sum;
    }
    for (int k = 1; 2 * k < radix; ++k) {
      Many even = in[0], odd{};
      for (int j = 1, turn = k; 2 * j < radix; ++j, turn += turn + k < radix ? k : k - radix) {
        even = even + in[j].scaled(roots[turn * root_step].re);
        odd = odd + in[radix - j].scaled(roots[turn * root_step].im);
      }
      out[k] = even + odd;
      out[radix - k] = even - odd;
    }
  }

  // Splits each of `done` interleaved transforms into `radix` shorter ones. A `fixed` radix of 0
  // stands for any odd one.
  template <int fixed>
  static void pass(int given, std::int64_t length, std::int64_t done, const One* roots,
                   const Many* x, Many* y) {
    constexpr int room = fixed != 0 ? fixed : largest_radix;
    const int radix = fixed != 0 ? fixed : given;
    const std::int64_t part = length / radix;
    for (std::int64_t first = 0; first < part; first += done) {
      for (std::int64_t i = 0; i < done; ++i) {
        Many in[room], out[room];
        in[0] = x[first + i];
        for (int j = 1; j < radix; ++j) in[j] = x[first + i + j * part];
        if constexpr (fixed == 2) {
          out[0] = in[0] + in[1];
          out[1] = in[0] - in[1];
        } else if constexpr (fixed == 4) {
          butterfly_of_4(in[0], in[1], in[2], in[3]);
          for (int k = 0; k < 4; ++k) out[k] = in[k];
        } else {
          odd_butterfly(radix, in, out, roots, part);
        }
        Many* terms = y + first * radix + i;
        terms[0] = out[0];
        for (int k = 1; k < radix; ++k)
          terms[k * done] = first == 0 ? out[k] : out[k] * roots[first * k];
      }
    }
  }

  static void swap_parts(Many* x, std::int64_t length) {
    for (std::int64_t k = 0; k < length; ++k) x[k] = {x[k].im, x[k].re};
  }

  static void run(const FourierLines& job) {
    const std::int64_t length = job.length;
    Many *x = static_cast<Many*>(job.workspace), *y = x + length;
    read(job, x, std::make_integer_sequence<int, lanes>());
    if (job.swaps_parts) swap_parts(x, length);
    const int* radix = job.radices;
    for (std::int64_t done = 1; done < length; done *= *radix++) {
      const auto step = *radix == 4   ? pass<4>
                        : *radix == 2 ? pass<2>
                        : *radix == 3 ? pass<3>
                        : *radix == 5 ? pass<5>
                                      : pass<0>;
      step(*radix, length, done, static_cast<const One*>(job.roots), x, y);
      Many* const spare = x;
      x = y;
      y = spare;
    }
    if (job.common_turns) {
      const auto* common = static_cast<const One*>(job.common_turns);
      const auto* own = static_cast<const T*>(job.lane_turns);
      for (std::int64_t k = 1; k < length; ++k)
        x[k] =
            x[k] * (Many{load(own + 2 * k * lanes), load(own + (2 * k + 1) * lanes)} * common[k]);
    }
    if (const auto scale = static_cast<T>(job.scale); scale != 1)
      for (std::int64_t k = 0; k < length; ++k) x[k] = x[k].scaled(scale);
    if (job.swaps_parts) swap_parts(x, length);
    write(job, x, std::make_integer_sequence<int, lanes>());
  }
};

}  // namespace

void install_fourier(LoopTable& table) {
  table[float32].fourier = {Transform<float>::run, lanes_of<float>};
  table[float64].fourier = {Transform<double>::run, lanes_of<double>};
}

}  // namespace lamina::detail::cpu::LAMINA_SET
