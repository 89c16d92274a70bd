"""The worker processes of a run."""

import psutil


def workers(pid):
    """Those that are alive. Unlike `Process.children`, this allows for one that ends meanwhile."""
    return [
        x
        for x in psutil.process_iter(["ppid", "cmdline"])
        if x.info["ppid"] == pid and "--multiprocessing-fork" in (x.info["cmdline"] or [])
    ]
