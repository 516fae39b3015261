"""The API to write programs against. docs/api.md describes it."""

from ..compilers.blame import Blame
from ..compilers.errors import Diagnosis, ErrorRules, Raised
from ..compilers.protocol import Build, Compiler
from ..compilers.releases import Releases
from ..compilers.tvm import Tvm
from ..coverage.source_tree import SourceTree
from ..experiments import analysis
from ..experiments.campaign.trial import run_trial
from ..experiments.configuration.assembly import find_compiler
from ..experiments.configuration.composing import compose_config
from ..findings.picture import draw_graph
from ..frontends.writing.script import Script, checked_script, leaf_sources
from ..frontends.writing.source import UnsupportedError, literal
from ..generators.operator_pool import OperatorPool
from ..generators.protocol import Conditions, ExhaustedError, Feedback, Generator
from ..graph.builder import GraphBuilder, Value
from ..graph.case_file import read_case, read_records, write_case
from ..graph.errors import InputError, InvalidGraphError
from ..graph.model import Case, Graph, Node
from ..graph.tensors import Draw, Leaf, TensorType
from ..graph.values import Evaluated, evaluate_case
from ..runner.cases import Runner
from ..runner.fork_server import Sandbox
from ..runner.outcome import Outcome

__all__ = [
    "Blame",
    "Build",
    "Case",
    "Compiler",
    "Conditions",
    "Diagnosis",
    "Draw",
    "ErrorRules",
    "Evaluated",
    "ExhaustedError",
    "Feedback",
    "Generator",
    "Graph",
    "GraphBuilder",
    "InputError",
    "InvalidGraphError",
    "Leaf",
    "Node",
    "OperatorPool",
    "Outcome",
    "Raised",
    "Releases",
    "Runner",
    "Sandbox",
    "Script",
    "SourceTree",
    "TensorType",
    "Tvm",
    "UnsupportedError",
    "Value",
    "analysis",
    "checked_script",
    "compose_config",
    "draw_graph",
    "evaluate_case",
    "find_compiler",
    "leaf_sources",
    "literal",
    "read_case",
    "read_records",
    "run_trial",
    "write_case",
]
