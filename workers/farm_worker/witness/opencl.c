/* Hooks into Intel's OpenCL driver, through the table of functions that all its objects point to. */
#include "witness.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Places in the table, and constants of OpenCL. */
enum { GET_DEVICE_INFO = 3, BUILD_PROGRAM = 30, GET_PROGRAM_INFO = 32, GET_BUILD_INFO = 33 };
enum { MAP_BUFFER = 56, ND_RANGE_KERNEL = 59 };
enum { DEVICE_TYPE_GPU = 4, DRIVER_VERSION = 0x102D, PROGRAM_DEVICES = 0x1163, BUILD_LOG = 0x1183 };
enum { MOST_OBJECTS = 16 };

typedef int GetInfo(void *, unsigned, size_t, void *, size_t *);
typedef int GetBuildInfo(void *, void *, unsigned, size_t, void *, size_t *);

static void **table;
static int (*real_build)(void *, unsigned, void *, void *, void *, void *);
static int (*real_enqueue)(void *, void *, unsigned, void *, const size_t *, void *, unsigned, void *,
                           void *);
static void *(*real_map)(void *, void *, unsigned, uint64_t, size_t, size_t, unsigned, void *, void *,
                         void *);
static char *_Atomic complaint;
static _Atomic bool noted;
static _Atomic bool probing;

/* Since 2026.1, OpenVINO drops what the compiler says of a kernel that fails to build. */
static int build(void *program, unsigned count, void *list, void *options, void *notify, void *data) {
    int status = real_build(program, count, list, options, notify, data);
    if (!status || header->compiling <= 0) return status;
    void *devices[MOST_OBJECTS] = {0};
    size_t size = 0;
    GetBuildInfo *get_log = (GetBuildInfo *)table[GET_BUILD_INFO];
    ((GetInfo *)table[GET_PROGRAM_INFO])(program, PROGRAM_DEVICES, sizeof devices, devices, NULL);
    get_log(program, *devices, BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log && !get_log(program, *devices, BUILD_LOG, size, log, NULL) && RULE("compiler-log", log)) {
        note_text("compiler_log", log), noted = true;
        log = atomic_exchange(&complaint, log);
    }
    free(log);
    return status;
}

/* Only when the compilation has failed: in the log of a model that compiles, it would pass for the bug. */
void print_compiler_log(void) {
    char *log = atomic_exchange(&complaint, NULL);
    if (log) fprintf(stderr, "%s\n", log);
    free(log);
}

void forget_compiler_log(bool compiled) {
    free(atomic_exchange(&complaint, NULL));
    if (compiled && atomic_exchange(&noted, false)) note_text("compiler_log", "");
}

/* oneDNN runs one tiny kernel and reads a flag back, to learn whether its JIT works. A virtual GPU runs
 * no kernels. Left at 0, the flag would make oneDNN choose other kernels than on hardware. */
static int enqueue(void *queue, void *kernel, unsigned dimensions, void *offset, const size_t *global,
                   void *local, unsigned count, void *events, void *event) {
    if (dimensions == 3 && global && global[0] == 4 && global[1] == 2 && global[2] == 1) probing = true;
    return real_enqueue(queue, kernel, dimensions, offset, global, local, count, events, event);
}

static void *map(void *queue, void *buffer, unsigned blocking, uint64_t flags, size_t offset, size_t size,
                 unsigned count, void *events, void *event, void *status) {
    uint32_t *flag = real_map(queue, buffer, blocking, flags, offset, size, count, events, event, status);
    if (probing && flag && size == sizeof *flag) *flag = 1, probing = false;
    return flag;
}

static bool hook_driver(void *device) {
    char version[NAME_BYTES] = "";
    Dl_info driver;
    table = *(void ***)device;
    if (!dladdr(table[BUILD_PROGRAM], &driver) || !RULE("opencl", basename(driver.dli_fname))) return false;
    ((GetInfo *)table[GET_DEVICE_INFO])(device, DRIVER_VERSION, sizeof version - 1, version, NULL);
    note_text("driver_version", version);
    note_text("driver_library", driver.dli_fname);
    real_build = table[BUILD_PROGRAM], table[BUILD_PROGRAM] = build;
    if (RULE("answer-probe", "")) {
        real_enqueue = table[ND_RANGE_KERNEL], table[ND_RANGE_KERNEL] = enqueue;
        real_map = table[MAP_BUFFER], table[MAP_BUFFER] = map;
    }
    return true;
}

void hook_opencl(void) {
    void *loader = RULE("opencl", NULL) ? dlopen("libOpenCL.so.1", RTLD_LAZY) : NULL;
    if (!loader) return;
    int (*get_platforms)(unsigned, void **, void *) = dlsym(loader, "clGetPlatformIDs");
    int (*get_devices)(void *, uint64_t, unsigned, void **, void *) = dlsym(loader, "clGetDeviceIDs");
    void *platforms[MOST_OBJECTS + 1] = {0}, *device;
    get_platforms(MOST_OBJECTS, platforms, NULL);
    for (void **platform = platforms; *platform; platform++)
        if (!get_devices(*platform, DEVICE_TYPE_GPU, 1, &device, NULL) && hook_driver(device)) return;
}
