"""Compares a kernel's configurations, and keeps those worth measuring."""

import dataclasses
import itertools
import json
import logging
import math
import numbers
import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from triton import Config
from triton.runtime import KernelInterface, driver

from .. import _gaps, _native
from .._errors import GfxlensError, GfxlensWarning, IncompleteError
from .._functions import Names, sweep_report
from .._inputs import StrPath
from .._reports import SweepReport
from ._catching import catch, parameters_of
from ._offline import Launch, autotuner_of, offline, target_of
from ._pruning import Lazy, is_on_amd_gpu, require_kernel
from ._workers import Outcome, compile_all, describe

# A number, an expression over the names of the arguments, or a function of them, as a grid is.
Amount: TypeAlias = int | str | Sequence[int] | Callable[[dict[str, Any]], Any]
Configs: TypeAlias = Iterable[Config | Mapping[str, Any]] | Mapping[str, Iterable[Any]]

_log = logging.getLogger("gfxlens.triton")

_SHORTLIST_SCHEMA = 1
_OPTIONS = ["num_warps", "num_stages", "num_ctas", "maxnreg"]


def sweep(
    kernel: KernelInterface | Callable[..., object],
    /,
    configs: Configs | None = None,
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
    *,
    gpu: str,
    grid: Amount | None = None,
    trips: Amount | None = None,
    iteration_flops: Amount | None = None,
    iteration_bytes: Amount | None = None,
    where: Names = (),
    name: str | None = None,
    compute_units: int | None = None,
    shortlist: StrPath | None = None,
    jobs: int | None = None,
    timeout: float | None = _native.DEFAULT_TIMEOUT,
    cache: bool = True,
    progress: Callable[[int, int], None] | None = None,
) -> SweepReport:
    """Compiles each configuration of a kernel for `gpu`, and compares them. `print` the `text`.

    `kernel` gets `args` and `kwargs` as in `compile`. Or it is a function that launches one: the
    first launch, or that of the kernel `name`, is caught and gives the arguments and the grid.
    `configs` are `Config`s or dicts, or a dict of lists that stands for their product. By default
    they are those of the kernel's autotuner. `progress` gets how many are done, and of how many.
    The rest is as in `gfxlens.sweep`, but the cache is Triton's own.
    """
    given = dict(gpu=gpu, compute_units=compute_units, jobs=jobs, shortlist=shortlist)
    _native.configurations(given | {"timeout": timeout})
    target, keywords = target_of(gpu), dict(kwargs or {})
    amounts = dict(trips=trips, iteration_flops=iteration_flops, iteration_bytes=iteration_bytes)
    with offline(target):
        plan = _Plan(kernel, tuple(args), keywords, name, amounts | {"grid": grid}, where)
        rows = plan.rows(configs)
    launches = {at: row.pop("launch") for at, row in enumerate(rows) if "launch" in row}
    outcomes = compile_all(
        launches, target, jobs=jobs, timeout=timeout, cache=cache, progress=progress
    )
    for at, (code, error, cached) in outcomes.items():
        rows[at] |= {"code": code and ("<triton>", code), "error": error, "cached": cached}
    fields, gaps, remarks = _native.sweep_compiled(rows, given)
    return _gaps.conclude(sweep_report(fields), gaps, [*plan.remarks, *remarks])


@dataclasses.dataclass
class _Plan:
    """From the caller's arguments to a launch for each configuration."""

    kernel: KernelInterface | Callable[..., object]
    args: tuple[Any, ...]
    keywords: dict[str, Any]
    name: str | None
    amounts: dict[str, Amount | None]
    where: Names
    remarks: dict[str, None] = dataclasses.field(default_factory=dict)

    def rows(self, configs: Configs | None) -> list[dict[str, Any]]:
        chosen = self._product(configs) if isinstance(configs, Mapping) else list(configs or ())
        first = self._launch(_values(chosen[0]) if chosen else {})
        tuner = autotuner_of(first.kernel)
        if configs is None:
            chosen = list(tuner.configs) if tuner else [{}]
        if len(chosen) > (limit := _native.MAX_CONFIGURATIONS):
            raise ValueError(f"there are {len(chosen)} configurations, and the limit is {limit}")
        rows = [row for each in chosen if (row := self._row(first, each))]
        if not rows:
            raise ValueError(f"none of the {len(chosen)} configurations meets the conditions")
        return rows

    def _product(self, lists: Mapping[str, Any]) -> list[Config | Mapping[str, Any]]:
        lists = {name: _listed(each) for name, each in lists.items()}
        named = self._launch({name: each[0] for name, each in lists.items() if each}).named()
        names = self._names(named | self.keywords)
        constants = {name: value for name, value in names.items() if name not in lists}
        try:
            given = {"vary": lists, "constants": constants, "where": self.where}
            found = _native.configurations(given)
        except ValueError as error:
            # A heuristic or the autotuner may still give that name.
            if "has no value; the names" not in str(error):
                raise
            found = _native.configurations({"vary": lists})
        # What is no number or text has come back as its `str`.
        objects = {name: {str(value): value for value in each} for name, each in lists.items()}
        return [{name: objects[name][str(value)] for name, value in it.items()} for it in found]

    def _launch(self, values: Mapping[str, Any]) -> Launch:
        if isinstance(self.kernel, KernelInterface):
            return Launch(self.kernel, self.args, self.keywords)
        if not callable(self.kernel):
            raise TypeError(f"kernel must be a kernel or a function, not {self.kernel!r}")
        return catch(self.kernel, self.args, {**self.keywords, **values}, self.name)

    def _left_over(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Those that the function does not take, and which so go to the kernel."""
        is_case = not isinstance(self.kernel, KernelInterface)
        taken = parameters_of(self.kernel, values) if is_case else {}
        return {name: value for name, value in values.items() if name not in taken}

    def _names(self, named: dict[str, Any]) -> dict[str, Any]:
        """What an expression can use."""
        plain = {name: getattr(it, "value", it) for name, it in (self.keywords | named).items()}
        return {name: it for name, it in plain.items() if isinstance(it, numbers.Integral | str)}

    def _row(self, first: Launch, config: Config | Mapping[str, Any]) -> dict[str, Any] | None:
        values = _values(config)
        own = self._left_over(self.keywords | values)
        try:
            caught = first if own.keys() >= values.keys() else self._launch(values)
            # The autotuner's first configuration gives what is not varied.
            tuner = None if isinstance(config, Config) else autotuner_of(caught.kernel)
            base = tuner.configs[0] if tuner else config
            defaults = {**_values(base), **caught.keywords} if tuner else {}
            launch = caught.with_values(defaults | own)
            if hook := getattr(base, "pre_hook", None):
                hook(launch.named())
            launch = launch.resolved()
            amounts = self.amounts | {"grid": self._grid(caught, own)}
            amounts = {name: _amount(each, launch.named()) for name, each in amounts.items()}
        except Exception as error:
            return {"values": values} | Outcome(error=describe(error))._asdict()
        row = {"values": values, "constants": self._names(launch.named() | values), **amounts}
        return row | {"launch": launch} if _native.admits(row | {"where": self.where}) else None

    def _grid(self, caught: Launch, values: Mapping[str, Any]) -> Any:
        if self.amounts["grid"] is not None:
            return self.amounts["grid"]
        named = caught.named()
        old, new = self._names(named), self._names(named | dict(values))
        replaced = [
            each.name
            for each in caught.function.params
            if each.name in named and old.get(each.name) != new.get(each.name)
            # A function reads the tiles from its argument, but often the sizes from elsewhere.
            if not (each.is_constexpr and callable(caught.grid))
        ]
        if caught.grid is None or not replaced:
            return caught.grid
        self.remarks[f"the launch's grid may not fit other values of {', '.join(replaced)}"] = None
        return None


def _listed(values: Any) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        return [values]
    found = list(itertools.islice(values, _native.MAX_CONFIGURATIONS + 1))
    if len(found) > _native.MAX_CONFIGURATIONS:
        raise ValueError(f"a name has more than the limit of {_native.MAX_CONFIGURATIONS} values")
    return found


def _values(config: Config | Mapping[str, Any]) -> dict[str, Any]:
    return dict(config.all_kwargs() if isinstance(config, Config) else config)


def _amount(amount: Any, named: dict[str, Any]) -> int | str | None:
    found = amount(named) if callable(amount) else amount
    if found is None or isinstance(found, str):
        return found
    return math.prod(map(int, found)) if isinstance(found, Iterable) else int(found)


def shortlist(
    kernel: Lazy,
    /,
    *,
    trips: Amount,
    iteration_flops: Amount,
    iteration_bytes: Amount | None = None,
    compute_units: int | None = None,
    jobs: int | None = None,
    timeout: float | None = _native.DEFAULT_TIMEOUT,
) -> Callable[..., list[Config]]:
    """An `early_config_prune` that keeps the configurations which `sweep` finds worth measuring.

    `kernel` is as in `pruner`. The launch gives the arguments and the grid, and the driver the
    GPU. Where there is no score, it warns and keeps all. The autotuner finds those that are left
    in Triton's cache.
    """
    require_kernel(kernel)
    amounts = dict(trips=trips, iteration_flops=iteration_flops, iteration_bytes=iteration_bytes)

    # Positional only, since a kernel's own keywords may have these names.
    def prune(configs: list[Config], named_args: dict[str, Any], /, **kwargs: Any) -> list[Config]:
        if not is_on_amd_gpu():
            return configs
        tuned = kernel if isinstance(kernel, KernelInterface) else kernel()
        active, grid = driver.active, kwargs.pop("grid", None)
        kwargs.pop("warmup", None)
        properties = active.utils.get_device_properties(active.get_current_device())
        options: dict[str, Any] = amounts | {
            "gpu": active.get_current_target().arch,
            "compute_units": compute_units or properties.get("multiprocessor_count"),
        }
        arguments = (tuned, configs, list(named_args.values()), kwargs)
        try:
            report = sweep(*arguments, grid=grid, jobs=jobs, timeout=timeout, **options)
        except IncompleteError as error:
            report = error.report
        name = Launch(tuned, (), {}).function.__name__
        launchable = [not each["error"] and each["workgroups_per_unit"] != 0 for each in report]
        unscored = [
            at for at, each in enumerate(report) if each["score"] is None and launchable[at]
        ]
        causes = dict.fromkeys(str(report[at]["not_scored"]) for at in unscored)
        if not report.shortlist:
            causes = causes or {str(report[0]["error"] or report[0]["not_scored"]): None}
            message = _gaps.join(
                [f"{name}: no configuration has a score, so all are kept", *causes]
            )
            warnings.warn(message, GfxlensWarning, stacklevel=1)
            return configs
        for config, variant, can_launch in zip(configs, report, launchable, strict=True):
            if not can_launch:
                _log.info("%s: pruned [%s]: %s", name, config, variant["error"] or "cannot launch")
        if unscored:
            heading = f"{name}: {len(unscored)} configurations have no score, and are kept too"
            warnings.warn(_gaps.join([heading, *causes]), GfxlensWarning, stacklevel=1)
        return [configs[at] for at in [*report.shortlist, *unscored]]

    return prune


def read_shortlist(path: StrPath, /) -> list[Config]:
    """The file of `--shortlist`, as the `configs` of an autotuner."""
    try:
        saved = json.loads(Path(path).read_bytes())
        if saved["schema"] != _SHORTLIST_SCHEMA:
            raise ValueError(f"its schema is {saved['schema']}, from a later release")
        return [_config(dict(values)) for values in saved["shortlist"]]
    except (KeyError, TypeError, ValueError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise GfxlensError(f"{os.fsdecode(path)} is no shortlist: {cause}") from None


def _config(values: dict[str, Any]) -> Config:
    options = {name: values.pop(name) for name in _OPTIONS if name in values}
    # What the sweep left to the compiler stays so, although `Config` has defaults of its own.
    return Config(values, **dict.fromkeys(_OPTIONS) | options)
