import os
import sys

import pytest


class Site:
    """A folder on the import path, with packages laid out as an installer leaves them."""

    def __init__(self, folder):
        self.folder = folder
        self.env = {"PYTHONPATH": str(folder), "PYTHONDONTWRITEBYTECODE": ""}

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)

    def install(self, name, files, version="1.0", entry_points=(), requires=()):
        """Again under the same name, it is an upgrade."""
        info = f"{name.replace('-', '_')}.dist-info"
        about = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
        about += [f"Requires-Dist: {other}" for other in requires]
        record = [f"{file},sha256={hash(text)}," for file, text in files.items()]
        points = ["[nnflow]", *(f"{key} = {value}" for key, value in dict(entry_points).items())]
        parts = {"METADATA": about, "RECORD": record, "entry_points.txt": points}
        self.write(files | {f"{info}/{part}": "\n".join(lines) for part, lines in parts.items()})

    def edit(self, name, old, new):
        """Keeping the file's size and modification time, by which Python judges a `.pyc`."""
        path = self.folder / name
        status = path.stat()
        path.write_text(path.read_text().replace(old, new))
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
        assert path.stat().st_size == status.st_size


@pytest.fixture
def site(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("site")
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    yield Site(folder)
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(folder)):
            del sys.modules[name]
