"""A program that sweeps on two Ray nodes, with an interruption and then the loss of a node.
It ends with a search on the node that is left.

test_cluster.py runs it in a network namespace. Its arguments are those of `marl sweep`.
"""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

from sweeps import finish, saved_steps, start, wait_until


def keep_to_loopback():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "this needs its own namespace"
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # take 127.0.0.1, with no probe


def keep_ray_quiet():
    os.environ |= {
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "",  # or the head reports that reporting is off
    }
    # Without this file, the head asks cloud metadata services where it is running.
    (Path.home() / "ray_bootstrap_config.yaml").write_text("{}")


def main():
    keep_to_loopback()
    keep_ray_quiet()
    from ray.cluster_utils import Cluster

    cluster = Cluster()
    node = {"node_ip_address": "127.0.0.1", "num_cpus": 1, "include_dashboard": False}
    cluster.add_node(**node)
    worker = cluster.add_node(**node)
    command = ["sweep", *sys.argv[1:], "--out", "on-ray", "--ray", cluster.address]
    Path("hold").touch()

    sweep = start(*command)
    wait_until(lambda: len(saved_steps("on-ray")) == 2 or sweep.poll() is not None)
    sweep.send_signal(signal.SIGINT)
    print(finish(sweep, 130))
    stopped = saved_steps("on-ray")

    sweep = start(*command)
    # Two runs are moving, so each node has one.
    wait_until(lambda: len(saved_steps("on-ray").items() - stopped.items()) == 2)
    cluster.remove_node(worker, allow_graceful=False)
    Path("hold").unlink()
    print(finish(sweep))

    print(finish(start("sweep", "search.yaml", "--out", "searched", "--ray", cluster.address)))
    cluster.shutdown()


if __name__ == "__main__":
    main()
