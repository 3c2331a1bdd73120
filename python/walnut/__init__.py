"""A fast recommender that tunes itself, and the operators it is built on.

>>> model = walnut.train(frame)
>>> model.recommend("alice", n=5)
"""

from walnut import _native, ops
from walnut._arrays import LodArray
from walnut._errors import Error, Refused, WalnutWarning
from walnut._graph import Gradient, Graph, Node, Value
from walnut._jobs import evaluate, inspect, load, sample, train
from walnut._model import Model
from walnut._native import Handle
from walnut._operator import Operator
from walnut._results import Explanation, Ranking, Rankings, Scored, SeenItem, Summary, UserHistory
from walnut._rnn import RnnCell, quantize_weights
from walnut._runtime import Progress, set_threads, simd_target
from walnut._session import Session
from walnut._table import Table, clear_tables
from walnut._wals import Projection, SparseEntries, WalsLoss, WalsModel

__version__: str = _native.version()

__all__ = [
    "Error",
    "Explanation",
    "Gradient",
    "Graph",
    "Handle",
    "LodArray",
    "Model",
    "Node",
    "Operator",
    "Progress",
    "Projection",
    "Ranking",
    "Rankings",
    "Refused",
    "RnnCell",
    "Scored",
    "SeenItem",
    "Session",
    "SparseEntries",
    "Summary",
    "Table",
    "UserHistory",
    "Value",
    "WalnutWarning",
    "WalsLoss",
    "WalsModel",
    "clear_tables",
    "evaluate",
    "inspect",
    "load",
    "ops",
    "quantize_weights",
    "sample",
    "set_threads",
    "simd_target",
    "train",
]

# Tracebacks and pickles then use the public names, which leaves the private modules free to move.
for _name in __all__:
    if isinstance(globals()[_name], type):
        globals()[_name].__module__ = __name__
