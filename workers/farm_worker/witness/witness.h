/* The witness takes the place of OpenVINO's C++ entry points in every process of an attempt.
 *
 * It records calls and redirects them by the rules that harness/rules.py writes. It judges nothing.
 * It links only to libc, and it assumes x86-64 and GNU's C++ library, as every OpenVINO wheel does.
 */
#pragma once
#define _GNU_SOURCE
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define EXPORT __attribute__((visibility("default")))
#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { NAME_BYTES = 512, TEXT_BYTES = 20000 };
/* The size of an ov::Output, which is one input or output of a model. */
enum { PORT_BYTES = 24 };

/* journal.c */

/* The start of a journal, mapped into memory. harness/journal.py has the same layout. */
typedef struct {
    char stage[8];
    _Atomic int64_t compiles, inferences, nan_inferences, succeeded_at;
    _Atomic int64_t called, loaded, touched;
    _Atomic int64_t reading, compiling, inferring, pending;
    _Atomic int64_t unhandled;
} Header;

extern Header *header;
extern int journal;

bool attach(void);
int64_t now(void);
void note(const char *format, ...) __attribute__((format(printf, 1, 2)));
char *quoted(const char *text);
void note_text(const char *fact, const char *text);
void note_error(const char *stage, const char *type, const char *message);
_Noreturn void end_process(bool alone);

/* rules.c */

/* It applies to a subject that matches `pattern` and does not match `unless`. */
typedef struct {
    const char *verb, *pattern, *unless, *first, *second;
} Rule;

typedef bool Ask(void *core, const char *device, const char *property, char *answer);

EXPORT bool farm_load_rules(const char *path);
const Rule *next_rule(const Rule *after, const char *verb, const char *subject);
#define RULE(verb, subject) next_rule(NULL, verb, subject)
#define EACH_RULE(rule, verb, subject) \
    for (const Rule *rule = RULE(verb, subject); rule; rule = next_rule(rule, verb, subject))
bool matches(const char *pattern, const char *text);
void end_on(const char *verb, const char *subject);
void before_compiling(const char *name);
EXPORT void farm_device_named(const char *name);
EXPORT bool farm_redirect(const char *name, const char *device, char *result);
EXPORT bool farm_find_device(Ask *ask, void *core, char *device);

/* cxx.c */

/* Every function that is used here takes at most six pointers or integers. One that returns an object
 * takes the address for it first, and `this` second. */
typedef void *Function(void *, void *, void *, void *, void *, void *);
typedef struct {
    void *at[6];
} Arguments;
#define ARGUMENTS(...) (&(Arguments){{__VA_ARGS__}})
#define CALL(function, ...) invoke(function, ARGUMENTS(__VA_ARGS__))

/* Room for an ov::Any, an ov::Tensor or a std::string of any release. */
typedef struct {
    void *words[16];
} Object;
typedef struct {
    char *begin, *end, *capacity;
} Vector;
typedef struct {
    void *words[3];
    char text[NAME_BYTES];
    void *object[4];
} String;
typedef struct Node {
    intptr_t colour;
    struct Node *parent, *left, *right;
} Node;
typedef struct {
    intptr_t comparison;
    Node head;
    size_t size;
} Map;

/* One copy of libopenvino. A process has two if a package brings its own. */
typedef struct Runtime {
    void *library;
    _Atomic pid_t noted_by;
    bool new_strings;
    size_t handle_bytes;
#define HELPER(name, old_symbol, new_symbol) Function *name;
#include "helpers.def"
#undef HELPER
    char type_names[256][8];
} Runtime;

/* A call into OpenVINO that an exception may leave. */
typedef struct Frame {
    Runtime *runtime;
    const char *stage;
    _Atomic int64_t *active;
    void (*failed)(struct Frame *, const char *message);
    void (*unwound)(struct Frame *);
    void *subject;
} Frame;

bool inside_a_call(void);
void *invoke(Function *function, const Arguments *arguments);
void *observe(Frame *frame, Function *function, const Arguments *arguments);
bool attempt(Runtime *runtime, Function *function, const Arguments *arguments, void **result);
#define TRY(runtime, function, ...) attempt(runtime, (runtime)->function, ARGUMENTS(__VA_ARGS__), NULL)

void *make_string(const Runtime *runtime, String *string, const char *text);
const char *text_of(const void *string);
void any_text(Runtime *runtime, const void *any, char *text);
const char *type_name(Runtime *runtime, uint32_t type);
void edit_map(Runtime *runtime, const Map *source, const char *device, bool impose, Map *result);
void free_map(Runtime *runtime, Map *map);

/* hooks.c */

typedef struct Hook {
    const char *symbol;
    void *(*handle)(const struct Hook *, Runtime *, Function *, Arguments *);
    /* Which of the arguments these are, or 0 for none. */
    int model, device, context, properties;
} Hook;

/* What is known of an object of OpenVINO's, or of a place in the code that calls it. */
typedef struct Record {
    const void *key;
    struct Record *next;
    const Hook *hook;
    Runtime *runtime;
    Function *_Atomic function;
    bool on_device, finite_at_start, poisoned;
    _Atomic bool pending;
    size_t inputs, outputs;
} Record;

Record *record_of(const void *key, const Hook *hook);
#define RECORD_OF(handle) record_of(*(void **)(handle), NULL)
Function *overload_with_device(const Hook *hook, Runtime *runtime);
bool find_openvino(char *path);

/* core.c and inference.c */

typedef void *Handler(const Hook *, Runtime *, Function *, Arguments *);
Handler on_read, on_compile, on_query, on_question;
Handler on_new_request, on_compiled_model, on_infer, on_start, on_wait, on_wait_for, on_cancel;
extern _Atomic int compilations_begun;

/* opencl.c and crashes.c */

void hook_opencl(void);
void print_compiler_log(void);
void forget_compiler_log(bool compiled);
void record_crashes(void);
