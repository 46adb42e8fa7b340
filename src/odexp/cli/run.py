"""`odexp KEY=VALUE...` starts a run, a sweep or a search."""

import argparse
import textwrap
from typing import Any

_EXAMPLES = """examples:
  odexp +experiment=param_sweep                  the main job, on synthetic photographs
  odexp dataset=drions detector=structured_forest budget=paper
  odexp detector=lfsa detector.n_atoms=30,90     a list of values makes a sweep
  odexp predict photos/ --out results/"""


class _Help(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from odexp.runs.config.composition import config_groups, experiment_files

        groups = {"+experiment": sorted(experiment_files())} | config_groups()
        lines = (f"{name + '=':<14}{', '.join(choices)}" for name, choices in groups.items())
        wrapped = (textwrap.fill(line, 100, initial_indent="  ", subsequent_indent=" " * 16) for line in lines)
        parser.epilog = "choices:\n" + "\n".join(wrapped) + "\n\n" + _EXAMPLES
        parser.print_help()
        parser.exit()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="Hydra overrides")
    parser.add_argument("-h", "--help", action=_Help, nargs=0, help="show this help")
    parser.add_argument("-c", "--cfg", action="store_true", help="print the config; run nothing")
    # Hydra's users type this from habit; a list of values is a sweep with or without it.
    parser.add_argument("-m", "--multirun", action="store_true", help=argparse.SUPPRESS)


def run(args: argparse.Namespace) -> int:
    if args.cfg:
        _print_config([word for word in args.overrides if word != "job"])  # Hydra's users type `--cfg job`.
        return 0

    from odexp.runs.job import run_job

    summary = run_job(args.overrides)
    from odexp.cli.printing import print_summary

    status = print_summary(summary)
    if summary.wants_leaderboard:
        from odexp.cli.report import finish_leaderboard

        finish_leaderboard(summary)
    return status


def _print_config(words: list[str]) -> None:
    import yaml

    from odexp.runs.config.composition import Composer
    from odexp.runs.config.overrides import parse_overrides
    from odexp.runs.stores.secrets import redact

    overrides = parse_overrides(words)
    config = Composer(overrides.experiment).unresolved(overrides.pinned)
    print(redact(yaml.safe_dump(config, sort_keys=False, allow_unicode=True)), end="")
