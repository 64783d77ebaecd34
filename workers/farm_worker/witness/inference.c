/* Counts inferences on the cell's device, sees those that make NaN, and skips those that must not run. */
#include "witness.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* In a Python process the harness decides whether to skip or end, as it sees where in the repro a call is.
 * It is asked only on Python's own threads: on another, waiting for the GIL could deadlock. */
static void (*ask_python)(bool asynchronous);
static void *(*python_thread)(void);

EXPORT void farm_before_inference(void (*callback)(bool), void *(*thread_state)(void)) {
    python_thread = thread_state, ask_python = callback;
}

typedef enum { FINITE, INFINITE, NAN_, UNREADABLE } Values;

#define SCAN(name, Bits, infinity)                                                  \
    static Values name(const void *data, size_t bytes) {                            \
        Bits largest = 0;                                                           \
        for (size_t at = 0; at < bytes; at += sizeof largest) {                     \
            Bits value;                                                             \
            memcpy(&value, (const char *)data + at, sizeof value);                  \
            value &= (Bits) - 1 >> 1;                                               \
            largest = value > largest ? value : largest;                            \
        }                                                                           \
        return largest > infinity ? NAN_ : largest == infinity ? INFINITE : FINITE; \
    }
SCAN(scan_f16, uint16_t, 0x7c00)
SCAN(scan_bf16, uint16_t, 0x7f80)
SCAN(scan_f32, uint32_t, 0x7f800000)
SCAN(scan_f64, uint64_t, 0x7ff0000000000000)

typedef Values Visit(Runtime *, Object *tensor, uint32_t type);

static Values scan(Runtime *runtime, Object *tensor, uint32_t type) {
    const char *name = type_name(runtime, type);
    Values (*scanner)(const void *, size_t) = !strcmp(name, "f32")    ? scan_f32
                                              : !strcmp(name, "f16")  ? scan_f16
                                              : !strcmp(name, "bf16") ? scan_bf16
                                              : !strcmp(name, "f64")  ? scan_f64
                                                                      : NULL;
    void *bytes, *data;
    if (!scanner) return FINITE;
    /* A tensor in device memory cannot be read. */
    if (!attempt(runtime, runtime->tensor_bytes, ARGUMENTS(tensor), &bytes) ||
        !attempt(runtime, runtime->tensor_data, ARGUMENTS(tensor, &type), &data))
        return UNREADABLE;
    return data ? scanner(data, (size_t)bytes) : FINITE;
}

static Values clear(Runtime *runtime, Object *tensor, uint32_t type) {
    void *bytes, *data;
    if (strcmp(type_name(runtime, type), "string") &&
        attempt(runtime, runtime->tensor_bytes, ARGUMENTS(tensor), &bytes) &&
        attempt(runtime, runtime->tensor_data, ARGUMENTS(tensor, &type), &data) && data)
        memset(data, 0, (size_t)bytes);
    return FINITE;
}

/* The worst that any of a request's inputs, or outputs, holds. */
static Values each_tensor(Runtime *runtime, void *request, Function *get_tensor, size_t count, Visit *visit) {
    Values worst = FINITE;
    for (size_t index = 0; index < count; index++) {
        Object tensor;
        void *type;
        Values values = UNREADABLE;
        if (attempt(runtime, get_tensor, ARGUMENTS(&tensor, request, (void *)index), NULL)) {
            /* Early releases return the type, which is a small number. Later ones return its address. */
            if (attempt(runtime, runtime->tensor_type, ARGUMENTS(&tensor), &type))
                values = visit(runtime, &tensor,
                               (uint32_t)(uintptr_t)type < 256 ? (uintptr_t)type : *(uint32_t *)type);
            CALL(runtime->free_tensor, &tensor);
        }
        if (values > worst) worst = values;
    }
    return worst;
}

static bool inputs_are_finite(Runtime *runtime, void *request, const Record *record) {
    return each_tensor(runtime, request, runtime->input_tensor, record->inputs, scan) == FINITE;
}

static bool has_state(Runtime *runtime, void *request) {
    Vector states;
    if (!TRY(runtime, query_state, &states, request)) return false;
    for (char *state = states.begin; state < states.end; state += runtime->handle_bytes)
        CALL(runtime->free_state, state);
    CALL(runtime->free_memory, states.begin);
    return states.begin != states.end;
}

static bool looks_for_nan(void) {
    static _Atomic int known;
    if (!known) known = RULE("find-nan", "") ? 1 : -1;
    return known > 0;
}

static void finished(Runtime *runtime, void *request, Record *record) {
    header->succeeded_at = now();
    if (!record->on_device) return;
    header->inferences++;
    if (!looks_for_nan()) return;
    if (each_tensor(runtime, request, runtime->output_tensor, record->outputs, scan) != NAN_) return;
    if (record->finite_at_start && !record->poisoned && inputs_are_finite(runtime, request, record))
        header->nan_inferences++;
    else if (has_state(runtime, request))
        /* A NaN that was fed in stays in the state, and comes out of later inferences too. */
        record->poisoned = true;
}

/* Skipping lets the program go on to its other models. It ends when it has none left, or cannot go on. */
static void skip_or_end(const Rule *rule, bool asynchronous) {
    static _Atomic int compilations = -1;
    static _Atomic int64_t deadline;
    const Rule *last = RULE("compilations", "");
    bool done = last && compilations_begun >= atoi(last->first);
    int before = atomic_exchange(&compilations, compilations_begun);
    header->succeeded_at = now();
    if (before != compilations) deadline = now() + atoll(rule->second) * 1000000000;
    if (before < 0) {
        note("{\"stopped\": true, \"stopped_at\": %ld}", now());
        note_text("skip_notice", rule->first);
        fflush(stdout);
        fprintf(stderr, "%s\n", rule->first);
    }
    if (done) end_process(true);
    /* A callback would never come. */
    if (asynchronous || now() > deadline) note("{\"compiles_left\": true}"), end_process(false);
}

static bool may_run(Runtime *runtime, void *request, const Record *record, bool asynchronous) {
    static const Rule *skip;
    static _Atomic bool looked;
    if (!record->on_device) return true;
    if (!looked) skip = RULE("skip", ""), looked = true;
    if (!skip) return true;
    if (ask_python && python_thread())
        ask_python(asynchronous);
    else
        skip_or_end(skip, asynchronous);
    each_tensor(runtime, request, runtime->output_tensor, record->outputs, clear);
    return false;
}

static bool stop_waiting(Record *record) {
    if (!record->pending || !atomic_exchange(&record->pending, false)) return false;
    header->pending--;
    return true;
}

static void wait_failed(Frame *frame) { stop_waiting(frame->subject); }

static void *run(Runtime *runtime, Function *real, Arguments *arguments, Record *awaited) {
    Frame frame = {runtime, "infer", &header->inferring, NULL, awaited ? wait_failed : NULL, awaited};
    return observe(&frame, real, arguments);
}

static size_t count_ports(Runtime *runtime, Function *get_ports, void *compiled) {
    void *result;
    if (!attempt(runtime, get_ports, ARGUMENTS(compiled), &result)) return 0;
    const Vector *ports = result;
    return (ports->end - ports->begin) / PORT_BYTES;
}

void *on_new_request(const Hook *, Runtime *runtime, Function *real, Arguments *arguments) {
    void *compiled = arguments->at[1], *request = run(runtime, real, arguments, NULL);
    /* An earlier request may have had this address. */
    Record *record = RECORD_OF(request);
    stop_waiting(record);
    record->poisoned = false;
    record->on_device = RECORD_OF(compiled)->on_device;
    record->inputs = count_ports(runtime, runtime->compiled_inputs, compiled);
    record->outputs = count_ports(runtime, runtime->compiled_outputs, compiled);
    return request;
}

void *on_compiled_model(const Hook *, Runtime *, Function *real, Arguments *arguments) {
    void *compiled = invoke(real, arguments);
    RECORD_OF(compiled)->on_device = RECORD_OF(arguments->at[1])->on_device;
    return compiled;
}

void *on_infer(const Hook *, Runtime *runtime, Function *real, Arguments *arguments) {
    void *request = arguments->at[0];
    Record *record = RECORD_OF(request);
    if (!may_run(runtime, request, record, false)) return NULL;
    run(runtime, real, arguments, NULL);
    record->finite_at_start = true;
    finished(runtime, request, record);
    return NULL;
}

void *on_start(const Hook *, Runtime *runtime, Function *real, Arguments *arguments) {
    void *request = arguments->at[0];
    Record *record = RECORD_OF(request);
    if (!may_run(runtime, request, record, true)) return NULL;
    /* The last one was never waited for, but a callback may have told the repro that it ended. */
    if (stop_waiting(record)) finished(runtime, request, record);
    /* By the time it is seen to end, the repro may have put the next inputs in the same memory. */
    record->finite_at_start = record->on_device && inputs_are_finite(runtime, request, record);
    header->pending++;
    record->pending = true;
    return run(runtime, real, arguments, record);
}

void *on_wait(const Hook *hook, Runtime *runtime, Function *real, Arguments *arguments) {
    Record *record = RECORD_OF(arguments->at[0]);
    void *result = run(runtime, real, arguments, record);
    bool ended = hook->handle == on_wait || (uint8_t)(uintptr_t)result;
    if (ended && stop_waiting(record)) finished(runtime, arguments->at[0], record);
    return result;
}

void *on_wait_for(const Hook *hook, Runtime *runtime, Function *real, Arguments *arguments) {
    return on_wait(hook, runtime, real, arguments);
}

void *on_cancel(const Hook *, Runtime *, Function *real, Arguments *arguments) {
    stop_waiting(RECORD_OF(arguments->at[0]));
    return invoke(real, arguments);
}
