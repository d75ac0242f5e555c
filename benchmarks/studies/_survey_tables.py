"""The tables of the survey's study."""

import warnings
from collections.abc import Callable, Iterable

import pandas as pd
from scipy.stats import spearmanr, ttest_rel

from benchmarks.harness import data_home
from skts.model_selection import dataset_properties

BASELINE = "None"


def build_tables(
    fits: pd.DataFrame, methods: Iterable[str], networks: Iterable[str], load: Callable
) -> dict[str, pd.DataFrame]:
    """Summarise a row for each fit. `load` returns a data set's splits."""
    scores = fits.pivot(index=["network", "name"], columns="method", values="accuracy")
    scores = 100 * scores.loc[list(networks), list(methods)]
    ranks = scores.rank(axis=1, ascending=False)
    # Where nothing varies, a test is undefined and SciPy warns.
    with warnings.catch_warnings(action="ignore"):
        result = {
            "gains": gains(scores),
            "ranks": ranks.groupby("network", sort=False).mean().T.round(1),
            "ranks_by_type": rank_by_type(ranks),
            "correlations": correlations(scores, load),
        }
    return {name: table.reset_index(names="Method") for name, table in result.items()}


def mark_significance(value: float, p_value: float, form: str) -> str:
    return format(value, form) + ("*" if p_value < 0.05 else "")


def gains(scores: pd.DataFrame) -> pd.DataFrame:
    """Return the baseline's accuracy and each method's gain, with paired t-tests."""
    table = pd.DataFrame()
    for network, selected in scores.groupby("network", sort=False):
        baseline = selected[BASELINE]
        table.loc[BASELINE, network] = f"{baseline.mean():.1f}"
        for method in selected.columns.drop(BASELINE):
            gain, test = (
                (selected[method] - baseline).mean(),
                ttest_rel(selected[method], baseline),
            )
            table.loc[method, network] = mark_significance(gain, test.pvalue, "+.1f")
    return table


def rank_by_type(ranks: pd.DataFrame) -> pd.DataFrame:
    summary = pd.read_csv(data_home() / "published/ucr_summary.csv", index_col="Name")
    by_set = ranks.groupby("name").mean()
    types = summary["Type"].reindex(by_set.index, fill_value="Other")
    titles = types + " (" + types.map(types.value_counts()).astype(str) + ")"
    return by_set.groupby(titles).mean().T.assign(All=by_set.mean()).round(1)


def correlations(scores: pd.DataFrame, load: Callable) -> pd.DataFrame:
    """Correlate each property with each method's gain, averaged over the networks."""
    by_set = scores.groupby("name").mean()
    gain = by_set.drop(columns=BASELINE).sub(by_set[BASELINE], axis=0)
    gain["Mean of all"] = gain.mean(axis=1)
    properties = pd.DataFrame(
        [dataset_properties(*load(name)[:2]) for name in gain.index]
    )
    return pd.DataFrame(
        {
            title: {
                method: mark_significance(*spearmanr(values, gain[method]), "+.2f")
                for method in gain
            }
            for title, values in properties.items()
        }
    )
