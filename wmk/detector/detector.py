"""The library's detector: arguments become settings, and `Examiner` does the work."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from operator import attrgetter, length_hint
from pathlib import Path
from typing import Any

from wmk.config.files import Config, find_config
from wmk.config.selection import Selection
from wmk.core.devices import Device, checked_device
from wmk.core.errors import WmkError
from wmk.core.kernel_choice import repeated
from wmk.detector.arguments import PathLike, TextOrIds, as_document, as_documents, as_paths
from wmk.detector.background import with_background
from wmk.detector.examiner import Examiner, raise_if_error
from wmk.detector.gate.rules import Expectation, Gate
from wmk.detector.hypotheses import Setup
from wmk.detector.pipeline import examine_all
from wmk.detector.result import Finding, Result
from wmk.detector.scan.run import Execution, Run
from wmk.detector.settings import DEFAULT_ALPHA, DEFAULT_MIN_TOKENS, DEFAULT_TEMPERATURE, Settings
from wmk.inputs.document import Prompt
from wmk.inputs.options import ReadOptions
from wmk.labels.c2pa_verifier import read_trust
from wmk.schemes.keys import KeyLike
from wmk.schemes.watermark import Watermark
from wmk.scoring.repetition.tracker import RepetitionSettings
from wmk.scoring.scores.bayesian_params import load_params

_CALLS_FORETOLD = 64  # by each call after the first


class Scan(Iterator[Result]):
    """The results of `Detector.scan`, in order, as they are found."""

    def __init__(self, run: Run[list[Result]]) -> None:
        self._summary = run.summary
        self._results = self._all(run)

    @staticmethod
    def _all(run: Run[list[Result]]) -> Iterator[Result]:
        for scanned in run:
            yield from scanned.piece or ()
        run.save_baseline()

    def __next__(self) -> Result:
        return next(self._results)

    @property
    def summary(self) -> dict[str, Any]:
        """As in `--format json`, with the files passed over. It is whole after the last result.

        A gate must not pass on a part of the input. So with one, asking for the summary finishes
        the scan, and keeps the results that have not been taken yet.
        """
        if self._summary.gate.is_set:
            self._results = iter(list(self._results))
        return self._summary.to_dict()


class Detector:
    """Looks for one or more watermarks. Each argument means what its flag of `wmk detect` does.

    >>> Detector(key=42).detect([5, 8, 13, 21, 34, 55]).verdict
    'inconclusive'

    It can be pickled, for other processes. The pickle holds its keys.

    Args:
        watermarks: What to look for. Or give `key`, with `scheme`, `params` and `tokenizer`; or a
            `config` file. With none of these, `WMK_KEY` and the nearest wmk.toml are used.
        alpha: The largest p-value that counts as detected.
        min_tokens: A text with fewer scored tokens is `inconclusive`, unless it is detected.
        score: `mean`, `weighted-mean` (the default) or `bayesian`, for the tournament schemes.
        bayesian_params: A file from `wmk train`, or a transformers `BayesianDetectorModel` folder.
        repetition: The repetition tracker's settings, by name.
        locate: Search for marked passages, and report them as `spans`. By default, only texts of
            100 scored tokens or more are searched.
        clean: Also score restored copies of a text that was reformatted or tampered with.
        logprobs: Weight positions by the logprobs that a record holds.
        model: Score with this causal language model, at `temperature`. It needs the torch extra.
        prompt: For `model`, the prompt of any text that has none of its own.
        raw: Give `model` its prompts without the chat template.
        background: Files or folders of unmarked text, whose common n-grams are not scored.
        device: Where to score, and to run `model`. `auto` takes a CUDA GPU where that helps.
        trust: Files of certificates, to trust as C2PA signers beside the built-in lists.

    Raises:
        WmkError: There is no key, or a setting is not valid.
    """

    def __init__(
        self,
        watermarks: Watermark | Sequence[Watermark] | None = None,
        *,
        key: KeyLike | None = None,
        scheme: str | None = None,
        params: Mapping[str, Any] | None = None,
        tokenizer: str | None = None,
        config: PathLike | None = None,
        alpha: float = DEFAULT_ALPHA,
        min_tokens: int = DEFAULT_MIN_TOKENS,
        score: str | None = None,
        bayesian_params: PathLike | None = None,
        repetition: Mapping[str, int | str] | None = None,
        locate: bool | None = None,
        clean: bool = True,
        logprobs: bool = True,
        model: str | None = None,
        temperature: float = DEFAULT_TEMPERATURE,
        prompt: str | None = None,
        raw: bool = False,
        background: PathLike | Iterable[PathLike] = (),
        device: Device = "auto",
        trust: PathLike | Iterable[PathLike] = (),
    ) -> None:
        selection = None
        if watermarks is None:
            # A key given in code is a whole answer: the working folder must not change it.
            file = Config() if key is not None and config is None else find_config(config)
            selection = Selection(file, key, None, scheme, dict(params or {}), tokenizer)
            watermarks = selection.watermarks_for_library()
        elif any(given is not None for given in (key, scheme, params, tokenizer, config)):
            raise WmkError("give either watermarks, or key, scheme, params, tokenizer and config")
        chosen = list(watermarks) if isinstance(watermarks, Sequence) else [watermarks]
        if not chosen or not all(isinstance(watermark, Watermark) for watermark in chosen):
            raise WmkError("give a Watermark or a list of them, or write Detector(key=...)")
        settings = Settings(
            alpha=alpha,
            min_tokens=min_tokens,
            score=score,
            bayesian=None if bayesian_params is None else load_params(Path(bayesian_params)),
            repetition=RepetitionSettings.parse(repetition or {}),
            locate=locate,
            clean=clean,
            use_logprobs=logprobs,
            model=model,
            temperature=temperature,
            prompt=prompt,
            raw=raw,
            device=checked_device(device),
            trust=read_trust(as_paths(trust)),
        )
        setup = with_background(Setup.of(chosen, settings), as_paths(background), ReadOptions())
        self._examiner, self._calls = Examiner(setup, selection), 0

    def detect(self, text: TextOrIds, *, prompt: Prompt | None = None) -> Result:
        """Check one text or list of token ids. Raises `WmkError` if it cannot be read."""
        with repeated(self._expected_calls()):
            (finding,) = self._examiner.findings([as_document(text, prompt)])
        return raise_if_error(finding.result)

    def detect_many(
        self, texts: Iterable[TextOrIds], *, prompts: Iterable[Prompt | None] | None = None
    ) -> list[Result]:
        """Check each, in batches. One that cannot be read gets the verdict `error`."""
        expected = length_hint(texts) * self._expected_calls()
        found = examine_all(self._examiner.setup, as_documents(texts, prompts), expected)
        return list(map(attrgetter("result"), chain.from_iterable(found)))

    def detect_pooled(
        self, texts: Iterable[TextOrIds], *, prompts: Iterable[Prompt | None] | None = None
    ) -> Result:
        """Check them all as one text. Raises `WmkError` if any cannot be read."""
        return self._examiner.pooled(as_documents(texts, prompts))

    def scan(
        self,
        paths: PathLike | Iterable[PathLike],
        *,
        field: str | None = None,
        where: str | None = None,
        group_by: str | None = None,
        tenant_field: str | None = None,
        input_format: str | None = None,
        encoding: str | None = None,
        ocr: bool = False,
        include: Sequence[str] = (),
        exclude: Sequence[str] = (),
        expect: Expectation | None = None,
        healthy: PathLike | None = None,
        min_rate: float | None = None,
        min_judged: float | None = None,
        max_run: int | None = None,
        allow_predictable: bool = False,
        fail_on_repetition: bool = False,
        fail_fast: bool = False,
        fail_on_label: bool = False,
        baseline: PathLike | None = None,
        write_baseline: PathLike | None = None,
        jobs: int | None = None,
    ) -> Scan:
        """Check files and folders as `wmk detect` does. Each argument means what its flag does.

        A file or record that cannot be read gets the verdict `error`. With `expect`,
        `fail_on_repetition` or `fail_on_label`, the outcome is in `.summary["gate"]`. Without
        `jobs`, the scan stays in this process.
        """
        read_options = ReadOptions(
            field=field,
            where=where,
            group_by=group_by,
            tenant_field=tenant_field,
            input_format=input_format,
            encoding=encoding or "utf-8",
            encoding_is_given=bool(encoding),
            ocr=ocr,
            include=[include] if isinstance(include, str) else include,
            exclude=[exclude] if isinstance(exclude, str) else exclude,
            own_files=[Path(path) for path in (baseline, write_baseline) if path],
        )
        gate = Gate.of(
            self._examiner.setup.settings,
            expect=expect,
            healthy=Path(healthy) if healthy else None,
            min_rate=min_rate,
            min_judged=min_judged,
            max_run=max_run,
            allow_predictable=allow_predictable,
            fail_on_repetition=fail_on_repetition,
            fail_fast=fail_fast,
            fail_on_label=fail_on_label,
            baseline=Path(baseline) if baseline else None,
            write_baseline=Path(write_baseline) if write_baseline else None,
        )
        examiner = self._examiner.changed(tenants="named") if tenant_field else self._examiner
        run = examiner.scan(as_paths(paths), read_options, gate, _results, Execution(jobs=jobs))
        return Scan(run)

    def _expected_calls(self) -> int:
        """For choosing kernels. A detector that is called again is likely to be called often."""
        self._calls += 1
        return 1 + _CALLS_FORETOLD * (self._calls - 1)

    def __repr__(self) -> str:
        return f"Detector({list(self._examiner.setup.watermarks)!r})"


def examiner_of(detector: Detector) -> Examiner:
    """For wmk's own code. As an attribute, the engine would be part of the public API."""
    return detector._examiner


def _results(findings: Sequence[Finding]) -> list[Result]:
    return [finding.result for finding in findings]
