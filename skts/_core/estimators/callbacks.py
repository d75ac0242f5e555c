"""Progress reports to scikit-learn's callbacks, such as its `ProgressBar`.

Each fit is a root task. `track_tasks` and `propagate_callbacks` add tasks below it, and
do nothing for an estimator that has no callback.
"""

from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import Any

from sklearn.callback import with_callbacks

_CONTEXT = "_root_callback_context"


def needs_root_task(estimator: Any) -> bool:
    """Return whether the estimator has callbacks and its fit has not begun."""
    return "_skl_callbacks" in vars(estimator) and _CONTEXT not in vars(estimator)


@with_callbacks
def run_root_task(
    estimator: Any, fit: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> Any:
    """Call a fitting method between the first and last calls to the callbacks."""
    data = {"X": kwargs.get("X"), "y": kwargs.get("y")}
    data.update(zip("Xy", args, strict=False))
    context = estimator._init_callback_context(fit.__name__, max_subtasks=None)
    context.call_on_fit_task_begin(estimator=estimator, **data)
    vars(estimator)[_CONTEXT] = context
    try:
        result = fit(estimator, *args, **kwargs)
    finally:
        del vars(estimator)[_CONTEXT]
    context.call_on_fit_task_end(
        estimator=estimator, reconstruction_attributes={}, **data
    )
    return result


def track_tasks[Item](
    estimator: Any, items: Iterable[Item], name: str, *, can_stop: bool = False
) -> Iterator[Item]:
    """Yield `items` during a fit, and report each as a task, such as an epoch.

    With `can_stop`, the iteration ends when a callback asks for that.
    """
    root = vars(estimator).get(_CONTEXT)
    if root is None:
        yield from items
        return
    n_items = len(items) if isinstance(items, Sized) else None
    with _report_task(estimator, root.subcontext(name, max_subtasks=n_items)) as loop:
        for item in items:
            task = loop.subcontext(name).call_on_fit_task_begin(estimator=estimator)
            try:
                yield item
            finally:
                should_stop = task.call_on_fit_task_end(estimator=estimator)
            if should_stop and can_stop:
                return


@contextmanager
def propagate_callbacks(estimator: Any, nested: Any) -> Iterator[None]:
    """Let a `nested` estimator that is fitted in this block report its progress."""
    root = vars(estimator).get(_CONTEXT)
    if root is None or not hasattr(nested, "set_callbacks"):
        yield
        return
    task = root.subcontext("fit")
    with task.propagate_callback_context(nested), _report_task(estimator, task):
        yield


@contextmanager
def _report_task(estimator: Any, task: Any) -> Iterator[Any]:
    task.call_on_fit_task_begin(estimator=estimator)
    try:
        yield task
    finally:
        task.call_on_fit_task_end(estimator=estimator)
