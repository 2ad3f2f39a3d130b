// Support for plain loops that the compiler vectorises.
#pragma once

// Compiles a function for AVX-512, AVX2 and baseline x86-64, and picks one when the program starts.
#ifdef __clang__
#define DROVER_VECTORIZED
#else
#define DROVER_VECTORIZED \
  [[gnu::flatten, gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#endif
