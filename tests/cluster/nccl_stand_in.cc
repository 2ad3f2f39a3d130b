#include "tests/cluster/nccl_stand_in.h"

#include "common/clock.h"

using drover::nccl_stand_in;

namespace {

ncclResult_t Begin(const char* call) {
  nccl_stand_in->calls.emplace_back(call);
  nccl_stand_in->broken_contracts += nccl_stand_in->polls_left != 0 ? 1 : 0;
  nccl_stand_in->polls_left = nccl_stand_in->polls_to_settle;
  return nccl_stand_in->polls_left == 0 ? ncclSuccess : ncclInProgress;
}

}  // namespace

ncclResult_t ncclGetVersion(int* version) {
  *version = 22903;
  return ncclSuccess;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId* /*id*/) { return ncclSuccess; }
const char* ncclGetErrorString(ncclResult_t /*code*/) { return "remote process exited"; }
const char* ncclGetLastError(ncclComm_t /*handle*/) { return "Connection closed by n7."; }

ncclResult_t ncclCommInitRankConfig(ncclComm_t* handle, int /*ranks*/, ncclUniqueId /*id*/,
                                    int /*rank*/, ncclConfig_t* config) {
  nccl_stand_in->config = *config;
  *handle = reinterpret_cast<ncclComm_t>(nccl_stand_in);
  return Begin("init");
}

ncclResult_t ncclAllReduce(const void* /*from*/, void* /*to*/, size_t /*count*/,
                           ncclDataType_t /*type*/, ncclRedOp_t /*operation*/,
                           ncclComm_t /*handle*/, cudaStream_t /*stream*/) {
  return Begin("allreduce");
}

ncclResult_t ncclCommFinalize(ncclComm_t /*handle*/) { return Begin("finalize"); }

ncclResult_t ncclCommDestroy(ncclComm_t /*handle*/) {
  const bool hangs = nccl_stand_in->destroy_hangs;
  const ncclResult_t result = Begin("destroy");
  ++nccl_stand_in->destroys;
  if (hangs) drover::SleepFor(3600);
  return result;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t /*handle*/, ncclResult_t* state) {
  if (nccl_stand_in->polls_left > 0) --nccl_stand_in->polls_left;
  *state = nccl_stand_in->polls_left != 0 ? ncclInProgress : nccl_stand_in->asynchronous_error;
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t /*handle*/) {
  const bool hangs = nccl_stand_in->abort_hangs;
  ++nccl_stand_in->aborts;
  if (hangs) drover::SleepFor(3600);
  return ncclSuccess;
}
