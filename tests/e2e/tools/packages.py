"""packages.py KIND FOLDER writes one small package, and its index, as a registry lays them out.

web.py replaces @HOST@ with the name that it was asked under.
"""

import hashlib
import io
import json
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

FOLDER = Path(sys.argv[2])


def put(path, content):
    file = FOLDER / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else content.encode())


def tarball(files):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return out.getvalue()


def zipped(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return out.getvalue()


def npm(name="@acme/greeting"):
    manifest = {"name": name, "version": "1.0.0"}
    script = "console.log('hello')"
    archive = tarball({"package/package.json": json.dumps(manifest), "package/index.js": script})
    path = f"tarballs/{name[1:]}-1.0.0.tgz"
    put(path, archive)
    url = f"https://@HOST@/{FOLDER.name}/{path}"
    manifest["dist"] = {"tarball": url, "shasum": hashlib.sha1(archive).hexdigest()}
    index = {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": manifest}}
    put(name.replace("/", "%2f"), json.dumps(index))


def npm_corp():
    npm("@corp/greeting")


def pypi(files_host="@HOST@", files_folder="."):
    name = "greeting-1.0-py3-none-any.whl"
    info = "greeting-1.0.dist-info"
    files = {
        "greeting.py": "print('hello')",
        f"{info}/METADATA": "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
    }
    put(f"{files_folder}/packages/{name}", zipped(files))
    put("simple/greeting/index.html", f'<a href="https://{files_host}/packages/{name}">{name}</a>')


def pypi_org():
    FOLDER.mkdir(parents=True)
    pypi("files.pythonhosted.org", "../files.pythonhosted.org")


def go():
    module = "example.com/greeting"
    manifest = f"module {module}\n"
    files = {"go.mod": manifest, "greeting.go": "package greeting // hello\n"}
    put(f"{module}/@v/v1.0.0.info", '{"Version": "v1.0.0"}')
    put(f"{module}/@v/v1.0.0.mod", manifest)
    put(f"{module}/@v/v1.0.0.zip", zipped({f"{module}@v1.0.0/{n}": t for n, t in files.items()}))


def cargo():
    manifest = '[package]\nname = "greeting"\nversion = "1.0.0"\n'
    files = {"greeting-1.0.0/Cargo.toml": manifest, "greeting-1.0.0/src/lib.rs": "// hello\n"}
    crate = tarball(files)
    entry = {"name": "greeting", "vers": "1.0.0", "deps": [], "features": {}, "yanked": False}
    entry["cksum"] = hashlib.sha256(crate).hexdigest()
    config = {"dl": "https://static.crates.io/crates", "api": "https://crates.io"}
    put("index.crates.io/config.json", json.dumps(config))
    put("index.crates.io/gr/ee/greeting", json.dumps(entry))
    put("static.crates.io/crates/greeting/1.0.0/download", crate)


def maven():
    pom = (
        "<project><modelVersion>4.0.0</modelVersion><groupId>acme</groupId>"
        "<artifactId>greeting</artifactId><version>1.0</version><packaging>pom</packaging>"
        "<description>hello</description></project>"
    )
    put("acme/greeting/1.0/greeting-1.0.pom", pom)
    put("acme/greeting/1.0/greeting-1.0.pom.sha1", hashlib.sha1(pom.encode()).hexdigest())


def apt():
    """The package is named after its folder, so that two sources can be told apart."""
    control = (
        f"Package: {FOLDER.name}\nVersion: 1.0\nArchitecture: all\n"
        "Maintainer: Test <test@test.example>\nDescription: hello\n"
    )
    FOLDER.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as tree:
        Path(tree, "DEBIAN").mkdir(0o755)
        Path(tree, "DEBIAN/control").write_text(control)
        subprocess.run(["dpkg-deb", "-b", tree, FOLDER / "a.deb"], check=True, capture_output=True)
    deb = (FOLDER / "a.deb").read_bytes()
    digest = hashlib.sha256(deb).hexdigest()
    index = f"{control}Filename: ./a.deb\nSize: {len(deb)}\nSHA256: {digest}\n"
    put("Packages", index)
    digest = hashlib.sha256(index.encode()).hexdigest()
    date = "Sat, 01 Jan 2000 00:00:00 UTC"
    put("Release", f"Date: {date}\nSHA256:\n {digest} {len(index)} Packages\n")


globals()[sys.argv[1]]()
