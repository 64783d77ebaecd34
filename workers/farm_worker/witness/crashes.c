/* Leaves a backtrace in the journal when the process crashes, and then lets the signal kill it. */
#include "witness.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_FRAMES = 48, PATIENCE_SECONDS = 5, STACK_BYTES = 1 << 18 };

static const int fatal[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL, SIGTRAP};
static void *trampoline;
static int cause;

static void die(int) {
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, cause);
    signal(cause, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &blocked, NULL);
    raise(cause);
}

static void on_crash(int number) {
    static _Atomic long first_thread;
    static sigjmp_buf next_step;
    static void *frames[MOST_FRAMES];
    long thread = syscall(SYS_gettid), first = 0;
    if (!atomic_compare_exchange_strong(&first_thread, &first, thread)) {
        /* Reading a damaged stack or loader can fault again. That must not pass for the crash. */
        if (first == thread) siglongjmp(next_step, 1);
        /* Threads that share a kernel crash together. All but the first wait for the end. */
        for (;;) pause();
    }
    cause = number;
    signal(SIGALRM, die);
    alarm(PATIENCE_SECONDS);
    if (!sigsetjmp(next_step, true) && attach()) {
        char mark[64];
        if (write(journal, mark, snprintf(mark, sizeof mark, "\n!signal %d [%p]\n", number, trampoline)) > 0)
            backtrace(frames, MOST_FRAMES);
    }
    if (!sigsetjmp(next_step, true)) backtrace_symbols_fd(frames, MOST_FRAMES, journal);
    die(number);
}

void record_crashes(void) {
    static char stack[STACK_BYTES];
    void *frame;
    /* The first backtrace loads the unwinder, which a handler could not do safely. */
    backtrace(&frame, 1);
    /* A stack that has overflowed has no room for a handler. */
    stack_t present;
    if (!sigaltstack(NULL, &present) && present.ss_flags & SS_DISABLE)
        sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    for (size_t index = 0; index < COUNT(fatal); index++) {
        struct sigaction action;
        /* A sanitizer has set its own handler, which says more. */
        if (dlsym(RTLD_DEFAULT, "__asan_init") && fatal[index] != SIGABRT) continue;
        action = (struct sigaction){.sa_handler = on_crash, .sa_flags = SA_ONSTACK | SA_NODEFER};
        sigaction(fatal[index], &action, NULL);
        /* Where every handler returns to. Frames before it are handlers, such as the GPU driver's. */
        sigaction(fatal[index], NULL, &action);
        trampoline = (void *)action.sa_restorer;
    }
}
