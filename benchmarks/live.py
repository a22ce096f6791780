"""Live monitoring, on simulated rows. Name some of push, mqtt, memory and kills to run only those. Needs Linux."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd

import fdframe
from tests.live import rig
from tests.support import biased, plant


def push(folder: Path) -> None:
    from sklearn.decomposition import PCA

    normal, new = plant(5000, 52), plant(2000, 52, seed=1).to_numpy()
    mean, spread = normal.to_numpy().mean(axis=0), normal.to_numpy().std(axis=0)
    peer, scaled = PCA(0.9).fit((normal.to_numpy() - mean) / spread), (new - mean) / spread
    for recipe in ("pca", "default"):
        stream, ours, theirs = fdframe.fit(recipe, normal).stream(), [], []
        for _ in range(7):
            began = time.process_time()
            for row in new:
                stream.push(row)
            middle = time.process_time()
            for row in scaled[:, None]:
                peer.inverse_transform(peer.transform(row))
            ours.append(middle - began)
            theirs.append(time.process_time() - middle)
        mine, other = (1e6 * min(taken) / len(new) for taken in (ours, theirs))
        print(f"push, 52 tags, {recipe}: {mine:.0f} us, scikit-learn {other:.0f} us, {mine / other:.2f} of its time")


def mqtt(folder: Path, seconds: int = 60) -> None:
    """50 tags, 100 times a second, each value a message of its own at QoS 1, with a state file."""

    def fast(data: pd.DataFrame) -> pd.DataFrame:
        return data.set_axis(pd.date_range("2026-01-01", periods=len(data), freq="10ms"))

    model, data = fdframe.fit("default", fast(plant(5000, 50))), fast(plant(100 * seconds, 50, seed=1))
    data = biased(data, 3000, 3200, t2=6)
    model.save(folder / "model")
    messages, lines, printed, sent = rig.tag_by_tag(data), [], [], []
    with rig.Broker(folder) as broker:
        arguments = rig.command(folder / "model", "--source", f"{broker.url}/plant/#", "--state", folder / "state")
        process = subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

        def read() -> None:
            for text in process.stdout:
                lines.append(line := json.loads(text))
                printed.extend([time.monotonic()] * len(rig.rows_of([line])))

        try:
            threading.Thread(target=read, daemon=True).start()
            next(text for text in process.stderr if "Listening" in text)
            with broker.client() as client:
                used, began = _cpu(process.pid), time.monotonic()
                for row in range(len(data)):
                    time.sleep(max(began + row / 100 - time.monotonic(), 0))
                    for topic, payload in messages[50 * row : 50 * row + 50]:
                        client.publish(topic, payload, 1)
                    sent.append(time.monotonic())
                rig.until(lambda: len(printed) >= len(data), "the last row")
            used = _cpu(process.pid) - used
        finally:
            process.terminate()
            notes = process.stderr.read()
            process.wait()
    rig.assert_as_monitor(lines, model, data, ids=False)
    delays, took = np.array(printed) - sent, printed[-1] - began
    print(
        f"MQTT: {len(messages):,} values in {took:.1f} s ({len(messages) / took:,.0f} a second), none lost, scores as "
        f"monitor's; delay {np.median(delays):.2f} s at the median and {delays.max():.2f} s at most; "
        f"{used / took:.0%} of a core. {notes}"
    )


def memory(folder: Path, rows: int = 1_000_000) -> None:
    """52 tags as CSV on standard input, with a state file, and a fault and a dead sensor in each 10,000 rows."""
    fdframe.fit("default", plant(5000, 52)).save(folder / "model")
    block = biased(plant(10_000, 52, seed=1), 3000, 3400, t2=6).round(4)
    block.iloc[7000:7100, 5] = np.nan
    header, *cells = block.to_csv(index=False).splitlines()
    arguments = rig.command(folder / "model", "--state", folder / "state")
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def write() -> None:
            process.stdin.write(f"time,{header}\n")
            for first in range(0, rows, len(cells)):
                times = (np.datetime64("2020-01-01T00:00") + np.arange(first, first + len(cells))).astype(str)
                process.stdin.writelines(f"{at},{row}\n" for at, row in zip(times, cells, strict=True))
            process.stdin.flush()

        threading.Thread(target=write, daemon=True).start()
        count, sizes = 0, []
        for text in process.stdout:
            if '"status"' in text and "silence" not in text and (count := count + 1) % (rows // 10) == 0:
                pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
                sizes.append(f"{pages * os.sysconf('SC_PAGE_SIZE') / 1e6:.0f}")
                if count == rows:
                    used = _cpu(process.pid)
                    process.stdin.close()
    print(f"memory at each {rows // 10:,} rows: {', '.join(sizes)} MB; {rows / used:,.0f} rows a second of CPU time")
    print(f"  the state file has {(folder / 'state').stat().st_size / 1e3:.0f} kB")


def kills(folder: Path, count: int = 50) -> None:
    model, data = fdframe.fit("default", plant(2000)), rig.faulty(120 * (count + 1))
    model.save(folder / "model")
    texts, messages = rig.as_json(data), rig.tag_by_tag(data)
    (folder / "plant.jsonl").touch()

    def append(first: int, stop: int) -> None:
        with (folder / "plant.jsonl").open("a") as file:
            file.writelines(f"{text}\n" for text in texts[first:stop])

    with rig.Broker(folder) as broker:
        for name, source, feed in (
            ("file", folder / "plant.jsonl", append),
            ("MQTT", f"{broker.url}/plant/#", lambda first, stop: broker.send(messages[8 * first : 8 * stop])),
        ):
            (folder / name).mkdir()
            lines = rig.killed_at_random(folder / "model", folder / name, source, feed, len(data), count)
            rig.assert_as_monitor(distinct := rig.without_repeats(lines), model, data)
            events = [len([line for line in some if "event" in line]) for some in (lines, distinct)]
            print(
                f"SIGKILL x {count}, {name}: the state always opened; all {len(data):,} rows and "
                f"{len(rig.events_of(distinct, 'opened'))} events as monitor's; {len(lines) - len(distinct)} lines "
                f"came again, {events[0] - events[1]} of them of events, each with the same id"
            )


def _cpu(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


if __name__ == "__main__":
    for part in (push, mqtt, memory, kills):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as scratch:
                part(Path(scratch))
