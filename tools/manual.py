"""manual.py BUILD: writes a man page for each program in BUILD/bin from its --help, so the two agree."""

import re
import subprocess
import sys
from pathlib import Path

SUMMARIES = {
    "mpiexec": "start an MPI job",
    "mpicc": "compile and link an MPI program in C",
    "mpicxx": "compile and link an MPI program in C++",
    "mpifort": "compile and link an MPI program in Fortran",
    "tern": "inspect and measure Tern MPI and its jobs",
    "tern-benchmark": "time MPI operations",
}
ALIASES = {"mpirun": "mpiexec", "mpic++": "mpicxx", "mpif90": "mpifort", "mpif77": "mpifort"}


def output_of(program: Path, *arguments: str) -> str:
    return subprocess.run([str(program), *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout


def escape(line: str) -> str:
    line = line.replace("\\", r"\e").replace("-", r"\-").replace("`", r"\(ga").replace("'", r"\(aq")
    return r"\&" + line if line.startswith(".") else line


def paragraphs(lines: list[str]) -> list[str]:
    """Prose is filled, and an indented "term  meaning" line becomes a tagged paragraph."""
    roff = []
    for line in lines:
        entry = re.match(r" {1,6}(\S.*?)(?: {2,}(\S.*))?$", line)
        if not line.strip():
            roff.append(".PP")
        elif entry:
            roff += [".TP", rf"\fB{escape(entry[1])}\fR", *([escape(entry[2])] if entry[2] else [])]
        else:
            roff.append(escape(line.strip()))
    return [line for line, following in zip(roff, [*roff[1:], ".TP"]) if (line, following) != (".PP", ".TP")]  # noqa: B905


def split_help(text: str) -> tuple[list[str], list[str]]:
    """The synopsis and the rest, as roff."""
    lines = text.splitlines()
    length = 1 + next((i for i, line in enumerate(lines[1:]) if not line.startswith(" ")), len(lines))
    synopsis = [escape(re.sub(r"(?i)^usage:", "", line).strip()) for line in lines[:length]]
    return [".nf", *synopsis, ".fi"], paragraphs("\n".join(lines[length:]).strip("\n").splitlines())


def page(program: Path, version: str) -> list[str]:
    text = output_of(program, "--help")
    synopsis, description = split_help(text)
    roff = [f'.TH {program.name.upper()} 1 "" "{version}"', ".SH NAME"]
    roff += [rf"{escape(program.name)} \- {SUMMARIES[program.name]}"]
    roff += [".SH SYNOPSIS", *synopsis, ".SH DESCRIPTION", *description]
    for command in re.findall(r"(?m)^  ([a-z]+)  ", text) if program.name == "tern" else []:
        synopsis, description = split_help(output_of(program, command, "--help"))
        roff += [f'.SH "TERN {command.upper()}"', *synopsis, ".PP", *description]
    roff += [
        ".SH ENVIRONMENT",
        r"\fBtern info\fR lists the TERN_* variables, with their values and meanings.",
    ]
    return [
        *roff,
        '.SH "SEE ALSO"',
        ", ".join(rf"\fB{escape(name)}\fR(1)" for name in SUMMARIES if name != program.name),
    ]


def main() -> None:
    build = Path(sys.argv[1])
    folder = build / "share/man/man1"
    folder.mkdir(parents=True, exist_ok=True)
    version = output_of(build / "bin/tern", "--version").strip()
    for name in SUMMARIES:
        (folder / f"{name}.1").write_text("\n".join(page(build / "bin" / name, version)) + "\n")
    for alias, name in ALIASES.items():
        (folder / f"{alias}.1").unlink(missing_ok=True)
        (folder / f"{alias}.1").symlink_to(f"{name}.1")


if __name__ == "__main__":
    main()
