"""Runs the Python program on standard input, whose first line is a marker to print before and after it.

With the argument --serve, it is a fork server: it starts once, and forks a child that does this for each request.
"""
import os
import sys

PROGRAM_FILE = "__program__.py"
SOCKET_DESCRIPTOR = 4
PR_SET_DUMPABLE = 4


def run_program() -> None:
    marker = sys.stdin.buffer.readline()
    source = sys.stdin.buffer.read()
    os.write(1, marker)
    with open(PROGRAM_FILE, "wb") as file:  # for tracebacks, inspect and multiprocessing
        file.write(source)
    module = type(sys)("__main__")
    module.__file__ = os.path.abspath(PROGRAM_FILE)
    sys.modules["__main__"] = module
    sys.argv = [PROGRAM_FILE]
    # The program may replace these functions, redirect its output, or fork.
    write, get_pid, output, pid = os.write, os.getpid, os.dup(1), os.getpid()
    try:
        exec(compile(source, PROGRAM_FILE, "exec"), vars(module))  # noqa: S102
    except Exception as error:  # noqa: BLE001
        traceback = error.__traceback__ and error.__traceback__.tb_next
        sys.__excepthook__(type(error), error.with_traceback(traceback), traceback)
        sys.exit(1)
    if get_pid() == pid:
        write(output, marker)


def serve_requests() -> None:
    """Returns in each child. A request has a working directory and three descriptors; its reply is a wait status."""
    import _socket
    import ctypes
    import gc
    import signal
    import struct
    import time

    for name in ["collections", "copy", "math", "re", "traceback", "typing"]:
        __import__(name)
    prctl = ctypes.CDLL(None).prctl
    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)  # a child cannot write to this process's memory
    connection = _socket.socket(fileno=SOCKET_DESCRIPTOR)
    sys.path_importer_cache.pop(os.getcwd(), None)
    gc.freeze()
    connection.send(b"ready")
    while True:
        directory, ancillary, _, _ = connection.recvmsg(4096, _socket.CMSG_SPACE(12))
        descriptors = struct.unpack("3i", ancillary[0][2])
        pid = os.fork()
        for target, descriptor in enumerate(descriptors):
            if pid == 0:
                os.dup2(descriptor, target)
            os.close(descriptor)
        if pid == 0:
            connection.close()
            prctl(PR_SET_DUMPABLE, 1, 0, 0, 0)
            os.setsid()
            os.chdir(directory)
            return
        _, status = os.waitpid(pid, 0)
        try:
            while True:  # until init has reaped every process that the program left
                os.kill(-1, signal.SIGKILL)
                time.sleep(0.001)
        except ProcessLookupError:
            connection.send(b"%d" % status)


if sys.argv[1:] == ["--serve"]:
    serve_requests()
run_program()
