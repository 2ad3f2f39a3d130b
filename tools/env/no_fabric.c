// The functions of libfabric that Open MPI calls, answering that there is no fabric.
// site_network.sh links Open MPI to them. They ignore their arguments, and so declare none.
#include <errno.h>
#include <stddef.h>

void* fi_dupinfo(void) { return NULL; }
int fi_fabric(void) { return -ENOSYS; }
void fi_freeinfo(void) {}
int fi_getinfo(void) { return -ENODATA; }
int fi_open(void) { return -ENOSYS; }
const char* fi_strerror(void) { return "Drover's Open MPI has no libfabric"; }
const char* fi_tostr(void) { return ""; }
unsigned fi_version(void) { return 0; }
