// Tensors as text. Each expected string is what NumPy 2's str() gives.
#include <iomanip>
#include <sstream>

#include "support/checks.h"

namespace lamina::test {
namespace {

TEST_CASE("a 0-d tensor prints with the fewest digits that identify it") {
  CHECK(to_string(tensor(2.0)) == "2.0");
  CHECK(to_string(tensor(0.1)) == "0.1");
  CHECK(to_string(tensor(0.1, float32)) == "0.1");
  CHECK(to_string(tensor(1.0 / 3)) == "0.3333333333333333");
  CHECK(to_string(tensor(-1.5e-7)) == "-1.5e-07");
  CHECK(to_string(tensor(1e16)) == "1e+16");
  CHECK(to_string(tensor(nan)) == "nan");
  CHECK(to_string(tensor(7)) == "7");
  CHECK(to_string(tensor(true)) == "True");
  CHECK(to_string(tensor(Complex(1, -2))) == "(1-2j)");
  CHECK(to_string(tensor(Complex(0, 2))) == "2j");
}

TEST_CASE("elements share a width, and their points line up") {
  CHECK(to_string(tensor({1.0, 2.0, 3.0})) == "[1. 2. 3.]");
  CHECK(to_string(tensor({0.5, -12.25, 3.0})) == "[  0.5  -12.25   3.  ]");
  CHECK(to_string(tensor({1.0 / 3, 2.0 / 3})) == "[0.33333333 0.66666667]");
  CHECK(to_string(tensor({0.1, 0.25}, float32)) == "[0.1  0.25]");
  CHECK(to_string(tensor({0.1, 2.0}, float16)) == "[0.1 2. ]");
  CHECK(to_string(tensor({-0.0, 0.0})) == "[-0.  0.]");
  CHECK(to_string(tensor({nan, 1.5, -inf})) == "[ nan  1.5 -inf]");
  CHECK(to_string(tensor({nan, inf})) == "[nan inf]");
  CHECK(to_string(tensor({1, -20, 300})) == "[  1 -20 300]");
  CHECK(to_string(tensor({true, false})) == "[ True False]");
  CHECK(to_string(tensor({true, true})) == "[ True  True]");
  CHECK(to_string(tensor({Complex(1, 2), Complex(-0.5, -1.25)})) == "[ 1. +2.j   -0.5-1.25j]");
}

TEST_CASE("tiny, huge or widely spread elements print with exponents") {
  CHECK(to_string(tensor({1e-5, 1.0})) == "[1.e-05 1.e+00]");
  CHECK(to_string(tensor({1e8, 2e8})) == "[1.e+08 2.e+08]");
  CHECK(to_string(tensor({1.0, 1500.5})) == "[1.0000e+00 1.5005e+03]");
  CHECK(to_string(tensor({1e-100, 1.5})) == "[1.0e-100 1.5e+000]");
}

TEST_CASE("dimensions nest, and long rows wrap") {
  CHECK(to_string(zeros({0, 3})) == "[]");
  CHECK(to_string(transpose(counting({2, 3}, int64), 0, 1)) == "[[0 3]\n [1 4]\n [2 5]]");
  CHECK(to_string(counting({2, 2, 2})) == "[[[0. 1.]\n  [2. 3.]]\n\n [[4. 5.]\n  [6. 7.]]]");
  CHECK(to_string(arange(30)) ==
        "[ 0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15 16 17 18 19 20 21 22 23\n"
        " 24 25 26 27 28 29]");
  CHECK(to_string(arange(12) / 7) ==
        "[0.         0.14285714 0.28571429 0.42857143 0.57142857 0.71428571\n"
        " 0.85714286 1.         1.14285714 1.28571429 1.42857143 1.57142857]");
}

TEST_CASE("more than a thousand elements print by their edges") {
  CHECK(to_string(arange(1000)).find("...") == std::string::npos);
  CHECK(to_string(arange(1001)) == "[   0    1    2 ...  998  999 1000]");
  CHECK(to_string(counting({40, 50}, int64)) ==
        "[[   0    1    2 ...   47   48   49]\n"
        " [  50   51   52 ...   97   98   99]\n"
        " [ 100  101  102 ...  147  148  149]\n"
        " ...\n"
        " [1850 1851 1852 ... 1897 1898 1899]\n"
        " [1900 1901 1902 ... 1947 1948 1949]\n"
        " [1950 1951 1952 ... 1997 1998 1999]]");
}

TEST_CASE("a stream's format changes nothing, and is not changed") {
  std::ostringstream stream;
  stream << std::hex << std::setprecision(2) << tensor({17}) << tensor(0.125) << Shape{17} << 17;
  CHECK(stream.str() == "[17]0.125[17]11");
}

TEST_CASE("an undefined tensor can be printed") { CHECK(to_string(Tensor()) == "undefined"); }

}  // namespace
}  // namespace lamina::test
