"""Writes a long history for `git fast-import`, and a node_modules beside it. The seed is fixed."""

import random
import sys
from pathlib import Path

FILES = 20_000
COMMITS = 30_000
PACKAGES = 600

dice = random.Random(1)
WORDS = ["".join(dice.choices("etaoinshrdlucmfwyp_", k=dice.randint(2, 12))) for _ in range(4000)]
LINES = [f"  {' '.join(dice.choices(WORDS, k=dice.randint(1, 8)))};\n" for _ in range(200_000)]


def source() -> list[str]:
    """As in real projects, most files are small and most bytes are in the few large ones."""
    return dice.choices(LINES, k=min(int(dice.lognormvariate(4.4, 1.3)) + 1, 20_000))


def commit(number: int, files: dict[str, bytes]) -> None:
    out = sys.stdout.buffer
    when = 1_400_000_000 + number * 10_000
    out.write(b"commit refs/heads/main\ncommitter bench <bench@example.com> %d +0000\n" % when)
    out.write(b"data 6\nchange\n")
    for path, data in files.items():
        out.write(b"M 644 inline %s\ndata %d\n%s\n" % (path.encode(), len(data), data))


def write_history() -> None:
    tree = {f"src/{n % 40}/{n % 1000}/{n}.js": source() for n in range(FILES)}
    paths = list(tree)
    first = {path: "".join(lines).encode() for path, lines in tree.items()}
    commit(0, {**first, ".gitignore": b"node_modules\n"})
    for number in range(1, COMMITS):
        changed = {}
        for path in dice.sample(paths, 2):
            at = dice.randrange(len(tree[path]))
            end = at + 5
            tree[path][at:end] = dice.choices(LINES, k=8)
            changed[path] = "".join(tree[path]).encode()
        if number % 60 == 0:
            changed[f"pictures/{number // 60 % 50}.png"] = dice.randbytes(300_000)
        commit(number, changed)


def write_packages() -> None:
    for package in range(PACKAGES):
        folder = Path(f"node_modules/package{package}")
        folder.mkdir(parents=True)
        for number in range(25):
            (folder / f"{number}.js").write_text("".join(source()))


if __name__ == "__main__":
    write_history()
    write_packages()
