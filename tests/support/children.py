"""Running a function in a process that can be killed or held to limits. Forking saves importing torch each time."""

import multiprocessing

CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(["tests.support.victims"])


def start(function, *arguments):
    """The process, and the end of a pipe that the function gets as its first argument."""
    ours, theirs = CONTEXT.Pipe(duplex=False)
    (process := CONTEXT.Process(target=function, args=(theirs, *arguments))).start()
    theirs.close()
    return process, ours


def rest_of(pipe):
    """All that was sent, until the process ended."""
    messages = []
    try:
        while pipe.poll(120):
            messages.append(pipe.recv())
    except (EOFError, OSError):
        return messages
    raise TimeoutError
