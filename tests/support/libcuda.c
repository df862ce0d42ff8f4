/* A stand-in for the driver's library, in host memory. FAULT names the one thing that it gets wrong. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static int faulty(const char *name) { return getenv("FAULT") && !strcmp(getenv("FAULT"), name); }
static int copy(void *to, void *from, size_t size) { memcpy(to, from, size); return 0; }

int cuInit(unsigned flags) { return faulty("init") ? 100 : 0; }
int cuGetErrorString(int status, const char **text) { *text = "no device"; return 0; }
int cuDeviceGetCount(int *count) { *count = 2; return 0; }
int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return 0; }
int cuDeviceGetName(char *name, int size, int device) { strcpy(name, device ? "Second" : "First"); return 0; }
int cuDeviceGetAttribute(int *value, int attribute, int device) { *value = attribute == 75 ? 8 : 6; return 0; }
int cuDeviceTotalMem_v2(size_t *bytes, int device) { *bytes = 24UL << 30; return 0; }
int cuDevicePrimaryCtxRetain(void **context, int device) { *context = (void *)1; return 0; }
int cuDevicePrimaryCtxRelease(int device) { return 0; }
int cuCtxSetCurrent(void *context) { return 0; }
int cuCtxSynchronize(void) { return 0; }
int cuMemAlloc_v2(void **memory, size_t size) { *memory = calloc(1, size); return 0; }
int cuMemAllocHost_v2(void **memory, size_t size) { return cuMemAlloc_v2(memory, size); }
int cuMemcpyHtoD_v2(void *to, void *from, size_t size) { return copy(to, from, size); }
int cuMemcpyDtoH_v2(void *to, void *from, size_t size) { return copy(to, from, size); }
int cuMemcpyDtoD_v2(void *to, void *from, size_t size) { return copy(to, from, size - faulty("copy")); }
int cuModuleLoadData(void **module, const char *ptx) { return strstr(ptx, ".entry squares") ? 0 : 218; }
int cuModuleGetFunction(void **function, void *module, const char *name) { return 0; }

int cuLaunchKernel(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned threads, unsigned y,
                   unsigned z, unsigned shared, void *stream, void **parameters, void **extra)
{
    uint32_t *out = *(uint32_t **)parameters[0];
    for (unsigned thread = 0; thread < threads - faulty("kernel"); thread++)
        out[thread] = thread * thread + 1;
    return 0;
}
