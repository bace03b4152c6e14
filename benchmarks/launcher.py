"""Runs a command and writes what it used to a file.

A child's peak memory starts from its parent's, so the parent has to be this small.
"""

import os
import sys
import time

if __name__ == "__main__":
    result, *command = sys.argv[1:]
    began = time.perf_counter()
    _, status, used = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
    with open(result, "w") as file:
        print(time.perf_counter() - began, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, file=file)
    sys.exit(os.waitstatus_to_exitcode(status))
