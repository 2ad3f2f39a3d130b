#pragma once

namespace drover {

// From now on, a std::bad_alloc that nothing catches, in any thread, ends the process with exit
// code 2 and a message instead of an abort. `remedy` must be a literal.
void ExitWhenOutOfMemory(const char* remedy);

}  // namespace drover
