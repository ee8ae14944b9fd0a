"""The ``essential`` command. Each subcommand imports what it needs when it runs, so that ``--help`` is quick."""

from collections.abc import Sequence

from dyngraph.cli.console import new_app, run_command
from essential.cli.commands import demo, evaluate, events, fit, predict, rank
from essential.cli.compare import compare
from essential.cli.inputs import OF_LABELS, with_inputs

app = new_app("Predict essential proteins from sequences, an interaction network, expression and localization.")
app.command()(demo)
app.command()(with_inputs(predict))
app.command()(with_inputs(fit))
app.command()(with_inputs(evaluate))
for command in (rank, events):
    app.command()(
        with_inputs(
            command,
            without=(*OF_LABELS, "localization", "ontology", "features", "observe_every", "sequences", "references"),
        )
    )
app.command()(compare)


def main(arguments: Sequence[str] | None = None) -> None:
    run_command(app, "essential", arguments)
