"""`graphcov export`: a standalone script for each case."""

import argparse
from collections import Counter
from pathlib import Path

from ...frontends.source import UnsupportedError
from ...graph.errors import InputError, InvalidGraphError
from ...graph.text_files import write_text
from .. import assembly
from ..console import notify
from ..run_folder import check_unused
from ..settings import parse_with_overrides
from .inputs import collect_cases, config_for


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="graphcov export",
        description="Writes scripts that need only tvm and numpy, and exit 0 if TVM is right.",
    )
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="a run, a case or a folder"
    )
    parser.add_argument(
        "--to", type=Path, required=True, metavar="DIR", help="a new or empty folder"
    )
    parser.add_argument(
        "--index", type=int, action="append", default=[], help="only this case of a run"
    )
    options, overrides = parse_with_overrides(parser, arguments)
    check_unused(options.to, "--to ")
    cases = collect_cases(options.paths, options.index)
    config = config_for(options.paths, overrides)
    written: Counter[str] = Counter()
    with assembly.create_runner(config, assembly.find_tvm(config)) as runner:
        for each in cases:
            try:
                source = runner.script(each.case)
            except (InvalidGraphError, UnsupportedError) as error:
                notify(f"skipped {each.name}: {error}")
                continue
            written[each.name] += 1
            repeat = f"-{written[each.name]}" if written[each.name] > 1 else ""
            options.to.mkdir(parents=True, exist_ok=True)
            # With the prefix, a case named `numpy` cannot shadow the module for its neighbours.
            write_text(options.to / f"case-{each.name}{repeat}.py", source)
    if not written:
        raise InputError("this TVM can run none of the cases, so nothing was written")
    print(f"Wrote {written.total()} of {len(cases)} cases to {options.to}")
    return 0
