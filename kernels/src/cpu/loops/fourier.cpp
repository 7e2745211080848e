// Stockham's self-sorting transform, on a line in each lane. See cpu/fourier/lines.h.
#include "cpu/fourier/lines.h"
#include "cpu/loops/install.h"
#include "cpu/math/transposition.h"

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
  Complex conjugate() const { return {re, -im}; }
};

// Terms k and h - k, which may be one. See Note [real signals].
template <class Z>
[[gnu::always_inline]] inline void untangle_pair(Z& low, Z& high, const auto& turn, bool inverse,
                                                 auto half_weight) {
  const Z a = low.scaled(half_weight), b = high.conjugate().scaled(half_weight);
  const Z sum = a + b, rest = (a - b) * (inverse ? turn.conjugate() : turn);
  low = sum + rest;
  high = (sum - rest).conjugate();
}

// Terms 0 and h of a spectrum are real, and share term 0 of the tangled one.
template <class Z>
void untangle_ends(const Z& first, Z& new_first, Z& new_last) {
  const Z z = first;
  new_first = {z.re + z.im, decltype(z.im){}};
  new_last = {z.re - z.im, decltype(z.im){}};
}
template <class Z>
Z tangled_ends(const Z& first, const Z& last) {
  return {first.re + last.re, first.re - last.re};
}

template <class T>
struct Transform {
  static constexpr int lanes = lanes_of<T>;
  using One = Complex<T>;
  using Many = Complex<Vector<T>>;

  static constexpr auto each_lane = std::make_integer_sequence<int, lanes>();

  // Adjacent complex numbers, as a lane each.
  template <bool backward = false, int... lane>
  static Many load_terms(const T* parts, std::integer_sequence<int, lane...>) {
    const Vector<T> low = load(parts), high = load(parts + lanes);
    return {__builtin_shufflevector(low, high, 2 * (backward ? lanes - 1 - lane : lane)...),
            __builtin_shufflevector(low, high, 2 * (backward ? lanes - 1 - lane : lane) + 1 ...)};
  }

  template <bool backward = false, int... lane>
  static void store_terms(T* parts, const Many z, std::integer_sequence<int, lane...>) {
    constexpr auto place = [](int part) {
      return (backward ? lanes - 1 - part / 2 : part / 2) + part % 2 * lanes;
    };
    store(parts, __builtin_shufflevector(z.re, z.im, place(lane)...));
    store(parts + lanes, __builtin_shufflevector(z.re, z.im, place(lanes + lane)...));
  }

  // Lines that start at adjacent real or complex numbers are moved a whole vector at a time.
  static bool start_apart_by(std::int64_t distance, const LinePlaces& places, int count) {
    for (int lane = 1; lane < count; ++lane)
      if (places.starts[lane] != places.starts[0] + lane * distance) return false;
    return count == lanes;
  }

  static void fetch_terms(const T* parts, std::int64_t second_vector) {
    __builtin_prefetch(parts);
    __builtin_prefetch(parts + second_vector);
  }

  // Calls move(k, row). It fetches ahead, as the strides are too long for the processor to follow.
  static void for_each_row(auto* row, std::int64_t stride, std::int64_t second_vector,
                           std::int64_t terms, const auto& move) {
    constexpr std::int64_t ahead = 16;
    for (std::int64_t k = 0; k < terms; ++k) {
      if (k + ahead < terms) fetch_terms(row + (k + ahead) * stride, second_vector);
      move(k, row + k * stride);
    }
  }

  // Evenly spaced lines of adjacent terms are the transpose of their lanes. Calls move(part, the
  // distance between the lines) for each whole square, and returns how many terms those held.
  static std::int64_t for_each_square(const LinePlaces& places, int count, std::int64_t terms,
                                      const auto& move) {
    const std::int64_t distance = places.starts[1] - places.starts[0];
    if (places.spacing.stride != 2 || places.spacing.gap != 1 ||
        !start_apart_by(distance, places, count))
      return 0;
    std::int64_t part = 0;
    for (; part + lanes <= 2 * terms; part += lanes) move(part, distance);
    return part / 2;
  }

  // Other lines are moved in runs, each of which finishes a few cache lines. A spectrum's one more
  // term joins the last run.
  static void for_each_element(int count, std::int64_t first, std::int64_t terms,
                               const auto& move) {
    constexpr std::int64_t run = 32;
    for (std::int64_t begin = first, end = 0; begin < terms; begin = end) {
      end = begin + run + 1 < terms ? begin + run : terms;
      for (int lane = 0; lane < count; ++lane)
        for (std::int64_t k = begin; k < end; ++k) move(lane, k);
    }
  }

  static void read(const FourierLines& job, Many* x, std::int64_t terms) {
    const auto* source = static_cast<const T*>(job.source);
    const std::int64_t stride = job.from.spacing.stride, gap = job.from.spacing.gap;
    if (gap == 1 && start_apart_by(2, job.from, job.count)) {
      for_each_row(source + job.from.starts[0], stride, lanes, terms,
                   [&](std::int64_t k, const T* row) { x[k] = load_terms(row, each_lane); });
    } else if (start_apart_by(1, job.from, job.count)) {
      for_each_row(source + job.from.starts[0], stride, gap, terms,
                   [&](std::int64_t k, const T* row) {
                     x[k] = {load(row), load(row + gap)};
                   });
    } else {
      if (job.count < lanes) std::memset(static_cast<void*>(x), 0, terms * sizeof(Many));
      const std::int64_t done = for_each_square(
          job.from, job.count, terms, [&](std::int64_t part, std::int64_t distance) {
            transpose_square<lanes>(reinterpret_cast<T*>(x) + part * lanes, lanes,
                                    source + job.from.starts[0] + part, distance);
          });
      for_each_element(job.count, done, terms, [&](int line, std::int64_t k) {
        const T* term = source + job.from.starts[line] + k * stride;
        const One z{term[0], term[gap]};
        T* parts = reinterpret_cast<T*>(x + k) + line;
        parts[0] = z.re;
        parts[lanes] = z.im;
      });
    }
  }

  static void write(const FourierLines& job, const Many* x, std::int64_t terms) {
    auto* target = static_cast<T*>(job.target);
    const std::int64_t stride = job.to.spacing.stride, gap = job.to.spacing.gap;
    // A gap that is known to be 1 makes one store of the two.
    const auto write_elements = [&](std::int64_t first, auto known_gap) {
      for_each_element(job.count, first, terms, [&](int line, std::int64_t k) {
        const T* parts = reinterpret_cast<const T*>(x + k) + line;
        const One z{parts[0], parts[lanes]};
        T* term = target + job.to.starts[line] + k * stride;
        term[0] = z.re;
        term[known_gap] = z.im;
      });
    };
    if (gap == 1 && start_apart_by(2, job.to, job.count)) {
      for_each_row(target + job.to.starts[0], stride, lanes, terms,
                   [&](std::int64_t k, T* row) { store_terms(row, x[k], each_lane); });
    } else if (start_apart_by(1, job.to, job.count)) {
      for_each_row(target + job.to.starts[0], stride, gap, terms, [&](std::int64_t k, T* row) {
        store(row, x[k].re);
        store(row + gap, x[k].im);
      });
    } else if (gap == 1) {
      const std::int64_t done =
          for_each_square(job.to, job.count, terms, [&](std::int64_t part, std::int64_t distance) {
            transpose_square<lanes>(target + job.to.starts[0] + part, distance,
                                    reinterpret_cast<const T*>(x) + part * lanes, lanes);
          });
      write_elements(done, std::integral_constant<int, 1>());
    } else {
      write_elements(0, gap);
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

  // Swapping the real and imaginary parts before and after a transform makes it the inverse.
  static void swap_parts(Many* x, std::int64_t length) {
    for (std::int64_t k = 0; k < length; ++k) x[k] = {x[k].im, x[k].re};
  }

  static void untangle_lanes(const FourierLines& job, Many* x) {
    const std::int64_t h = job.length;
    const auto* turns = static_cast<const One*>(job.untangling.turns);
    const auto half_weight = static_cast<T>(job.untangling.inner_weight / 2);
    const bool inverse = job.inverse;
    if (inverse) x[0] = tangled_ends(x[0], x[h]);
    else untangle_ends(x[0], x[0], x[h]);
    for (std::int64_t k = 1; 2 * k <= h; ++k)
      untangle_pair(x[k], x[h - k], turns[k], inverse, half_weight);
  }

  static void untangle_line(const TangledLine& line, std::int64_t first, std::int64_t last) {
    const std::int64_t h = line.length, from = line.source_stride, to = line.target_stride;
    const auto* source = static_cast<const T*>(line.source);
    auto* target = static_cast<T*>(line.target);
    const auto* turns = static_cast<const One*>(line.untangling.turns);
    const auto half_weight = static_cast<T>(line.untangling.inner_weight / 2);
    const bool inverse = line.inverse;
    const auto old_term = [&](std::int64_t k) {
      return One{source[k * from], source[k * from + 1]};
    };
    const auto new_term = [&](std::int64_t k) -> One& {
      return *reinterpret_cast<One*>(target + k * to);
    };
    if (first == 0) {
      if (inverse) new_term(0) = tangled_ends(old_term(0), old_term(h));
      else untangle_ends(old_term(0), new_term(0), new_term(h));
    }
    std::int64_t k = first + 1;
    for (; from == 2 && to == 2 && k + lanes - 1 <= last; k += lanes) {
      const std::int64_t mirror = h - (k + lanes - 1);
      // The processor's own fetching stops at each page's end.
      if (const std::int64_t ahead = 2048 / sizeof(One); k + ahead < last) {
        for (const std::int64_t term : {k + ahead, mirror - ahead}) {
          fetch_terms(source + 2 * term, lanes);
          if (source != target) fetch_terms(target + 2 * term, lanes);
        }
        fetch_terms(&turns[k + ahead].re, lanes);
      }
      Many low = load_terms(source + 2 * k, each_lane),
           high = load_terms<true>(source + 2 * mirror, each_lane);
      untangle_pair(low, high, load_terms(&turns[k].re, each_lane), inverse, half_weight);
      store_terms(target + 2 * k, low, each_lane);
      store_terms<true>(target + 2 * mirror, high, each_lane);
    }
    for (; k <= last; ++k) {
      One low = old_term(k), high = old_term(h - k);
      untangle_pair(low, high, turns[k], inverse, half_weight);
      new_term(k) = low;
      new_term(h - k) = high;
    }
  }

  // For the first half of the spectrum of an odd signal.
  static void weigh_terms(const FourierLines& job, Many* x) {
    const auto weight = static_cast<T>(job.untangling.inner_weight);
    x[0].im = Vector<T>{};
    if (weight != 1)
      for (std::int64_t k = 1; 2 * k < job.length; ++k) x[k] = x[k].scaled(weight);
  }

  static void read_signals(const FourierLines& job, Many* x) {
    const std::int64_t length = job.length, half = length / 2 + 1;
    const bool is_tangled = job.untangling.turns && job.inverse,
               is_halved = job.untangling.is_odd && job.inverse;
    read(job, x, is_tangled ? length + 1 : is_halved ? half : length);
    if (is_tangled) {
      untangle_lanes(job, x);
    } else if (is_halved) {
      weigh_terms(job, x);
      for (std::int64_t k = half; k < length; ++k) x[k] = Many{};
    } else if (job.untangling.is_odd) {
      for (std::int64_t k = 0; k < length; ++k) x[k].im = Vector<T>{};
    }
  }

  static void write_results(const FourierLines& job, Many* x) {
    std::int64_t terms = job.length;
    if (job.untangling.turns && !job.inverse) {
      untangle_lanes(job, x);
      ++terms;
    } else if (job.untangling.is_odd && !job.inverse) {
      weigh_terms(job, x);
      terms = terms / 2 + 1;
    } else if (job.untangling.is_odd) {
      // Both parts go to one place.
      for (std::int64_t k = 0; k < terms; ++k) x[k].im = x[k].re;
    }
    write(job, x, terms);
  }

  static void run(const FourierLines& job) {
    const std::int64_t length = job.length;
    // A spectrum's last term may lie in the other half, which is idle then. A gap between the
    // halves would slow the passes, whose loads would seem to depend on the stores just before
    // them.
    Many *x = static_cast<Many*>(job.workspace), *y = x + length;
    read_signals(job, x);
    if (job.inverse) swap_parts(x, length);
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
    if (job.inverse) swap_parts(x, length);
    write_results(job, x);
  }
};

}  // namespace

void install_fourier(LoopTable& table) {
  table[float32].fourier = {Transform<float>::run, Transform<float>::untangle_line,
                            lanes_of<float>};
  table[float64].fourier = {Transform<double>::run, Transform<double>::untangle_line,
                            lanes_of<double>};
}

}  // namespace lamina::detail::cpu::LAMINA_SET
