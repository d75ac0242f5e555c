"""The plot of "Which should I use?", drawn from a table in this directory."""

import matplotlib.pyplot as plt
import pandas as pd

# ResNet is left out, because its scores are for other data sets.
MODELS = {
    "DBA centroids": "DBA centroids",
    "Random forest": "Random forest on raw values",
    "1-NN DTW": "Nearest neighbour under DTW",
    "BalancedRidgeClassifier": "RocketTransform and\nBalancedRidgeClassifier",
}
PROTOCOLS = {"Rare": "Some classes are rare", "Few": "Three series of each class"}

table = pd.read_csv("augmented_models.csv", index_col=["Protocol", "Model"])
figure, axes = plt.subplots(1, 2, figsize=(8, 3.2), sharex=True, sharey=True)
names = list(MODELS.values())
for ax, (protocol, title) in zip(axes, PROTOCOLS.items(), strict=True):
    scores = table.loc[protocol].loc[list(MODELS)]
    ax.hlines(names, scores["None"], scores["AutoAugmenter"], color="C1")
    ax.plot(scores["None"], names, "o", color="0.6", markersize=10)
    ax.plot(scores["AutoAugmenter"], names, "o", color="C1", markersize=6)
    ax.set(title=title, xlabel="Mean balanced accuracy")
    ax.margins(0.1, 0.15)
    ax.grid(axis="x", color="0.9")
labels = ["Without augmentation", "With AutoAugmenter"]
figure.legend(axes[0].lines, labels, loc="outside lower right", ncols=2, frameon=False)
figure.suptitle("Four classifiers on 20 data sets of the UCR archive")
