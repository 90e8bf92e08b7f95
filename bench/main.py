"""Runs the named measurements. bench/run starts this in a scratch folder and new namespaces."""

import sys

import growth
import peers
import reading
import sdk
import world

MEASUREMENTS = {
    "start": peers.start,
    "pool": peers.pool,
    "e2b": sdk.first_command,
    "e2b-200": sdk.many_at_once,
    "tunnel": peers.tunnel,
    "request": peers.request,
    "latency": peers.latency,
    "jail": peers.idle_jail,
    "stream": peers.idle_stream,
    "page-run": reading.long_run,
    "grow-jails": growth.jails,
    "grow-streams": growth.streams,
    "grow-turns": growth.turns,
    "grow-events": growth.events,
}


def main() -> None:
    usual = [name for name in MEASUREMENTS if not name.startswith(("grow-", "page-"))]
    names = sys.argv[1:] or usual
    if names == ["--list"]:
        print("\n".join(MEASUREMENTS))
        return
    if unknown := set(names) - set(MEASUREMENTS):
        sys.exit(f"{', '.join(unknown)}: choose among {', '.join(MEASUREMENTS)}")
    world.set_up()
    for name in names:
        MEASUREMENTS[name]()


if __name__ == "__main__":
    main()
