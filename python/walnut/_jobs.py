"""The commands that start from a log or a file, and not from a model."""

from __future__ import annotations

from typing import TYPE_CHECKING

from walnut import _arrays, _native, _runtime, _sources
from walnut._arrays import PathLike
from walnut._model import Model, summarised
from walnut._native import Job
from walnut._options import documented, spelled
from walnut._results import Summary
from walnut._runtime import Progress, reporting
from walnut._sources import Data

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from walnut import _keywords


@documented(Job.TRAIN)
def train(data: Data, *, progress: Progress = None, **options: Unpack[_keywords.TrainOptions]) -> Model:
    """Reads a log of who touched what, tunes the settings that are left out, and fits a model on all of it.

    `data` is a path or a list of them, a pandas or Polars frame, an Arrow table, a DuckDB result, a dict of columns, or
    a SciPy matrix of users by items. Its columns are found unaided, and the model's `summary` says which were used.
    With walnut-rec[formats], a path may also be Parquet, a workbook, or a database to run `query` on.

    `progress` is True for a bar and that summary, False for silence, or a function of (stage, done, total). By default
    they show in a terminal or a notebook.
    """
    given, source = spelled(Job.TRAIN, options), _sources.log_source(data, "data")
    with reporting(progress) as report:
        native, said = _native.train(source, given, report)
    return Model(native, summarised(said, show=_runtime.is_shown(progress)))


def load(path: PathLike, *, mmap: bool = True) -> Model:
    """Opens a model that Python or the command saved, and checks every byte of it.

    Processes that map one file share its memory. Saving over such a file is safe, but writing into it, as `cp` does, is
    not: with mmap=False the model is a private copy.
    """
    return Model(_native.Model.load(_arrays.path(path, "path"), bool(mmap)))


@documented(Job.EVALUATE)
def evaluate(data: Data, *, progress: Progress = None, **options: Unpack[_keywords.EvaluateOptions]) -> Summary:
    """Holds out part of a log, trains on the rest and scores that model beside the baselines.

    With several kinds, as in model=["wals", "sequence"], the summary has each one's scores under "models".
    """
    given, source = spelled(Job.EVALUATE, options), _sources.log_source(data, "data")
    with reporting(progress) as report:
        said = _native.evaluate_by_split(source, given, report)
    return summarised(said)


@documented(Job.INSPECT)
def inspect(data: Data | Model, *, progress: Progress = None, **options: Unpack[_keywords.InspectOptions]) -> Summary:
    """What Walnut understands of a log, or what a model or its file holds."""
    given = spelled(Job.INSPECT, options)
    if isinstance(data, Model):
        return data.inspect()
    source = _sources.log_source(data, "data")
    if isinstance(source, list) and len(source) == 1 and _native.Model.is_model_file(source[0]):
        return Model(_native.Model.load(source[0], True)).inspect()
    with reporting(progress) as report:
        said = _native.inspect_log(source, given, report)
    return summarised(said)


@documented(Job.SAMPLE)
def sample(output: PathLike, *, progress: Progress = None, **options: Unpack[_keywords.SampleOptions]) -> Summary:
    """Writes a synthetic log as CSV, with the columns user, item and time."""
    with reporting(progress) as report:
        said = _native.sample(spelled(Job.SAMPLE, {"output": output, **options}), report)
    return summarised(said)
