// What ThreadSanitizer needs because Abseil and gRPC are prebuilt without it.
#include "absl/synchronization/mutex.h"

#ifdef ABSL_HAVE_THREAD_SANITIZER

// In the prebuilt library it is inline and empty.
void absl::Mutex::Dtor() {}

// It cannot see the libraries' own locks, so it must not judge their memory either.
extern "C" const char* __tsan_default_options() { return "ignore_noninstrumented_modules=1"; }

// Nor can it see gRPC hand a call from one of its threads to another. None of these is on the stack
// of our handlers, which stay checked.
extern "C" const char* __tsan_default_suppressions() {
  return "race_top:^grpc::\n"
         "race:grpc::internal::CallOp\n"
         "race:grpc::internal::CallbackWithStatusTag\n";
}

#endif
