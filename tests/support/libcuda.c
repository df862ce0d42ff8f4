/* A stand-in for the driver's library, in host memory. FAULT names the one thing that it gets wrong.

   It has two cards, or those that the file DEVICES lists, as lines of `UUID STATE`. The state is ok, wrong (its kernels
   give wrong numbers), full or exclusive. As the MIG User Guide says under "CUDA Device Enumeration", a process sees
   one MIG instance at most, and then no other card. The errors are those of the Driver API's CUresult. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int faulty(const char *name) { return getenv("FAULT") && !strcmp(getenv("FAULT"), name); }
static int copy(void *to, void *from, size_t size) { memcpy(to, from, size); return 0; }

static struct { char uuid[80], state[16]; } seen[64];
static int cards = 2, current;
static int is(const char *state) { return !strcmp(seen[current].state, state); }

static void enumerate(FILE *list)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    for (cards = 0; fscanf(list, "%79s %15s", seen[cards].uuid, seen[cards].state) == 2;) {
        if (visible && strcmp(visible, seen[cards].uuid))
            continue;
        if (!strncmp(seen[cards].uuid, "MIG-", 4)) {
            seen[0] = seen[cards];
            cards = 1;
            return;
        }
        cards++;
    }
}

int cuInit(unsigned flags)
{
#ifdef DEVICES
    enumerate(fopen(DEVICES, "r"));
#endif
    return faulty("init") || !cards ? 100 : 0;
}

int cuGetErrorString(int status, const char **text)
{
    *text = status == 2 ? "out of memory" : status == 46 ? "CUDA-capable device(s) is/are busy or unavailable" : "no device";
    return 0;
}

int cuDevicePrimaryCtxRetain(void **context, int device)
{
    *context = (void *)1;
    current = device;
    return is("full") ? 2 : is("exclusive") ? 46 : 0;
}

int cuDeviceGetCount(int *count) { *count = cards; return 0; }
int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return 0; }
int cuDeviceGetName(char *name, int size, int device) { strcpy(name, device ? "Second" : "First"); return 0; }
int cuDeviceGetAttribute(int *value, int attribute, int device) { *value = attribute == 75 ? 8 : 6; return 0; }
int cuDeviceTotalMem_v2(size_t *bytes, int device) { *bytes = 24UL << 30; return 0; }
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
    for (unsigned thread = 0; thread < threads - (faulty("kernel") || is("wrong")); thread++)
        out[thread] = thread * thread + 1;
    return 0;
}
