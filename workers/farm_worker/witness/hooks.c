/* Defines OpenVINO's functions, finds the real ones, and passes each call to its handler. */
#include "witness.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
#define HOOK(handler, model, device, context, properties, symbol) INDEX##symbol,
#include "hooks.def"
#undef HOOK
};

static const Hook hooks[] = {
#define HOOK(handler, model, device, context, properties, symbol) \
    {#symbol, handler, model, device, context, properties},
#include "hooks.def"
#undef HOOK
};

/* Records are never freed, so this needs no lock, which a fork could leave locked. */
Record *record_of(const void *key, const Hook *hook) {
    static Record *_Atomic buckets[4093];
    Record *_Atomic *bucket = &buckets[(uintptr_t)key % COUNT(buckets)];
    for (;;) {
        Record *first = *bucket;
        for (Record *record = first; record; record = record->next)
            if (record->key == key && record->hook == hook) return record;
        Record *record = malloc(sizeof *record);
        if (!record) abort();
        *record = (Record){.key = key, .hook = hook, .next = first};
        if (atomic_compare_exchange_strong(bucket, &first, record)) return record;
        free(record);
    }
}

static int copy_if_openvino(struct dl_phdr_info *library, size_t, void *path) {
    const char *name = basename(library->dlpi_name);
    /* auditwheel adds a hash to the name of a library that it bundles. */
    if (strncmp(name, "libopenvino.so", 14) && strncmp(name, "libopenvino-", 12)) return 0;
    return snprintf(path, PATH_MAX, "%s", library->dlpi_name);
}

bool find_openvino(char *path) { return dl_iterate_phdr(copy_if_openvino, path); }

static void *symbol_in(const char *path, const char *symbol) {
    void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (!library) return NULL;
    void *found = dlsym(library, symbol);
    dlclose(library);
    Dl_info place, own;
    return found && dladdr(found, &place) && dladdr(hooks, &own) && place.dli_fbase != own.dli_fbase ? found
                                                                                                     : NULL;
}

/* What the caller would get without the witness. Python loads libraries where RTLD_NEXT does not look. */
static void *real_symbol(const void *caller, const char *symbol) {
    char path[PATH_MAX];
    Dl_info place;
    void *found = dlsym(RTLD_NEXT, symbol);
    if (!found && dladdr(caller, &place)) found = symbol_in(place.dli_fname, symbol);
    if (!found && find_openvino(path)) found = symbol_in(path, symbol);
    return found;
}

static Runtime *runtime_for(const void *caller) {
    Dl_info place;
    void *get_version = real_symbol(caller, "get_openvino_version");
    if (!get_version || !dladdr(get_version, &place)) return NULL;
    Record *record = record_of(get_version, hooks);
    if (record->function) return record->runtime;

    Runtime *runtime = calloc(1, sizeof *runtime);
    if (!runtime) abort();
    /* Never closed, as the addresses below must stay valid. */
    void *library = runtime->library = dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    runtime->new_strings = !dlsym(library, "_ZN2ov4CoreC1ERKSs");
    /* In 2023.0 an object keeps its plugin loaded through a vector, and later through a shared_ptr. */
    runtime->handle_bytes = dlsym(library, "_ZN2ov3AnyC1ERKS0_RKSt10shared_ptrIvE") ? 32 : 40;
    const char *missing = NULL;
#define HELPER(name, old_symbol, new_symbol)                                                           \
    if (!(runtime->name = (Function *)dlsym(library, runtime->new_strings ? new_symbol : old_symbol))) \
        missing = #name;
#include "helpers.def"
#undef HELPER
    if (missing && attach()) {
        note("{\"fault\": \"farm's witness cannot find `%s` in this OpenVINO. Upgrade farm.\"}", missing);
        end_process(false);
    }
    record->runtime = runtime;
    record->function = (Function *)get_version;
    return runtime;
}

Function *overload_with_device(const Hook *hook, Runtime *runtime) {
    return (Function *)dlsym(runtime->library, hook[-1].symbol);
}

static void *dispatch(const Hook *hook, const void *caller, Arguments *arguments) {
    Record *site = record_of(caller, hook);
    if (!site->function) {
        site->runtime = runtime_for(caller);
        site->function = (Function *)real_symbol(caller, hook->symbol);
        dlerror();
    }
    if (!site->function) {
        /* The words and the status of the dynamic linker, which would have refused the program. */
        fprintf(stderr, "symbol lookup error: undefined symbol: %s\n", hook->symbol);
        _Exit(127);
    }
    /* OpenVINO's overloads call each other, and only the outermost call counts. */
    if (inside_a_call() || !site->runtime || !attach()) return invoke(site->function, arguments);
    return hook->handle(hook, site->runtime, site->function, arguments);
}

#define HOOK(handler, model, device, context, properties, symbol)                                         \
    EXPORT void *symbol(void *a, void *b, void *c, void *d, void *e, void *f) {                           \
        return dispatch(&hooks[INDEX##symbol], __builtin_return_address(0), ARGUMENTS(a, b, c, d, e, f)); \
    }
#include "hooks.def"
