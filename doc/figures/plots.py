"""The plots of "Measured figures". Each is drawn from the tables in this directory."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

SPEED_CASES = {
    ("whole-job", "Grid search, 60 x 256, 2 settings, 3 folds"): "Whole grid search",
    ("cdist_dtw", "100 x 100, 275 steps"): "DTW matrix",
    ("cdist_dtw", "40 x 40, 275 steps, 6 channels"): "DTW matrix, 6 channels",
    ("cdist_soft_dtw", "24 x 24, 275 steps"): "Soft-DTW matrix",
    ("KNeighborsDTWClassifier", "predict, Trace"): "Nearest neighbour under DTW",
    ("dba", "5 iterations, 26 x 275"): "DBA",
    ("soft_dba", "26 x 275"): "Soft-DBA",
    ("TimeWarping", "5000 x 512"): "Time warping",
    ("WindowSlicing", "5000 x 512"): "Window slicing",
    ("GramianAngularField", "1000 x 256"): "Gramian angular field",
    ("DilatedShapeletTransform", "Trace, 100 x 275"): "Dilated shapelets",
    ("RocketTransform", "500 x 150"): "Random convolutions",
    ("AutoClassifier", "fit and predict, Trace"): "AutoClassifier",
    ("dtw", "40 steps"): "One DTW of 40 steps",
}
OVERSAMPLERS = [
    *("AutoAugmenter", "TimeWarping", "WindowWarping", "MagnitudeWarping"),
    *("ElasticSMOTE", "SMOTE", "Duplication", "Jittering", "GaussianSampler"),
    *("none, class_weight", "aeon ESMOTE", "tsaug TimeWarp", "imblearn SMOTE"),
]


def speed():
    """Draw the ratios of the main kernels on AVX2."""
    table = pd.read_csv("speed_headline.csv")
    table = table[table["Processor"].str.startswith("AVX2")]
    table = table.set_index(["Name", "Input"]).loc[list(SPEED_CASES)]
    _, ax = plt.subplots(figsize=(8, 4.2))
    bars = ax.barh(list(SPEED_CASES.values()), table["Ratio"])
    rows = zip(table["Ratio"], table["Fastest peer"], strict=True)
    ax.bar_label(bars, [f"{ratio:.2g} ({peer})" for ratio, peer in rows], padding=3)
    ax.invert_yaxis()
    ax.set(
        title="Speed on one thread, with AVX2",
        xlabel="Times faster than the fastest other library (in brackets)",
        xlim=(0, 1.9 * table["Ratio"].max()),
    )


def oversamplers():
    """Draw the gains of the main oversamplers, on rare and on natural classes."""
    panels = [
        ("rare_classes.csv", "All 20", "Rare classes, 20 data sets"),
        ("natural_imbalance.csv", "Mean", "Natural imbalance, 4 data sets"),
    ]
    figure, axes = plt.subplots(1, 2, figsize=(8, 4), sharex=True, sharey=True)
    names = [
        name.replace("none, class_weight", "Class weights") for name in OVERSAMPLERS
    ]
    colors = ["C0" if " " not in name else "0.6" for name in names]
    for ax, (file, column, title) in zip(axes, panels, strict=True):
        scores = pd.read_csv(file, index_col=0)[column]
        gains = 100 * (scores[OVERSAMPLERS] - scores["none"])
        ax.bar_label(ax.barh(names, gains, color=colors), fmt="%+.1f", padding=2)
        ax.axvline(0, color="black", linewidth=0.8)
        ax.set_title(f"{title}\n({scores['none']:.3f} without oversampling)")
        ax.margins(x=0.2)
    axes[0].invert_yaxis()
    figure.supxlabel("Gain in balanced accuracy, in points", fontsize="medium")


def models():
    """Draw what AutoAugmenter adds to each classifier."""
    table = pd.read_csv("augmented_models.csv")
    _, ax = plt.subplots(figsize=(8, 3))
    for shift, (protocol, rows) in zip(
        (0.2, -0.2), table.groupby("Protocol"), strict=True
    ):
        positions = np.arange(len(rows))
        gains, errors = 100 * rows["Gain"], 100 * rows["Standard error"]
        ax.barh(positions + shift, gains, 0.4, xerr=errors, label=protocol)
    ax.set_yticks(positions, rows["Model"])
    ax.axvline(0, color="black", linewidth=0.8)
    ax.invert_yaxis()
    ax.legend(reverse=True)
    ax.set(
        title="What AutoAugmenter adds to each classifier",
        xlabel="Gain in balanced accuracy, in points, with its standard error",
    )


def centroids():
    """Draw the accuracy of each way to form centroids."""
    table = pd.read_csv("centroids_defaults.csv", index_col=0)
    method_titles = {
        "one": "One",
        "random": "Five, at random",
        "k-means": "Five, by k-means",
    }
    _, ax = plt.subplots(figsize=(8, 2.4))
    for kind, name, marker in ("DBA", "DBA", "o"), ("soft", "Soft-DBA", "s"):
        means = [table.loc["Mean", f"{kind}, {method}"] for method in method_titles]
        ax.plot(means, list(method_titles.values()), marker, label=name)
    ax.margins(y=0.3)
    ax.invert_yaxis()
    ax.grid(axis="y")
    ax.legend()
    ax.set(
        title="Nearest-centroid classifiers on 12 data sets",
        xlabel="Mean test accuracy",
        ylabel="Centroids in each class",
    )


def networks():
    """Draw each network's mean accuracy, beside the published one."""
    images, shapeformer = (
        pd.read_csv(f"{name}.csv", index_col=0).loc["Mean"]
        for name in ("image_networks", "shapeformer")
    )
    pairs = {
        "Tiled CNN, 6 data sets": 1 - images[["Tiled CNN", "Tiled CNN, published"]],
        "Image CNN, 6 data sets": 1 - images[["Image CNN", "Image CNN, published"]],
        "ShapeFormer, 7 data sets": shapeformer[["skts", "Paper, best test epoch"]],
    }
    ours, published = np.transpose(list(pairs.values()))
    _, ax = plt.subplots(figsize=(8, 2.6))
    ax.plot(ours, list(pairs), "o", label="skts")
    ax.plot(published, list(pairs), "s", color="0.6", label="Published")
    ax.margins(y=0.2)
    ax.invert_yaxis()
    ax.grid(axis="y")
    ax.legend(loc="upper right")
    ax.set(title="Networks with their defaults", xlabel="Mean test accuracy")
