"""Imported once by the fork server: the slow part of starting any of Shunter's processes."""

import gc
from importlib import import_module

from shunter.shared import prompts
from shunter.shared.config.section import Section
from shunter.shared.operations.wire import Request
from shunter.shared.records.base import Data
from shunter.shared.runtime import Runtime
from shunter.shared.store.jobs import Job
from shunter.web.app import build_app
from support.processes import KINDS


def _build(model):
    model.model_rebuild()
    for subclass in model.__subclasses__():
        _build(subclass)


for module in (*(f"{kind}.main" for kind in KINDS), *(f"worker.jobs.{job}" for job in Job)):
    import_module(f"shunter.{module}")
for base in (Data, Request, Section):
    _build(base)
prompts.render("trigger")
build_app(Runtime.open({"SHUNTER_CONFIG": "/dev/null"}))
gc.freeze()
