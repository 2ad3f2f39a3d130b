// Turns an uncaught allocation failure into an ordinary error exit.
#pragma once

namespace drover {

// Installs a terminate handler, so that an uncaught std::bad_alloc in any thread prints a message
// that ends in `remedy` and exits with code 2, instead of aborting. `remedy` must be a string
// literal.
void ExitWhenOutOfMemory(const char* remedy);

}  // namespace drover
