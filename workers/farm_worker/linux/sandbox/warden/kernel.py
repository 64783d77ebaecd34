"""System calls of x86-64 Linux that Python does not wrap."""

import ctypes
import os
import struct

NUMBERS = {
    name: int(number)
    for name, _, number in (
        word.partition("=")
        for word in """
        open=2 stat=4 lstat=6 ioctl=16 access=21 shmget=29 shmat=30 shmctl=31 socket=41 connect=42 sendto=44
        sendmsg=46 bind=49 listen=50 socketpair=53 execve=59 kill=62 semget=64 semop=65 semctl=66 msgget=68
        msgsnd=69 msgrcv=70 msgctl=71 fcntl=72 truncate=76 chdir=80 rename=82 mkdir=83 rmdir=84 creat=85
        link=86 unlink=87 symlink=88 readlink=89 chmod=90 fchmod=91 chown=92 fchown=93 lchown=94 syslog=103
        capset=126 rt_sigqueueinfo=129 utime=132 mknod=133 uselib=134 statfs=137 setpriority=141
        sched_setparam=142 sched_setscheduler=144 prctl=157 quotactl=179 setxattr=188 lsetxattr=189
        fsetxattr=190 getxattr=191 lgetxattr=192 listxattr=194 llistxattr=195 removexattr=197
        lremovexattr=198 fremovexattr=199 tkill=200 sched_setaffinity=203 semtimedop=220 tgkill=234
        utimes=235 mq_open=240 mq_unlink=241 add_key=248 request_key=249 keyctl=250 ioprio_set=251
        inotify_add_watch=254 openat=257 mkdirat=258 mknodat=259 fchownat=260 futimesat=261 newfstatat=262
        unlinkat=263 renameat=264 linkat=265 symlinkat=266 readlinkat=267 fchmodat=268 faccessat=269
        unshare=272 utimensat=280 rt_tgsigqueueinfo=297 perf_event_open=298 fanotify_init=300 prlimit64=302
        sendmmsg=307 setns=308 sched_setattr=314 renameat2=316 seccomp=317 bpf=321 execveat=322 statx=332
        pidfd_send_signal=424 io_uring_setup=425 openat2=437 faccessat2=439 quotactl_fd=443
        landlock_create_ruleset=444 landlock_add_rule=445 landlock_restrict_self=446
        """.split()  # noqa: SIM905
    )
}
NEWEST_KNOWN = 450
"""The last call of Linux 6.1. Later ones are answered as that kernel would, since some change files."""

AT_FDCWD, AT_SYMLINK_NOFOLLOW, AT_SYMLINK_FOLLOW, AT_EMPTY_PATH = -100, 0x100, 0x400, 0x1000
PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36

_PR_SET_NO_NEW_PRIVS = 38
_CAPABILITIES_V3 = 0x20080522
_ASK_VERSION = 1

_libc = ctypes.CDLL(None, use_errno=True)
_libc.syscall.restype = ctypes.c_long


def syscall(name: str, *arguments: object) -> int:
    words = (ctypes.c_long(one) if isinstance(one, int) else one for one in (NUMBERS[name], *arguments))
    result: int = _libc.syscall(*words)
    if result < 0:
        raise failure(ctypes.get_errno())
    return result


def failure(number: int) -> OSError:
    return OSError(number, os.strerror(number))


def as_int(argument: int) -> int:
    """The kernel ignores the upper half of a register that holds a C `int`."""
    return ctypes.c_int(argument).value


def landlock_version() -> int:
    """0 where there is no Landlock."""
    try:
        return syscall("landlock_create_ruleset", None, 0, _ASK_VERSION)
    except OSError:
        return 0


def drop_privileges() -> None:
    """With no new privileges, even root gets no capability back by starting a program."""
    syscall("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    syscall("capset", struct.pack("Ii", _CAPABILITIES_V3, 0), bytes(24))
