"""The commands' arguments and options."""

import argparse
from collections.abc import Callable, Sequence
from typing import Any

from . import commands, hand_commands
from .query.hits import METRICS
from .query.verdicts import METHODS

_REPEATED: dict[str, Any] = {"action": "extend", "nargs": 1, "default": []}


def parsed(arguments: Sequence[str] | None) -> dict[str, Any]:
    """The function that runs it is under "command"."""
    parser = _parser()
    known, rest = parser.parse_known_args(arguments)
    options = vars(known)
    # argparse gives up on a list of names when an option stands among them.
    lists = [options[name] for name in ("sources", "images", "names") if name in options]
    if rest and (not lists or any(word.startswith("-") for word in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    for names in lists:
        names += rest
    return options


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="samehand",
        suggest_on_error=True,
        description="Find the pages in an archive that are in the same hand.",
    )
    parser.add_argument(
        "--version", action=_Version, nargs=0, default=argparse.SUPPRESS, help="show it and exit"
    )
    subcommands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Callable[..., int | None], archive: bool = True) -> argparse.ArgumentParser:
        made = subcommands.add_parser(run.__name__, help=run.__doc__, description=run.__doc__)
        made.set_defaults(command=run)
        if archive:
            made.add_argument("archive", metavar="ARCHIVE", help="a folder, or s3://bucket/prefix")
        return made

    ingest = command(commands.ingest)
    ingest.add_argument(
        "sources", metavar="SOURCE", nargs="*", help="a scan, a folder, s3://... or a IIIF URL"
    )
    ingest.add_argument("--watch", action="store_true", help="go on, taking scans as they arrive")
    ingest.add_argument(
        "--metadata", metavar="FILE.csv", help="your columns, beside one named path"
    )
    ingest.add_argument("--document", choices=["file", "folder"], help="what makes a document")
    _add_workers(ingest)
    _add_address(ingest)
    ingest.add_argument("--retry-failed", action="store_true", help="read failed files again")
    _add_no_refit(ingest)

    search = command(commands.search)
    _add_query(search)
    search.add_argument("--where", metavar="CONDITION", help="such as 'date>=1914'", **_REPEATED)
    search.add_argument("--other-documents", action="store_true", help="not the query's own")
    search.add_argument("--group", metavar="COLUMN", help="one hit for each document or writer")
    _add_ranking(search)
    search.add_argument("--strength", action="store_true", help="say how strong each match is")
    _add_report(search)
    _add_json(form := search.add_mutually_exclusive_group())
    form.add_argument("--csv", dest="as_csv", action="store_true", help="print CSV")

    neighbours = command(commands.neighbours)
    neighbours.add_argument("--out", metavar="FILE.csv", help="default: standard output")
    _add_ranking(neighbours)

    _add_hand_commands(command)

    serve = command(commands.serve)
    serve.add_argument("--host", default="127.0.0.1", help="any but loopback needs a token")
    serve.add_argument("--port", type=_port, default=8000, help="default: 8000. 0 takes a free one")
    serve.add_argument(
        "--watch", dest="watched", metavar="SOURCE", help="ingest it too", **_REPEATED
    )
    _add_no_refit(serve)
    _add_address(serve)
    serve.add_argument(
        "--partitions", type=_count, metavar="N", help="default: by the archive's size"
    )
    serve.add_argument("--replicas", type=_count, metavar="N", help="of each (default: 2)")

    node = command(commands.node, archive=False)
    node.add_argument("--join", metavar="HOST:PORT", help="the head. Without it, this is the head")
    node.add_argument("--host", help="its address on the cluster's network. The head needs it")
    node.add_argument("--port", type=_port, help="the head's (default: 6379)")
    node.add_argument("--cores", type=_whole, metavar="N", help="to offer (default: all)")

    status = command(commands.status)
    status.add_argument(
        "--list", dest="listed", action="store_true", help="list skipped and failed pages, and why"
    )
    _add_json(status)

    _add_json(command(commands.pages))

    remove = command(commands.remove)
    remove.add_argument("names", metavar="PAGE", nargs="+", help="an id, a file, a folder or a URL")
    remove.add_argument("--page", type=_count, metavar="N", help="only this page of the file")
    remove.add_argument(
        "--undo", action="store_true", help="let the next ingestion take them again"
    )

    _add_workers(refit := command(commands.refit))
    _add_address(refit)
    command(commands.compact)
    command(commands.check)

    inspect = command(commands.inspect, archive=False)
    inspect.add_argument("image", metavar="IMAGE")
    inspect.add_argument("--out", metavar="FILE.png", help="default: IMAGE's name + .inspect.png")
    inspect.add_argument("--page", type=_count, default=1, metavar="N", help="default: 1")

    evaluate = command(commands.evaluate, archive=False)
    evaluate.add_argument("labels", metavar="LABELS.csv", help="with the columns path and writer")
    _add_metric(evaluate)
    _add_json(evaluate)
    evaluate.add_argument("--html", metavar="FILE.html", help="write a report with plots")
    evaluate.add_argument(
        "--experiments", action="store_true", help="also score Bulacu's features and combinations"
    )
    _add_workers(evaluate)

    demo = command(commands.demo, archive=False)
    demo.add_argument("--serve", action="store_true", help="open the web page on such pages")
    demo.add_argument("--port", type=_port, default=0, help="for --serve. Default: a free one")
    return parser


def _add_hand_commands(command: Callable[..., argparse.ArgumentParser]) -> None:
    label = command(hand_commands.label)
    label.add_argument(
        "names", metavar="LABELS.csv|PAGE", nargs="+", help="a page is an id, a file or a folder"
    )
    either = label.add_mutually_exclusive_group()
    either.add_argument("--writer", metavar="NAME", help="of the pages that are named")
    either.add_argument("--clear", action="store_true", help="unlabel the pages that are named")
    label.add_argument("--page", type=_count, metavar="N", help="only this page of the file")

    _add_json(command(hand_commands.writers))

    _add_query(identify := command(hand_commands.identify))
    identify.add_argument("--method", choices=METHODS, default="nearest", help="default: nearest")
    identify.add_argument("--top", type=_count, default=3, metavar="K", help="candidates (3)")
    identify.add_argument("--figures", metavar="FILE.png", help="draw curvature-svm's votes")
    _add_json(identify)

    compare = command(hand_commands.compare, archive=False)
    for side in "ab":
        compare.add_argument(side, metavar=side.upper(), help="a scan, or a stored page's id")
        compare.add_argument(f"--page-{side}", type=_count, metavar="N", help="of that file")
    compare.add_argument("--archive", help="the reference population, for a likelihood ratio")
    compare.add_argument("--where", metavar="CONDITION", help="narrow the population", **_REPEATED)
    _add_report(compare)
    _add_json(compare)

    group = command(hand_commands.group)
    group.add_argument("--out", metavar="FILE.csv", help="default: standard output")
    _add_workers(group)
    _add_json(group)

    changes = command(hand_commands.changes)
    changes.add_argument("document", metavar="DOCUMENT", help="its name, or a file or a folder")
    changes.add_argument("--plot", metavar="FILE.png", help="draw the plot as a picture too")
    _add_json(changes)


def _add_query(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("images", metavar="IMAGE", nargs="*", help="several are pooled as one hand")
    parser.add_argument("--id", dest="ids", metavar="ID", help="a stored page", **_REPEATED)
    parser.add_argument("--page", type=_count, metavar="N", help="use only this page of the file")
    parser.add_argument("--region", metavar="X,Y,W,H", help="in the scan's pixels")


def _add_report(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--report", metavar="FILE.html", help="write a report with pictures too")


def _add_workers(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--workers", type=_count, metavar="N", help="default: one a core")


def _add_address(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--address", metavar="HOST:PORT", help="use the Ray cluster with this head")


def _add_no_refit(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-refit", dest="refit", action="store_false", help="keep the model")


def _add_json(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--json", dest="as_json", action="store_true", help="print JSON")


def _add_ranking(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--top", type=_count, default=10, metavar="K", help="hits (default: 10)")
    _add_metric(parser)


def _add_metric(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--metric", choices=METRICS, default="fitted", help="default: fitted")
    parser.add_argument(
        "--no-rerank", dest="rerank", action="store_false", help="rank by plain distance"
    )


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)


def _whole(text: str) -> int:
    return 0 if text == "0" else _count(text)


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
        # Importing this for every command would double the time of `--help`.
        from importlib.metadata import version

        print(f"samehand {version('samehand')}")
        parser.exit()
