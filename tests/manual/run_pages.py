"""Follows the manual as a reader would: `run_pages.py [PAGE...]`. `.ci/manual` prepares the home folder for it.

The blocks of a page run in order, in one shell. Comments directly above a block say more:

    <!-- not run: the reason -->     leave the block out
    <!-- file: src/main.rs -->       save the block under this name
    <!-- expect: some words -->      the block shows these words, and so must the commands' real output

A block of `sh` is run, and so are the lines of a `console` block that begin with `$`. A `diff` is applied.
Rust blocks are doctests of this crate, unless they are marked `ignore` and saved as a file.
"""

import re
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

BLOCK = re.compile(r"^((?:<!-- .* -->\n)*)```(.*)\n((?:.*\n)*?)```$", re.MULTILINE)
LINK = re.compile(r"\]\(([^)#\s]*)(?:#([^)]*))?\)")
# The commands print this line after each block, by which their output is told apart.
END_OF_BLOCK = "--- end of block ---"
# Each page starts with the programs and the saved run that the manual takes a reader to have.
FRESH_CLONE = "git clean -fdq; rm -rf ~/cargo; cp -a ~/given/. .\n"


@dataclass(frozen=True)
class Block:
    """A fenced block, with the comments above it."""

    comments: str
    language: str
    text: str

    def noted(self, key: str) -> list[str]:
        """The values of the comments with this key."""
        return re.findall(rf"<!-- {key}: (.*) -->", self.comments)

    def commands(self) -> str:
        """What a reader does with the block, in shell."""
        quoted = shlex.quote(self.text)
        if self.noted("not run"):
            return ""
        if names := self.noted("file"):
            return f"printf %s {quoted} >{names[0]}"
        if self.language == "diff":
            return f"printf %s {quoted} | git apply --recount --unidiff-zero"
        if self.language == "console":
            return "\n".join(re.findall(r"^\$ (.*)", self.text, re.MULTILINE))
        return self.text if self.language == "sh" else ""


def in_one_line(text: str) -> str:
    """Lines are wrapped wherever their figures happen to end."""
    return " ".join(text.split())


def faults_of_commands(page: Path, folder: Path) -> Iterator[str]:
    """Runs a page's blocks from `folder`."""
    blocks = [Block(*parts) for parts in BLOCK.findall(page.read_text())]
    script = FRESH_CLONE + "".join(f"{block.commands()}\necho {END_OF_BLOCK}\n" for block in blocks)
    shell = subprocess.run(
        ["timeout", "1200", "bash", "-e", "-o", "pipefail", "-c", script],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    outputs = shell.stdout.split(f"{END_OF_BLOCK}\n")
    (Path.home() / f"{page.stem}.log").write_text(shell.stdout)
    if shell.returncode != 0:
        yield f"this ended with {shell.returncode}:\n{blocks[len(outputs) - 1].text}{outputs[-1]}"
        return
    for block, output in zip(blocks, outputs, strict=False):
        if block.language == "rust,ignore" and not block.noted("file"):
            yield f"nothing compiles this:\n{block.text}"
        if "timed-state: warning" in output:
            yield f"this got a warning:\n{block.text}{output}"
        for words in block.noted("expect"):
            if not all(words in in_one_line(text) for text in (block.text, output)):
                yield f"the page and the real output do not both say {words!r}:\n{output}"


def anchors(page: Path) -> set[str]:
    """The names by which links reach a page's headings."""
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def faults_of_links(page: Path) -> Iterator[str]:
    """Follows a page's links within the repository."""
    for path, anchor in LINK.findall(BLOCK.sub("", page.read_text())):
        target = page.parent / path if path else page
        if "://" not in path and not (target.exists() and (not anchor or anchor in anchors(target))):
            yield f"the link to {path}#{anchor} leads nowhere"


def main() -> int:
    """Returns the exit status."""
    clone = Path.home() / "timed-state"
    pages = [clone / name for name in sys.argv[1:]]
    status = 0
    for page in pages or [clone / "README.md", *sorted(clone.glob("docs/**/*.md"))]:
        began = time.monotonic()
        for fault in [*faults_of_links(page), *faults_of_commands(page, clone)]:
            print(f"error: {page.relative_to(clone)}: {fault}")
            status = 1
        print(f"{page.relative_to(clone)} took {time.monotonic() - began:.0f} s", flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
