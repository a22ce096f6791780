"""Live monitoring, and its view for people."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fdframe.cli import options
from fdframe.cli.options import PATH
from fdframe.cli.terminal import note, printable, progress, say

if TYPE_CHECKING:
    from fdframe.api.model import Model
    from fdframe.live.judge import Line
    from fdframe.live.watch import Plan

READING = ("time", "dates", "timezone", "encoding", "separator", "decimal", "good", "missing", "step")
COLOURS = {"normal": "green", "degraded": "yellow", "unknown": "bright_black", "alarm": "red"}
DEMO_ROWS_A_SECOND = 50


def _seconds(_: click.Context, __: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    from pandas import Timedelta

    try:
        seconds = Timedelta(f"{text}s" if text.replace(".", "").isdecimal() else text).total_seconds()
    except (ValueError, OverflowError):
        seconds = 0
    if not seconds > 0:
        raise click.BadParameter(f'"{text}" is no length of time; write it like 30s or 5min')
    return seconds


def _reading(command: options.Command) -> options.Command:
    for name in reversed(READING):
        command = click.option(f"--{name}", **options.READING[name])(command)
    return command


@click.command(short_help="Monitor live data, and print a JSON line for each row and event.")
@click.argument("model_file", metavar="MODEL", type=PATH)
@click.option(
    "--source",
    default="-",
    metavar="URL",
    help="A file that grows, mqtt://HOST/TOPIC, mqtts://HOST/TOPIC or opc.tcp://HOST:PORT [standard input].",
)
@click.option("--map", "map_file", type=PATH, metavar="FILE", help="YAML: each topic's or node's tag, and settings.")
@click.option("--state", type=PATH, metavar="FILE", help="Keep the state here, and go on from it at a restart.")
@click.option("--publish", metavar="URL", help="Also send events to mqtt://HOST/TOPIC or mqtts://HOST/TOPIC.")
@click.option("--metrics", metavar="[HOST:]PORT", help="Serve Prometheus metrics, on loopback unless HOST is given.")
@click.option("--silence", callback=_seconds, metavar="LENGTH", help="How long the feed may give no row [3 steps].")
@click.option("--wait", callback=_seconds, default="2s", metavar="LENGTH", help="How long a row waits for a tag [2s].")
@click.option("--readable", is_flag=True, help="Print for people, in place of JSON.")
@options.ignore
@_reading
def watch(
    model_file: Path,
    source: str,
    map_file: Path | None,
    state: Path | None,
    publish: str | None,
    metrics: str | None,
    silence: float | None,
    wait: float,
    readable: bool,
    ignore: tuple[str, ...],
    **reading: Any,
) -> None:
    """Score rows with MODEL as they come, until the input ends or the process is stopped.

    The user and password come from FDFRAME_USER and FDFRAME_PASSWORD, or from the file that FDFRAME_PASSWORD_FILE
    names.
    """
    import fdframe
    from fdframe.live import links
    from fdframe.live.watch import Plan
    from fdframe.reading.choices import Choices

    options.check_outputs([state] if state else [], [model_file, source, *([map_file] if map_file else [])])
    model = fdframe.load(model_file)
    tag_map = links.Map.read(map_file, model.trained.inventory.columns, model.registry)
    origin, outlet = links.ends(source, publish, tag_map, model.registry)
    note(model.trained.record.warnings)
    plan = Plan(origin, outlet, state, metrics, [tag.strip() for tag in ignore], Choices.of(reading), silence, wait)
    _run(model, plan, readable)


def _run(model: Model, plan: Plan, readable: bool) -> None:
    import signal

    from fdframe.live.watch import Watch

    view = _View()
    write: Callable[[list[Line]], None] = view.show if readable else _print
    running = Watch(model, plan, write, lambda text: note([text]))
    signals = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, lambda *_: running.stop()) for number in signals}
    try:
        running.run()
    finally:
        view.clear()
        for number, handler in before.items():
            signal.signal(number, handler)


def _print(lines: list[Line]) -> None:
    import json

    sys.stdout.write("".join(json.dumps(line) + "\n" for line in lines))
    sys.stdout.flush()


class _View:
    """A line for each piece of news. On a terminal, a last line that is redrawn shows the latest scores."""

    def __init__(self) -> None:
        self._bars, self._is_drawn = "", False

    def show(self, lines: list[Line]) -> None:
        self.clear()
        rows = [line for line in lines if "status" in line]
        for line in lines:
            if "event" in line:
                self._tell(line)
        if rows and sys.stdout.isatty():
            self._bars = (self._bars + "".join(_bar(row["score"]) for row in rows[-36:]))[-36:]
            time, score, status = (rows[-1][key] for key in ("time", "score", "status"))
            word = click.style(f"{status:8}", fg=COLOURS[status], bold=True)
            click.echo(f"{_clock(time)}  {word} {'' if score is None else f'{score:.3g}':>8}  {self._bars}", nl=False)
            self._is_drawn = True

    def clear(self) -> None:
        if self._is_drawn:
            click.echo("\r\x1b[K", nl=False)
            self._is_drawn = False

    def _tell(self, line: Line) -> None:
        from fdframe.contract.findings import Blame, Cause, Diagnosis
        from fdframe.output import wording

        head, colour = f"{_clock(line['time'])}  event {line['id']}", "red" if line["kind"] == "process" else "yellow"
        if line["event"] == "opened":
            text = f"{head} opens: {line['kind']}, since {_clock(line['start'])}"
            click.secho(printable(text), fg=colour, bold=True)
            return
        found = line["diagnosis"]
        tags, causes = [Blame(**tag) for tag in found["tags"]], [Cause(**cause) for cause in found["causes"]]
        summary = "no data" if line.get("silence") else wording.summary(Diagnosis(tags, (), found["fault"], causes))
        if line["event"] == "closed":
            peak = f", peak {wording.number(line['peak'])}" if line["kind"] == "process" and line["peak"] else ""
            say(f"{head} closes{peak}: {summary}")
        else:
            say(f"{head}: {summary}")


def _clock(time: Any) -> str:
    return f"row {time}" if isinstance(time, int) else str(time)[:19].replace("T", " ")


def _bar(score: float | None) -> str:
    """Three heights below the limit, and five above."""
    return " " if score is None else "▁▂▃▄▅▆▇█"[sum(score > edge for edge in (0.3, 0.6, 1, 2, 4, 10, 30))]


def demo() -> None:
    """The simulated boiler's faulty week, through a watch. On a terminal it is slowed down for the eye."""
    import fdframe
    from fdframe.contract.feeds import Feed, Link
    from fdframe.live.links import End
    from fdframe.live.watch import Plan
    from fdframe.wiring.registry import installed

    (case,) = installed().find("dataset", "demo-boiler")().cases(0)
    with progress() as report:
        model = fdframe.fit("default", case.training, progress=report)
    pause = 1 / DEMO_ROWS_A_SECOND if sys.stdout.isatty() else 0

    class Replay:
        def listen(self, _: Link, feed: Feed, /) -> None:
            for line in case.test.to_csv().encode().splitlines(keepends=True):
                if not feed.stopping(pause):
                    feed.lines(line)

    say(f"A simulated boiler, trained on {len(case.training):,} normal rows. These faults lie ahead; Ctrl-C stops.")
    for fault in case.faults:
        say(f"  {_clock(case.test.index[fault.start])}  {fault.name}")
    say()
    _run(model, Plan(End(Replay(), Link("demo:"))), readable=True)
