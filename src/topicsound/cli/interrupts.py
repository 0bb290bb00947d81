"""Prompt exit on Ctrl-C, even during a long call into compiled code."""

import os
import signal
import socket
import threading
import time

_GRACE_PERIOD_SECONDS = 1
_SHOW_CURSOR = b"\x1b[?25h\n"


def install_sigint_watchdog() -> None:
    """Exit with status 130 if the process is still running shortly after SIGINT.

    Python runs signal handlers only between bytecodes, but writes to the wakeup descriptor immediately. Exiting at
    any point is safe, because all writes are atomic.
    """
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.detach(), warn_on_full_buffer=False)

    def wait_and_exit() -> None:
        while signal.SIGINT not in reader.recv(64):
            pass
        time.sleep(_GRACE_PERIOD_SECONDS)
        if os.isatty(2):
            os.write(2, _SHOW_CURSOR)  # the progress bar hides it
        os._exit(130)

    threading.Thread(target=wait_and_exit, daemon=True).start()
