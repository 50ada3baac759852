"""Starts moto's S3 and a real HDFS, on loopback and in an empty folder."""

import contextlib
import os
import socket
import subprocess
import sys
import time
import urllib.request

HOST = "127.0.0.1"
_START_SECONDS = 120


def _free_ports(count):
    with contextlib.ExitStack() as held:
        return [held.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(count)]


@contextlib.contextmanager
def _running(commands, folder, first_use):
    with contextlib.ExitStack() as started:
        log, processes = started.enter_context((folder / "log").open("ab")), []
        for command in commands:
            processes.append(started.enter_context(subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)))
            started.callback(processes[-1].kill)
        deadline = time.monotonic() + _START_SECONDS
        while True:
            try:
                first_use()
                break
            except (OSError, RuntimeError):
                if time.monotonic() > deadline or any(process.poll() is not None for process in processes):
                    raise RuntimeError(f"The server did not start:\n{(folder / 'log').read_text()[-4000:]}") from None
                time.sleep(0.1)
        yield


@contextlib.contextmanager
def moto(folder, buckets):
    """Gives the endpoint. Each request is a line of the folder's `log`."""
    (port,) = _free_ports(1)
    endpoint, direct = f"http://{HOST}:{port}", urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def create_buckets():
        for bucket in buckets:
            direct.open(urllib.request.Request(f"{endpoint}/{bucket}", method="PUT")).close()

    with _running([[sys.executable, "-m", "moto.server", "-H", HOST, "-p", str(port)]], folder, create_buckets):
        yield endpoint


@contextlib.contextmanager
def hdfs(folder):
    """Gives the URI. `HDFS_JARS` is the `jars` folder of pyspark 2.4.8, the last to hold Hadoop's servers."""
    import hdfs_native

    port, name_page, data_page = _free_ports(3)
    uri = f"hdfs://{HOST}:{port}"
    settings = {
        "fs.defaultFS": uri,
        "hadoop.tmp.dir": folder / "data",
        "ipc.client.connect.retry.interval": 100,
        "dfs.replication": 1,
        "dfs.webhdfs.enabled": "false",
        "dfs.permissions.enabled": "false",
        "dfs.namenode.http-address": f"{HOST}:{name_page}",
        "dfs.datanode.address": f"{HOST}:0",
        "dfs.datanode.ipc.address": f"{HOST}:0",
        "dfs.datanode.http.address": f"{HOST}:{data_page}",
        "dfs.datanode.hostname": HOST,
    }
    for page in ("hdfs", "datanode", "static"):
        (folder / "conf/webapps" / page).mkdir(parents=True)
    entries = "".join(f"<property><name>{k}</name><value>{v}</value></property>" for k, v in settings.items())
    for name in ("core-site.xml", "hdfs-site.xml"):
        (folder / "conf" / name).write_text(f"<configuration>{entries}</configuration>")
    java = ["java", "-XX:TieredStopAtLevel=1", "-Xmx256m", "--add-opens", "java.base/java.lang=ALL-UNNAMED"]
    java += ["-cp", f"conf:{os.path.abspath(os.environ['HDFS_JARS'])}/*"]
    name_node, data_node = (
        [*java, f"org.apache.hadoop.hdfs.server.{name}"] for name in ("namenode.NameNode", "datanode.DataNode")
    )
    subprocess.run([*name_node, "-format", "-force"], cwd=folder, check=True, capture_output=True)

    def write_a_file():
        socket.create_connection((HOST, port)).close()
        with hdfs_native.Client(uri).create(f"/probe-{time.time_ns()}") as file:
            file.write(b"1")

    with _running([name_node, data_node], folder, write_a_file):
        yield uri
