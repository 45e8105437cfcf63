"""`wmk train`."""

from typing import Annotated

from wmk.cli.flags.declaring import SCORING, flag
from wmk.cli.flags.input import Paths, RecordFlags
from wmk.cli.flags.output import Output
from wmk.cli.flags.scoring import ScoringFlags
from wmk.cli.flags.watermark import WatermarkFlags
from wmk.cli.output.streams import tell, warn
from wmk.core.files import output, refuse_overwriting
from wmk.detector import Setup
from wmk.evaluation import training
from wmk.inputs.reader import Reader


def train(
    paths: Paths,
    marks: WatermarkFlags,
    inputs: RecordFlags,
    prior: Annotated[
        float, flag(SCORING, "Give the chance that a text is marked, before it is read.")
    ] = 0.5,
    l2: Annotated[
        float, flag(SCORING, "Raise this to fit fewer links between layers, for little text.")
    ] = 30.0,
    output_path: Output = None,
) -> None:
    """Fit the Bayesian score's parameters to marked text. They do not reveal the key.

    wmk train marked.jsonl -o params.json
    """
    selection = marks.selection()
    refuse_overwriting(output_path, [*paths, *selection.own_files])
    settings = ScoringFlags().settings(selection.config.detect)
    setup = Setup.of([selection.one_watermark()], settings)
    if warning := selection.one_watermark_warning():
        warn(warning)
    documents = Reader(inputs.read_options(selection.own_files)).read(paths)
    params, tokens = training.train(setup, documents, l2=l2, prior=prior)
    with output(output_path) as out:
        out.write(params.to_json())
    tell(f"Fitted {params.depth} layers on {tokens:,} tokens. Give --bayesian-params the file.")
