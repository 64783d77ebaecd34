/* Records the calls on ov::Core, and sends them to the cell's device. */
#include "witness.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

_Atomic int compilations_begun;

typedef struct {
    Runtime *runtime;
    void *core;
} Core;

/* A call's device and properties, as they must be for the cell. */
typedef struct {
    bool on_device;
    char name[NAME_BYTES];
    String device;
    Map properties;
} Aim;

static bool ask_for(Runtime *runtime, Function *get_property, void *owner, void *first, void *second,
                    char *answer) {
    Object any;
    if (!attempt(runtime, get_property, ARGUMENTS(&any, owner, first, second), NULL)) return false;
    any_text(runtime, &any, answer);
    CALL(runtime->free_any, &any);
    return true;
}

static bool ask_core(void *asked, const char *device, const char *property, char *answer) {
    Runtime *runtime = ((Core *)asked)->runtime;
    String first, second;
    return ask_for(runtime, runtime->core_property, ((Core *)asked)->core,
                   make_string(runtime, &first, device), make_string(runtime, &second, property), answer);
}

static int note_if_driver(struct dl_phdr_info *library, size_t, void *) {
    if (RULE("driver", basename(library->dlpi_name))) note_text("driver_library", library->dlpi_name);
    return 0;
}

/* Ends the repro if this build does not list the device. */
static const char *cell_device(Core *core) {
    static char device[NAME_BYTES];
    static pthread_mutex_t finding = PTHREAD_MUTEX_INITIALIZER;
    char answer[NAME_BYTES];
    pthread_mutex_lock(&finding);
    if (!*device) {
        hook_opencl();
        header->compiling++;
        if (!farm_find_device(ask_core, core, device)) end_on("end-unlisted", "");
        EACH_RULE (rule, "describe", "")
            if (ask_core(core, device, rule->first, answer)) note_text(rule->second, answer);
        header->compiling--;
        if (RULE("driver", NULL)) dl_iterate_phdr(note_if_driver, NULL);
    }
    pthread_mutex_unlock(&finding);
    return device;
}

static bool has_text_port(Runtime *runtime, Function *get_ports, void *model) {
    Vector ports;
    bool found = false;
    if (!model || !attempt(runtime, get_ports, ARGUMENTS(&ports, model), NULL)) return false;
    for (char *port = ports.begin; port < ports.end; port += PORT_BYTES) {
        found |= !strcmp(type_name(runtime, *(uint32_t *)CALL(runtime->port_type, port)), "string");
        /* A port starts with a shared_ptr to its node. The model has another, so the count stays above 0. */
        _Atomic int *counts = ((_Atomic int **)port)[1];
        counts[2]--;
    }
    CALL(runtime->free_memory, ports.begin);
    return found;
}

static bool stays_for_its_text(const Hook *hook, Runtime *runtime, Arguments *arguments, const char *name) {
    if (!hook->model || !RULE("leave-text", name)) return false;
    void *model = *(void **)arguments->at[hook->model];
    return has_text_port(runtime, runtime->model_inputs, model) ||
           has_text_port(runtime, runtime->model_outputs, model);
}

static void read_device_name(const Hook *hook, Runtime *runtime, const Arguments *arguments, char *name) {
    Object string;
    snprintf(name, NAME_BYTES, "%s", hook->device ? text_of(arguments->at[hook->device]) : "");
    if (hook->context && *(void **)arguments->at[hook->context] &&
        TRY(runtime, context_device, &string, arguments->at[hook->context])) {
        snprintf(name, NAME_BYTES, "%s", text_of(&string));
        CALL(runtime->free_string, &string);
    }
}

/* Changes the arguments if the call is for the cell's device, and gives the function that takes them. */
static Function *take_aim(Aim *aim, const Hook *hook, Runtime *runtime, Function *real,
                          Arguments *arguments) {
    char name[NAME_BYTES];
    farm_device_named(aim->name);
    aim->on_device =
        farm_redirect(aim->name, "", name) && !stays_for_its_text(hook, runtime, arguments, aim->name);
    if (!aim->on_device) return real;
    /* `set_property` alone returns nothing, so `this` is its first argument. */
    Core core = {runtime, arguments->at[hook->device == 1 ? 0 : 1]};
    farm_redirect(aim->name, cell_device(&core), name);
    void *device = make_string(runtime, &aim->device, name);
    if (hook->device) arguments->at[hook->device] = device;
    if (!hook->properties) return real;
    edit_map(runtime, arguments->at[hook->properties], aim->name, hook->handle != on_question,
             &aim->properties);
    arguments->at[hook->properties] = &aim->properties;
    if (hook->device || hook->context) return real;
    arguments->at[hook->properties] = device;
    arguments->at[hook->properties + 1] = &aim->properties;
    return overload_with_device(hook, runtime);
}

static void loaded(void) {
    header->loaded++;
    header->succeeded_at = now();
}

static void note_compiled(Runtime *runtime, void *compiled) {
    static _Atomic uint64_t last[8];
    _Atomic uint64_t *previous = last;
    char answer[NAME_BYTES];
    String key;
    EACH_RULE (rule, "report", "") {
        _Atomic uint64_t *slot = previous++;
        if (!ask_for(runtime, runtime->compiled_property, compiled, make_string(runtime, &key, rule->first),
                     NULL, answer))
            continue;
        /* A loop of compilations must not fill the journal with repeats. */
        uint64_t hash = 1;
        for (char *byte = answer; *byte; byte++) hash = hash * 131 + *byte;
        if (slot < last + COUNT(last) && atomic_exchange(slot, hash) == hash && header->compiles > 1)
            continue;
        char *value = quoted(answer);
        note("{\"compiled\": {\"%s\": %s}}", rule->first, value);
        free(value);
    }
}

static void call_unwound(Frame *frame) { free_map(frame->runtime, &((Aim *)frame->subject)->properties); }

static void compilation_failed(Frame *frame, const char *message) {
    if (((Aim *)frame->subject)->on_device) print_compiler_log(), end_on("end-failed", message);
}

/* Before the call, so that it outlives a crash. */
static void note_call(Runtime *runtime) {
    typedef struct {
        const char *build, *description;
    } Version;
    header->called++;
    if (atomic_exchange(&runtime->noted_by, getpid()) == getpid()) return;
    Version (*get_version)(void) = dlsym(runtime->library, "get_openvino_version");
    char resolved[PATH_MAX];
    Dl_info place;
    dladdr(get_version, &place);
    char *path = quoted(realpath(place.dli_fname, resolved) ? resolved : place.dli_fname);
    char *build = quoted(get_version().build);
    note("{\"libraries\": [{\"path\": %s, \"build\": %s}]}", path, build);
    free(path), free(build);
}

void *on_read(const Hook *, Runtime *runtime, Function *real, Arguments *arguments) {
    note_call(runtime);
    void *model =
        observe(&(Frame){.runtime = runtime, .stage = "read", .active = &header->reading}, real, arguments);
    loaded();
    return model;
}

/* Gives what the call returns, and says in `aim` where it went. */
static void *call_aimed(Aim *aim, Frame *frame, const Hook *hook, Function *real, Arguments *arguments) {
    real = take_aim(aim, hook, frame->runtime, real, arguments);
    if (aim->on_device && hook->handle == on_compile) header->touched++, forget_compiler_log(false);
    frame->subject = aim, frame->unwound = call_unwound;
    void *result = observe(frame, real, arguments);
    call_unwound(frame);
    return result;
}

static void *load(Aim *aim, const Hook *hook, Runtime *runtime, Function *real, Arguments *arguments) {
    read_device_name(hook, runtime, arguments, aim->name);
    before_compiling(aim->name);
    note_call(runtime);
    Frame frame = {
        .runtime = runtime, .stage = "compile", .active = &header->compiling, .failed = compilation_failed};
    void *result = call_aimed(aim, &frame, hook, real, arguments);
    loaded();
    return result;
}

void *on_query(const Hook *hook, Runtime *runtime, Function *real, Arguments *arguments) {
    return load(&(Aim){0}, hook, runtime, real, arguments);
}

void *on_compile(const Hook *hook, Runtime *runtime, Function *real, Arguments *arguments) {
    Aim aim = {0};
    compilations_begun++;
    void *compiled = load(&aim, hook, runtime, real, arguments);
    RECORD_OF(compiled)->on_device = aim.on_device;
    if (aim.on_device) {
        header->compiles++;
        forget_compiler_log(true);
        note_compiled(runtime, compiled);
    }
    return compiled;
}

/* Properties, versions and contexts. An empty name means the Core itself. */
void *on_question(const Hook *hook, Runtime *runtime, Function *real, Arguments *arguments) {
    Aim aim = {0};
    _Atomic int64_t no_stage = 0;
    read_device_name(hook, runtime, arguments, aim.name);
    if (!*aim.name) return invoke(real, arguments);
    return call_aimed(&aim, &(Frame){.runtime = runtime, .stage = "run", .active = &no_stage}, hook, real,
                      arguments);
}
