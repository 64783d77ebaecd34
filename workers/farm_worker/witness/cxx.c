/* What C needs in order to call C++: exceptions, std::string, and ov::AnyMap. */
#include "witness.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unwind.h>

typedef struct Guard {
    struct Guard *outer;
    Frame *frame; /* Without one, the exception is caught. */
    struct _Unwind_Exception *volatile caught;
    jmp_buf handler;
} Guard;

/* Each inference reads this many times. With `initial-exec`, that needs no call to the dynamic linker. */
static _Thread_local Guard *innermost __attribute__((tls_model("initial-exec")));

bool inside_a_call(void) { return innermost; }

__attribute__((used)) void *invoke(Function *function, const Arguments *arguments) {
    void *const *at = arguments->at;
    return function(at[0], at[1], at[2], at[3], at[4], at[5]);
}

/* C has no `catch`. But the unwinder calls a frame's "personality" function for each exception that
 * reaches the frame, and assembly can name any function for that. */
void *invoke_guarded(Function *function, const Arguments *arguments);
__asm__(
    ".pushsection .text\n"
    ".globl invoke_guarded\n"
    ".hidden invoke_guarded\n"
    "invoke_guarded:\n"
    ".cfi_startproc\n"
    ".cfi_personality 0x1b, personality\n"
    "    push %rax\n"
    ".cfi_adjust_cfa_offset 8\n"
    "    call invoke\n"
    "    pop %rcx\n"
    ".cfi_adjust_cfa_offset -8\n"
    "    ret\n"
    ".cfi_endproc\n"
    ".popsection");

static void record_exception(Frame *frame, struct _Unwind_Exception *exception) {
    /* The object follows the unwinder's header, and its type is ten words before that header.
     * std::rethrow_exception makes a header of another class, which has the object's address there. */
    enum { HEADER_WORDS = 4, TYPE_WORDS = 10 };
    if (exception->exception_class >> 8 != 0x474e5543432b2b /* "GNUCC++" */) return;
    void **start = (void **)exception;
    void *object = exception->exception_class & 1 ? start[-TYPE_WORDS] : start + HEADER_WORDS;
    const char **type = ((void **)object)[-HEADER_WORDS - TYPE_WORDS];

    Runtime *runtime = frame->runtime;
    const char *message = "";
    if ((uint8_t)(uintptr_t)CALL(runtime->can_catch, (void *)runtime->exception_type, type, &object,
                                 (void *)1)) {
        Function *what = (*(Function ***)object)[2];
        message = CALL(what, object);
    }
    char *name = CALL(runtime->demangle, (void *)type[1]);
    note_error(frame->stage, name ? name : type[1], message);
    free(name);
    if (frame->failed) frame->failed(frame, message);
}

/* The unwinder first searches for a handler, and then unwinds. With no handler it aborts in between. */
__attribute__((used)) _Unwind_Reason_Code personality(int, _Unwind_Action actions, uint64_t,
                                                      struct _Unwind_Exception *exception, void *) {
    Guard *guard = innermost;
    if (actions & _UA_SEARCH_PHASE) {
        if (!guard->frame) return _URC_HANDLER_FOUND;
        record_exception(guard->frame, exception);
        header->unhandled = 1;
        return _URC_CONTINUE_UNWIND;
    }
    innermost = guard->outer;
    if (guard->frame) --*guard->frame->active, header->unhandled = 0;
    if (guard->frame && guard->frame->unwound) guard->frame->unwound(guard->frame);
    if (!(actions & _UA_HANDLER_FRAME)) return _URC_CONTINUE_UNWIND;
    guard->caught = exception;
    _longjmp(guard->handler, 1);
}

/* For the repro's calls. An exception is recorded, and goes on to the repro. */
void *observe(Frame *frame, Function *function, const Arguments *arguments) {
    Guard guard;
    guard.outer = innermost, guard.frame = frame;
    innermost = &guard;
    ++*frame->active;
    void *result = invoke_guarded(function, arguments);
    --*frame->active;
    innermost = guard.outer;
    return result;
}

/* For the witness's own calls. False if the call threw. */
bool attempt(Runtime *runtime, Function *function, const Arguments *arguments, void **result) {
    Guard guard;
    guard.outer = innermost, guard.frame = NULL;
    if (_setjmp(guard.handler)) {
        CALL(runtime->begin_catch, guard.caught);
        CALL(runtime->end_catch, NULL);
        return false;
    }
    innermost = &guard;
    void *returned = invoke_guarded(function, arguments);
    innermost = guard.outer;
    if (result) *result = returned;
    return true;
}

/* A std::string for OpenVINO to read or copy. In both ABIs it starts with the address of its text. */
void *make_string(const Runtime *runtime, String *string, const char *text) {
    snprintf(string->text, sizeof string->text, "%s", text);
    void *length = (void *)strlen(string->text);
    string->object[0] = string->text;
    if (runtime->new_strings) {
        string->object[1] = string->object[2] = length;
    } else {
        /* Before the text come its length, its capacity and a count of users. -1 forbids sharing it. */
        string->words[0] = string->words[1] = length;
        string->words[2] = (void *)-1;
    }
    return string->object;
}

const char *text_of(const void *string) { return *(const char *const *)string; }

/* As OpenVINO prints the value. An ov::Any ends in the pointer to that value. */
void any_text(Runtime *runtime, const void *any, char *text) {
    void *value = *(void *const *)((const char *)any + runtime->handle_bytes);
    Object string;
    *text = 0;
    if (!value || !TRY(runtime, any_to_string, &string, value)) return;
    snprintf(text, NAME_BYTES, "%s", text_of(&string));
    CALL(runtime->free_string, &string);
}

/* Releases number the element types differently. */
const char *type_name(Runtime *runtime, uint32_t type) {
    char *name = runtime->type_names[type % COUNT(runtime->type_names)];
    Object string;
    if (!*name && TRY(runtime, get_type_name, &string, &type)) {
        char whole[sizeof *runtime->type_names] = "";
        snprintf(whole, sizeof whole, "%s", text_of(&string));
        memcpy(name, whole, sizeof whole);
        CALL(runtime->free_string, &string);
    }
    return name;
}

/* A node of a std::map: the key, and then the value. The key's text is kept behind them. */
typedef struct {
    Node node;
    void *pair[4 + sizeof(Object) / sizeof(void *)];
    String key;
} Entry;

static void *value_in(const Runtime *runtime, const Node *node) {
    return (void **)(node + 1) + (runtime->new_strings ? 4 : 1);
}

/* Like std::map::emplace, it leaves a key that is there already as it is. */
static void insert(Runtime *runtime, Map *map, const char *key, Function *construct, const void *value) {
    Node *parent = &map->head;
    int order = -1;
    for (Node *node = map->head.parent; node; node = order < 0 ? node->left : node->right) {
        if (!(order = strcmp(key, text_of(node + 1)))) return;
        parent = node;
    }
    Entry *entry = calloc(1, sizeof *entry);
    if (!entry) abort();
    memcpy(entry->pair, make_string(runtime, &entry->key, key), sizeof entry->key.object);
    CALL(construct, value_in(runtime, &entry->node), (void *)value);
    CALL(runtime->insert_node, (void *)(uintptr_t)(order < 0), entry, parent, &map->head);
    map->size++;
}

/* Copies the properties that the repro gave for a device, as the rules change them. */
void edit_map(Runtime *runtime, const Map *source, const char *device, bool impose, Map *result) {
    *result = (Map){.head = {.left = &result->head, .right = &result->head}};
    if (impose)
        EACH_RULE (rule, "impose", device)
            insert(runtime, result, rule->first, runtime->any_from_text, rule->second);
    for (Node *node = source->head.left; node != &source->head; node = CALL(runtime->next_node, node)) {
        const char *key = text_of(node + 1);
        char value[NAME_BYTES], setting[2 * NAME_BYTES];
        any_text(runtime, value_in(runtime, node), value);
        snprintf(setting, sizeof setting, "%s=%s", key, value);
        const Rule *change = RULE("change", device);
        while (change && !matches(change->first, setting)) change = next_rule(change, "change", device);
        if (!change)
            insert(runtime, result, key, runtime->copy_any, value_in(runtime, node));
        else if (*change->second)
            insert(runtime, result, key, runtime->any_from_text, change->second);
    }
}

static void free_tree(Runtime *runtime, Node *node) {
    if (!node) return;
    free_tree(runtime, node->left);
    free_tree(runtime, node->right);
    CALL(runtime->free_any, value_in(runtime, node));
    free(node);
}

void free_map(Runtime *runtime, Map *map) { free_tree(runtime, map->head.parent); }
