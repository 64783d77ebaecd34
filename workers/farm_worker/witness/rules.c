/* Reads the rules that harness/rules.py writes and explains, and applies those about device names. */
#include "witness.h"

#include <regex.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CELL "\1"

static Rule *rules;
static size_t rule_count;
static const char *_Atomic note_at_next_compilation;

/* Five fields to a rule, and a NUL after each field. */
bool farm_load_rules(const char *path) {
    FILE *file = path ? fopen(path, "re") : NULL;
    if (!file) return false;
    char **fields = NULL, *field = NULL;
    size_t count = 0, size = 0;
    for (; getdelim(&field, &size, 0, file) > 0; field = NULL, size = 0) {
        if (!(fields = reallocarray(fields, count + 1, sizeof field))) abort();
        fields[count++] = field;
    }
    free(field);
    fclose(file);
    rules = (Rule *)fields, rule_count = count / 5;
    return true;
}

static bool search(const char *pattern, const char *text, size_t count, regmatch_t *groups) {
    regex_t compiled;
    if (regcomp(&compiled, pattern, REG_EXTENDED)) return false;
    bool found = !regexec(&compiled, text, count, groups, 0);
    regfree(&compiled);
    return found;
}

bool matches(const char *pattern, const char *text) { return !*pattern || search(pattern, text, 0, NULL); }

/* With no subject, any rule with the verb applies. */
const Rule *next_rule(const Rule *after, const char *verb, const char *subject) {
    for (const Rule *rule = after ? after + 1 : rules; rule < rules + rule_count; rule++)
        if (!strcmp(rule->verb, verb) && (!subject || (matches(rule->pattern, subject) &&
                                                       !(*rule->unless && matches(rule->unless, subject)))))
            return rule;
    return NULL;
}

void end_on(const char *verb, const char *subject) {
    const Rule *rule = RULE(verb, subject);
    if (!rule) return;
    note("%s", rule->first);
    end_process(false);
}

void farm_device_named(const char *name) {
    const Rule *rule = RULE("note-named", name);
    if (rule && atomic_exchange(&note_at_next_compilation, rule->second) != rule->second)
        note("%s", rule->first);
}

void before_compiling(const char *name) {
    end_on("end-compiling", name);
    const char *fact = atomic_exchange(&note_at_next_compilation, NULL);
    if (fact) note("%s", fact);
}

static void replace(char *text, size_t from, size_t to, const char *replacement) {
    char rest[NAME_BYTES];
    snprintf(rest, sizeof rest, "%s", text + to);
    snprintf(text + from, NAME_BYTES - from, "%s%s", replacement, rest);
}

/* Whether a name means the cell's device. If so, `result` is the name with `device` in that place. */
bool farm_redirect(const char *name, const char *device, char *result) {
    if (RULE("leave", name) || strlen(name) >= NAME_BYTES / 2) return false;
    strcpy(result, name);
    regmatch_t groups[2];
    for (const Rule *rule; (rule = RULE("rename", result)) && search(rule->pattern, result, 2, groups);)
        replace(result, groups[1].rm_eo, groups[0].rm_eo, rule->first);
    bool found = strstr(result, CELL);
    for (char *mark; (mark = strstr(result, CELL));)
        replace(result, mark - result, mark - result + 1, device);
    return found;
}

typedef enum { NO, YES, UNKNOWN } Answer;

static Answer is_the_card(Ask *ask, void *core, const char *name) {
    char value[NAME_BYTES];
    EACH_RULE (rule, "identify", name)
        if (ask(core, name, rule->first, value) && !RULE("no-identity", value))
            return matches(rule->second, value);
    return UNKNOWN;
}

/* OpenVINO's name for the cell's device. A card that cannot be identified must be the only one. */
bool farm_find_device(Ask *ask, void *core, char *device) {
    const Rule *rule = RULE("plugin", "");
    const char *plugin = strcpy(device, rule->first);
    char listed[NAME_BYTES], name[NAME_BYTES], *rest;
    if (!*rule->second) return true;
    if (!ask(core, plugin, rule->second, listed)) return false;
    bool several = strchr(listed, ' ');
    for (char *number = strtok_r(listed, " ", &rest); number; number = strtok_r(NULL, " ", &rest)) {
        snprintf(name, sizeof name, several ? "%s.%s" : "%s", plugin, number);
        Answer answer = is_the_card(ask, core, name);
        if (answer == YES || (answer == UNKNOWN && (!several || RULE("any-card", ""))))
            return strcpy(device, name);
    }
    return false;
}
