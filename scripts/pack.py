"""Packs a built binary for a release, into target/dist: pack.py TARGET [PROFILE]"""

import hashlib
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def pack(target: str, profile: str = "release") -> None:
    is_windows = "windows" in target
    binary = ROOT / "target" / target / profile / ("fabric-mcp.exe" if is_windows else "fabric-mcp")
    dist = ROOT / "target/dist"
    shutil.rmtree(dist, ignore_errors=True)
    dist.mkdir()
    with tempfile.TemporaryDirectory() as folder:
        for file in [binary, ROOT / "LICENSE", *ROOT.glob("*.md")]:
            shutil.copy(file, folder)
        shutil.copytree(ROOT / "docs", Path(folder, "docs"))
        if is_windows:
            Path(folder, "scripts").mkdir()
            for script in (ROOT / "scripts").glob("*.ps1"):
                shutil.copy(script, Path(folder, "scripts"))
            subprocess.run([sys.executable, ROOT / "scripts/bundle.py", binary, dist / "fabric-mcp.mcpb"], check=True)
        shutil.make_archive(str(dist / f"fabric-mcp-{target}"), "zip" if is_windows else "gztar", folder)
    for file in list(dist.iterdir()):
        line = f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n"
        Path(f"{file}.sha256").write_bytes(line.encode())


if __name__ == "__main__":
    pack(*sys.argv[1:])
