"""A steady load with no faults: each process's memory over time, and what Redis grows by."""

import signal
import tempfile
import time
from collections import Counter
from pathlib import Path

import click
import psutil

from chaos.cluster import Cluster
from chaos.killing import settled_verdict

_SAMPLES = 10
_FLAT_MEGABYTES = 2  # over the second half, once caches and pools have filled


@click.command()
@click.option("--minutes", default=20.0, type=click.FloatRange(0.1))
@click.option("--gap", default=1.0, type=click.FloatRange(0.01), help="Seconds between triggers.")
def main(minutes, gap):
    with tempfile.TemporaryDirectory(prefix="soak-") as folder, Cluster(Path(folder)) as cluster:
        click.echo("minute triggers " + " ".join(f"{kind}-{n}" for kind, n in cluster.processes) + " redis (MB)")
        began, samples, stored = time.time(), [], []
        for sample in range(1, _SAMPLES + 1):
            while time.time() < began + minutes * 60 * sample / _SAMPLES:
                sent = cluster.sender.sent
                cluster.sender.send(sent // 50 * 5 + sent % 5)  # five threads at a time, of ten triggers each
                time.sleep(gap)
            samples.append([psutil.Process(p.pid).memory_info().rss / 1e6 for p in cluster.processes.values()])
            stored.append(_stored(cluster.runtime.store))
            used = cluster.runtime.store.redis.info("memory")["used_memory"] / 1e6
            row = " ".join(f"{megabytes:.1f}" for megabytes in [*samples[-1], used])
            click.echo(f"{minutes * sample / _SAMPLES:g} {cluster.sender.sent} {row}")
        verdict = settled_verdict(cluster, patience=60)

    (keys_then, bytes_then), (keys_now, bytes_now) = stored[_SAMPLES // 2 - 1], stored[-1]
    click.echo(f"{verdict.seen}\nRedis's growth over the second half:")
    for kind, grown in (bytes_now - bytes_then).most_common():
        click.echo(f"{grown:9} bytes {keys_now[kind] - keys_then[kind]:5} keys  {kind}")
    growth = max(now - then for then, now in zip(samples[_SAMPLES // 2 - 1], samples[-1], strict=True))
    if verdict.failures or growth > _FLAT_MEGABYTES:
        raise click.ClickException(f"a process grew by {growth:.1f} MB, and the judge found {verdict.failures}")


def _stored(store):
    keys, sizes = Counter(), Counter()
    for key in store.redis.scan_iter(count=1000):
        kind = key.removeprefix(store.keys.prefix).split(":")[0] + (" (expires)" if store.redis.ttl(key) > 0 else "")
        keys[kind] += 1
        sizes[kind] += store.redis.memory_usage(key, samples=0) or 0
    return keys, sizes


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    main()
