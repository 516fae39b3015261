"""A run with `findings.fixed_in`, after which its findings are tried on that later release."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from packaging.version import InvalidVersion, Version
from tqdm import tqdm

from ...compilers.releases import is_named, parse_version
from ...conf.schema import Config
from ...findings.confirmation import FATES, confirm
from ...findings.finding import Finding
from ...findings.search import fingerprint
from ...graph.case_file import read_case
from ...graph.errors import InputError
from ..campaign.trial import run_trial
from ..configuration import assembly
from ..configuration.inheriting import create_adapted_runner, without_absent_passes
from ..configuration.versions import VERSION, at_release, check_no_place, release_named
from ..store.confirmed import Confirmed, finding_folders, read_confirmed, write_confirmed
from ..store.run_folder import check_unused, claimed, dated_folder, read_state

__all__ = []  # internal

FIXED_IN = "findings.fixed_in"


def run_on_releases(config: Config, *, name: str | None, resume: bool) -> dict[str, Any]:
    """`run_trial`, which records the release that a series means, and then the confirmation."""
    if config.protocol == "none":
        if config.findings.fixed_in is not None:
            raise InputError(f"protocol=none has no findings to confirm; omit {FIXED_IN}")
        return run_trial(config, name=name, resume=resume)
    if config.out and not resume:
        check_unused(Path(config.out).expanduser())  # before anything is installed
    config = _with_exact_release(config, resume)
    if config.findings.fixed_in is None:
        return run_trial(config, name=name, resume=resume)
    out = config.out or str(dated_folder(name or "custom"))
    config, path = replace(config, out=out), Path(out).expanduser()
    later = _later_release(config, path, resume)
    state = run_trial(config, name=name, resume=resume)
    with claimed(path):
        confirmed = _confirm_run(path, config, later)
    counts = Counter(each.fate for each in confirmed.findings.values())
    fates = ", ".join(f"{counts[fate]} {fate}" for fate in FATES if counts[fate])
    print(f"{f'In {later}':11} {fates or 'no findings to try'}", flush=True)
    return state


def _with_exact_release(config: Config, resume: bool) -> Config:
    named = config.compiler.get("version")
    if named is None or not (compiler := assembly.outline_compiler(config)).releases:
        return config
    check_no_place(config, VERSION)
    recorded = read_state(Path(str(config.out)).expanduser())["config"] if resume else {}
    earlier = recorded.get("compiler", {}).get("version")
    kept = _if_named(earlier, named, VERSION)
    return at_release(config, kept or release_named(compiler, named, VERSION))


def _if_named(recorded: object, named: object, key: str) -> Version | None:
    """A run stays with its release, even if the series has a newer one by now."""
    release = None if recorded is None else parse_version(recorded, key)
    return release if release and is_named(release, parse_version(named, key)) else None


def _later_release(config: Config, path: Path, resume: bool) -> Version:
    """Checked and installed before the run, whose hours would otherwise end in an error."""
    named, earlier = config.findings.fixed_in, read_confirmed(path) if resume else None
    if earlier and (kept := _if_named(earlier.release, named, FIXED_IN)):
        return kept
    later = release_named(assembly.outline_compiler(config), named, FIXED_IN)
    own = config.compiler.get("version") or assembly.find_compiler(config).build.version
    if not _is_older(own, later):
        raise InputError(f"{FIXED_IN}={named} is no later than {own}, which is under test")
    assembly.find_compiler(without_absent_passes(at_release(config, later)))
    return later


def _is_older(version: str, later: Version) -> bool:
    try:
        return Version(version) < later
    except InvalidVersion:  # a user's own build may call itself anything
        return True


def _confirm_run(path: Path, config: Config, later: Version) -> Confirmed:
    """Only of the findings that are new, or have been reduced further, since the last time."""
    folders = {each.name: each for each in finding_folders(path)}
    cases = {name: read_case(folder / "case.json") for name, folder in folders.items()}
    digests = {name: fingerprint(case).hex()[:20] for name, case in cases.items()}
    earlier = read_confirmed(path)
    kept = earlier.findings if earlier and earlier.release == str(later) else {}
    done = {x: kept[x] for x in kept if earlier and earlier.cases[x] == digests.get(x)}
    confirmed = Confirmed(release=str(later), findings=done, cases=digests)
    if waiting := [name for name in folders if name not in done]:
        verdicts = {name: Finding.read(folders[name]).signature.verdict for name in waiting}
        threads = ThreadPoolExecutor(assembly.count_workers(config))
        with (
            create_adapted_runner(config) as old,
            create_adapted_runner(at_release(config, later)) as new,
        ):
            try:
                results = threads.map(lambda x: confirm(cases[x], verdicts[x], old, new), waiting)
                shown = tqdm(results, total=len(waiting), unit="finding", disable=None, leave=False)
                for name, result in zip(waiting, shown, strict=True):
                    done[name] = result
                    write_confirmed(path, confirmed)
            finally:
                threads.shutdown(wait=False, cancel_futures=True)
    write_confirmed(path, confirmed)
    return confirmed
