"""`graphcov reduce`: one failing case becomes a finding's folder."""

import argparse
from dataclasses import replace
from pathlib import Path

from ...findings.finding import Finding
from ...findings.known import find_listed, listed_bugs
from ...findings.reduction import reducer_for
from ...findings.triage import reduce_finding
from ...graph.errors import InputError
from ..campaign.console import notify
from ..configuration import assembly
from ..configuration.inheriting import config_for, with_frontend_of
from ..configuration.overrides import parse_with_overrides
from ..store.inputs import single_case
from ..store.run_folder import check_unused, dated_folder


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="graphcov reduce", description="Shrinks a failing case, and writes its reproducer."
    )
    parser.add_argument(
        "path", type=Path, metavar="PATH", help="a case, a finding's folder or a run"
    )
    parser.add_argument("--index", type=int, help="which case of a run")
    parser.add_argument("--to", type=Path, metavar="DIR", help="default: a dated folder under out/")
    parser.add_argument("--seconds", type=float, default=600, help="time budget (default: 600)")
    options, overrides = parse_with_overrides(parser, arguments)
    if not options.seconds > 0:
        raise InputError(f"--seconds {options.seconds:g} leaves no time; give a number above 0")
    folder = options.to or dated_folder("reduced")
    check_unused(folder, "--to ")
    chosen = single_case(options.path, options.index)
    case = chosen.case
    config = with_frontend_of([case], config_for([options.path], overrides))
    with assembly.create_runner(config, assembly.find_compiler(config), workers=1) as runner:
        assembly.start_runner(runner, notify)
        outcome = runner.run(case)
        if not outcome.failed:
            raise InputError(
                f"{chosen.name} is {outcome.verdict} on {runner.compiler.title}, so there is "
                f"no failure to reduce. {outcome.headline}".rstrip()
            )
        reducer = reducer_for(runner, case, outcome, options.seconds)
        signature = replace(reducer.identify(), target=reducer.target_group())
        bugs = listed_bugs(runner.compiler.name, runner.compiler.build.version)
        finding = Finding(
            signature, folder, case, listed=find_listed(bugs, signature, reducer.outcome)
        )
        finding.add_names(signature, replace(reducer.former, target=signature.target))
        reduce_finding(finding, reducer, runner)
    remarks = [
        finding.facts["harm"],
        "culprit_pass" in finding.facts and f"the pass to blame is {finding.facts['culprit_pass']}",
        finding.listed and f"listed as {finding.listed}",
    ]
    print(
        f"{finding.signature}\n{'; '.join(filter(None, remarks))}\n"
        f"{case.vertices} vertices became {reducer.case.vertices} in {reducer.runs} runs"
        f"{'' if reducer.is_minimal else f', when {reducer.obstacle}'}. See {folder}"
    )
    return 0
