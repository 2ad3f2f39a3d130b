#include "common/out_of_memory.h"

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>

#include "common/status.h"

namespace drover {
namespace {

const char* advice = "";
std::terminate_handler previous_handler = nullptr;

// The terminate handler. It must not allocate, because memory may have run out.
void OnTerminate() {
  try {
    if (const std::exception_ptr error = std::current_exception()) std::rethrow_exception(error);
  } catch (const std::bad_alloc&) {
    std::fprintf(stderr, "drover: error: out of memory. %s\n", advice);
    std::_Exit(kBadInputExitCode);
  } catch (...) {
    previous_handler();
  }
  previous_handler();
}

}  // namespace

void ExitWhenOutOfMemory(const char* remedy) {
  advice = remedy;
  previous_handler = std::set_terminate(&OnTerminate);
}

}  // namespace drover
