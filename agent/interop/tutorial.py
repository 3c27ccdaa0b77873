#!/usr/bin/env python3
"""Follows docs/tutorial.md as its reader would, and holds each step to the output that it shows.

The page's code blocks are its script:

  toml   The crate's manifest.
  rust   A whole `main.rs`, or lines to put above its last `Ok(())`.
  sh     Starts the example seller, makes the crate, or runs it.
  text   What the last command printed. After an addition, that is its new lines. `…` is any id.

Every seller gets a free port, which stands for the page's.
"""

import argparse
import json
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

import peers

ROOT = peers.HERE.parent.parent
PAGE = ROOT / "docs" / "tutorial.md"
PAGE_ORIGIN = "http://127.0.0.1:4100"
START_SELLER = ["cargo", "run", "-p", "adcp-agent", "--example", "seller"]
END_OF_MAIN = "    Ok(())\n}\n"
# The workspace has more features on than the reader will, so the compiler would not ask for these.
FEATURES_OF_CODE = {
    "v3_0": ("adcp", {"v3_0"}),
    "v3_1": ("adcp", {"v3_1"}),
    "SqliteStore": ("adcp-agent", {"sqlite"}),
    "PostgresStore": ("adcp-agent", {"postgres"}),
    "#[tokio::main]": ("tokio", {"macros", "rt-multi-thread"}),
}


class StaleError(Exception):
    """The page says something that is not so."""


class Reader:
    """Somebody with two terminals, who does what each block says."""

    def __init__(self, folder: Path, sellers: ExitStack, uses_cargo: bool) -> None:
        (folder / "adcp").symlink_to(ROOT)
        self.folder = folder
        self.sellers = sellers
        self.uses_cargo = uses_cargo
        self.origin = PAGE_ORIGIN
        self.printed = ""
        # What the page has shown already of the program's output, and does not repeat.
        self.shown = ""
        self.is_program = False
        self.is_built = False
        self.runs_checked = 0

    def follow(self, language: str, text: str) -> None:
        match language:
            case "toml":
                (self.folder / "Cargo.toml").write_text(text)
            case "rust":
                self.edit(text)
            case "sh":
                for line in text.splitlines():
                    self.enter(shlex.split(line))
            case "text":
                self.compare(text)
            case _:
                raise StaleError(f"a reader would not know what to do with `{language}`")

    def edit(self, text: str) -> None:
        source = self.folder / "src" / "main.rs"
        if not text.endswith(END_OF_MAIN):
            text = source.read_text().removesuffix(END_OF_MAIN) + text + END_OF_MAIN
        source.write_text(text)
        self.is_built = False

    def enter(self, command: list[str]) -> None:
        match command:
            case ["cargo", "new", _]:
                run([*command, "--vcs", "none"], self.folder)
            case ["cd", folder]:
                self.folder /= folder
            case ["cargo", "run", "--", *arguments]:
                self.run_program([each.replace(PAGE_ORIGIN, self.origin) for each in arguments])
            case _ if command[: len(START_SELLER) + 1] in (START_SELLER, [*START_SELLER, "--"]):
                self.start_seller(command[len(START_SELLER) + 1 :])
            case _:
                raise StaleError(f"this check does not know the command `{shlex.join(command)}`")

    def start_seller(self, arguments: list[str]) -> None:
        self.sellers.close()
        seller = self.sellers.enter_context(peers.running([*peers.our_seller(), *arguments]))
        self.origin = seller.urls["a2a"].removesuffix("/")
        self.printed = seller.log.read_text().replace(self.origin, PAGE_ORIGIN)
        self.shown, self.is_program = "", False

    def run_program(self, arguments: list[str]) -> None:
        if self.uses_cargo:
            # The versions that the project is tested with, so that a failure is the page's own.
            shutil.copy(ROOT / "Cargo.lock", self.folder)
            program = ["cargo", "run", "--target-dir", str(peers.TARGET / "tutorial"), "--"]
        else:
            program = [str(self.folder / "program")]
            if not self.is_built:
                compile_against_workspace(self.folder)
        self.printed = run([*program, *arguments], self.folder)
        self.is_built = self.is_program = True

    def compare(self, text: str) -> None:
        expected = self.shown + text
        if not re.fullmatch(re.escape(expected).replace("…", r"\w+"), self.printed):
            raise StaleError(f"the page shows\n{expected}\nbut the reader sees\n{self.printed}")
        if self.is_program:
            self.shown = expected
            self.runs_checked += 1


def run(command: Sequence[str | Path], folder: Path) -> str:
    done = subprocess.run(
        command, cwd=folder, env=peers.PEER_ENVIRONMENT, capture_output=True, text=True
    )
    if done.returncode != 0:
        raise StaleError(f"{command[0]} exited with {done.returncode}\n{done.stderr}")
    return done.stdout


@cache
def workspace_libraries() -> list[dict[str, Any]]:
    """Cargo's record of each library that the example seller is built with."""
    build = ["cargo", "build", "--workspace", "--example", "seller", "--message-format", "json"]
    messages = map(json.loads, run(build, ROOT).splitlines())
    artifacts = (each for each in messages if each["reason"] == "compiler-artifact")
    return [each for each in artifacts if each["target"]["kind"] == ["lib"]]


def library_for(name: str, wanted: dict[str, Any], crate: Path) -> Path:
    """The workspace's build of a dependency, if that is what the manifest's entry asks for."""
    if unknown := wanted.keys() - {"path", "version", "features"}:
        raise StaleError(f"only Cargo could check `{name}`, which has {sorted(unknown)}")
    for library in workspace_libraries():
        if "path" in wanted:
            manifest = crate / wanted["path"] / "Cargo.toml"
            is_wanted = manifest.resolve() == Path(library["manifest_path"]).resolve()
        else:
            is_wanted = f"#{name}@{wanted['version']}." in library["package_id"] + "."
        is_wanted &= library["target"]["name"] == name.replace("-", "_")
        if is_wanted and set(wanted.get("features", [])) <= set(library["features"]):
            return Path(library["filenames"][0])
    raise StaleError(f"the workspace builds no library like {name} = {wanted}")


def compile_against_workspace(crate: Path) -> None:
    """Builds `program` with only the libraries that the manifest names, which exist already."""
    manifest = tomllib.loads((crate / "Cargo.toml").read_text())
    dependencies = {
        name: {"version": entry} if isinstance(entry, str) else entry
        for name, entry in manifest["dependencies"].items()
    }
    source = crate / "src" / "main.rs"
    for code, (name, features) in FEATURES_OF_CODE.items():
        declared = set(dependencies.get(name, {}).get("features", []))
        if code in source.read_text() and not features <= declared:
            raise StaleError(f"`{code}` needs the features {sorted(features)} of `{name}`")

    command: list[str | Path] = ["rustc", source, "-o", crate / "program"]
    command += ["--edition", manifest["package"]["edition"], "--deny", "warnings"]
    for name, wanted in dependencies.items():
        library = library_for(name, wanted, crate)
        command += ["--extern", f"{name.replace('-', '_')}={library}"]
    run([*command, "-L", f"dependency={peers.TARGET / 'debug' / 'deps'}"], ROOT)


def main() -> None:
    parser = argparse.ArgumentParser(description="Follows the tutorial, and checks its output.")
    parser.add_argument(
        "--cargo",
        action="store_true",
        help="let Cargo build the crate from the page's manifest, which takes minutes",
    )
    uses_cargo = parser.parse_args().cargo
    page = PAGE.read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as folder, ExitStack() as sellers:
        reader = Reader(Path(folder), sellers, uses_cargo)
        for block in re.finditer(r"^```(\w*)\n(.*?)^```$", page, re.MULTILINE | re.DOTALL):
            try:
                reader.follow(block[1], block[2])
            except StaleError as error:
                line = page.count("\n", 0, block.start()) + 1
                sys.exit(f"{PAGE.relative_to(ROOT)}:{line}: {error}")
    if reader.runs_checked == 0 or not reader.is_built:
        sys.exit(f"{PAGE.relative_to(ROOT)} has code that it never runs")
    print(f"{reader.runs_checked} runs print what the tutorial shows")


if __name__ == "__main__":
    main()
