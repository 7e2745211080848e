/// @file
/// Which release this is, and what it needs of the compiler.
#pragma once

#if __cplusplus < 202002L
#error "lamina: this needs C++20. Compile with -std=c++20 or later."
#elif !defined(__cpp_exceptions)
#error "lamina: errors are exceptions. Compile this file without -fno-exceptions."
#elif !defined(__cpp_rtti)
#error "lamina: trees need typeid. Compile this file without -fno-rtti."
#endif

/// The first part of the release's number, which grows when a program may need an upgrade step.
#define LAMINA_VERSION_MAJOR 2
/// The second part, which grows when something is added.
#define LAMINA_VERSION_MINOR 0
/// The third part, which grows when something is only corrected.
#define LAMINA_VERSION_PATCH 0
/// The three parts as text.
#define LAMINA_VERSION_STRING "2.0.0"
/// Whether this is that release or a later one. It works in `#if`.
#define LAMINA_VERSION_AT_LEAST(major, minor, patch)                                      \
  (LAMINA_VERSION_MAJOR * 1000000 + LAMINA_VERSION_MINOR * 1000 + LAMINA_VERSION_PATCH >= \
   (major)*1000000 + (minor)*1000 + (patch))
