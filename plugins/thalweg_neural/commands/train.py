"""`thalweg train`: a table in, a model out."""

import secrets
from pathlib import Path
from typing import Annotated

import attrs
import typer

import thalweg
from thalweg.files import check_output
from thalweg.terminal import ForceFlag, JsonFlag, note, print_json, progress
from thalweg_neural.commands.flags import Command, option_flags
from thalweg_neural.datasets.catalogue import PROBEN1, SHIPPED
from thalweg_neural.options import MOST_MEMBERS, NetworkOptions
from thalweg_neural.preparation.options import ColumnOptions
from thalweg_neural.tables import ReadOptions, read_table


@option_flags
def train(
    data: Annotated[str, typer.Argument(help="A table file, a .dt file, or a name such as iris.")],
    *,
    algorithm: Annotated[
        str | None,
        typer.Option("--algorithm", "-a", metavar="SPEC", help="Train with this algorithm."),
    ] = None,
    budget: Annotated[
        int | None, typer.Option(min=1, help="Evaluations to spend on each network.")
    ] = None,
    members: Annotated[
        int | None, typer.Option(min=1, max=MOST_MEMBERS, help="Networks to average.")
    ] = None,
    folds: Annotated[
        int | None, typer.Option(min=2, help="Cross-validate, then train on all rows.")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Makes the result repeatable.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="MODEL", help="Save the model here.")] = None,
    force: ForceFlag = False,
    json: JsonFlag = False,
    columns: ColumnOptions,
    reading: ReadOptions,
    network: NetworkOptions,
    given: frozenset[str],
) -> None:
    """Train a neural network on a table, and test it beside simple baselines.

    The networks and their trainer are chosen from the data, unless you set some yourself.

    Examples:
      thalweg train houses.csv --target price --out houses.json
      thalweg train iris -a trainlm --hidden 6 --folds 5
    """
    # Imported here, since every command's start would pay for them.
    from thalweg_neural.datasets.named import load_dataset
    from thalweg_neural.models.assessment import assess, plan_splits
    from thalweg_neural.models.file import OPENING, save_model
    from thalweg_neural.models.summary import show_summary, summary_document
    from thalweg_neural.preparation.examples import from_dataset, from_table
    from thalweg_neural.training.trainer import Recipe

    if out:
        check_output(out, OPENING, force=force, inputs=[data])
    shaped = given & attrs.fields_dict(NetworkOptions).keys() - {"split", "test"}
    recipe = Recipe(network if shaped else None, algorithm, budget, members)
    seed = secrets.randbelow(10**6) if seed is None else seed
    if data not in SHIPPED | PROBEN1 and not data.lower().endswith(".dt"):
        examples = from_table(read_table(Path(data), reading), columns)
    elif reading == ReadOptions() and columns == ColumnOptions(outliers=columns.outliers):
        examples = from_dataset(load_dataset(data), columns.outliers == "tame")
    else:
        raise thalweg.InputError(
            f"{data} has its inputs and targets fixed. Leave out the options for columns and "
            "reading, which are for tables."
        )
    splits = plan_splits(examples, network, folds, seed)
    with progress(100, "Training") as advance:
        assessment = assess(examples, splits, recipe, seed, lambda share: advance(100 * share))
    if out:
        save_model(attrs.evolve(assessment.model, missing=reading.missing), out)
    if json:
        print_json(summary_document(examples, assessment, seed))
    else:
        show_summary(examples, assessment, seed)
        note(f"Saved {out}." if out else f"To keep this model, add --seed {seed} --out MODEL.json")


@thalweg.hookimpl
def thalweg_command() -> Command:
    """Register `train`."""
    return train
