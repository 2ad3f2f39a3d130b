// Support for plain loops that the compiler vectorises.
#pragma once

// DROVER_VECTORIZED compiles a function for AVX-512, AVX2 and baseline x86-64, with its callees
// inlined. The best version for the processor is picked when the program starts. Under Clang the
// macro does nothing.
#ifdef __clang__
#define DROVER_VECTORIZED
#else
#define DROVER_VECTORIZED \
  [[gnu::flatten, gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#endif
