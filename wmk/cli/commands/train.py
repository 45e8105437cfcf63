"""`wmk train`."""

from typing import Annotated

from wmk.cli import options as o
from wmk.cli.detectors import set_up
from wmk.cli.output.streams import output, refuse_overwriting, tell
from wmk.evaluation import training
from wmk.inputs.options import ReadOptions
from wmk.inputs.reader import Reader


def train(
    paths: o.Paths,
    key: o.Key = None,
    key_file: o.KeyFile = None,
    scheme: o.Scheme = None,
    param: o.Params = None,
    tokenizer: o.Tokenizer = None,
    config: o.Config = None,
    watermark: o.WatermarkName = None,
    field: o.Field = None,
    where: o.Where = None,
    input_format: o.InputFormat = None,
    encoding: o.Encoding = "utf-8",
    prior: Annotated[
        float, o.flag(o.SCORING, "Give the chance that a text is marked, before it is read.")
    ] = 0.5,
    l2: Annotated[
        float, o.flag(o.SCORING, "Raise this to fit fewer links between layers, for little text.")
    ] = 30.0,
    output_path: o.Output = None,
) -> None:
    """Fit the Bayesian score's parameters to marked text. They do not reveal the key."""
    selection = o.select(key, key_file, scheme, param, tokenizer, config, watermark)
    refuse_overwriting(output_path, [*paths, *selection.own_files])
    setup = set_up(selection, only_one=True)
    documents = Reader(
        ReadOptions(
            field=field,
            where=where,
            input_format=input_format,
            encoding=encoding,
            own_files=selection.own_files,
        )
    ).read(paths)
    params, tokens = training.train(setup, documents, l2=l2, prior=prior)
    with output(output_path) as out:
        out.write(params.to_json())
    tell(f"Fitted {params.depth} layers on {tokens:,} tokens. Give --bayesian-params the file.")
