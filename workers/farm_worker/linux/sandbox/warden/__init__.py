"""The process that confines a command with Landlock and seccomp, and stays beside it as its parent.

Landlock guards the content of files. seccomp hands the warden the calls that Landlock does not guard:
those that change a file's metadata, reach a socket or act on another process. The warden also answers
calls that name a path, so that the command sees what it would under bubblewrap, such as a /tmp of its own.

A command can change its memory and its descriptors after the warden has looked at them. So the warden lets
a call go on only if Landlock guards it, if it merely asks about a name, or if its arguments are plain
numbers. It makes every other call itself, on a file or socket that it holds.

This starts before every attempt, so it imports only a little of the standard library, and nothing of farm.
"""
