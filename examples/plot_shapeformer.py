"""
What a ShapeFormer attends to
=============================

ShapeFormer is a transformer that compares each series with shapelets, which are short
patterns from the training series. This example trains a small one on three classes of
shapes, and shows which shapelets it attends to. See :doc:`/shapeformer` for the method.
"""

import matplotlib.pyplot as plt
import numpy as np

from skts.datasets import make_cylinder_bell_funnel
from skts.deep import ShapeFormerClassifier
from skts.plotting import plot_attention

names = np.array(["cylinder", "bell", "funnel"])
X, y = make_cylinder_bell_funnel(15, length=48, noise=0.5, random_state=0)
X_test, y_test = make_cylinder_bell_funnel(50, length=48, noise=0.5, random_state=1)

model = ShapeFormerClassifier(5, max_updates=200, random_state=0)
model.fit(X, names[y])
print(f"Test accuracy: {model.score(X_test, names[y_test]):.2f}")

# %%
# The attention of the class token
# --------------------------------
#
# Each row shows one test series. The bars are the attention to each shapelet, in the
# colour of the shapelet's class. Beside them are the two most attended shapelets, on
# their best matches. A shapelet of another class is evidence too: if it matches badly,
# the series is not of that class.

plot_attention(model, X_test, names[y_test], n_shapelets=2)

# %%
# The attention between all shapelets
# -----------------------------------
#
# Row ``i`` of each image is the attention of shapelet ``i`` to every shapelet. The top
# row is that of the class token, which the bars above show.

plot_attention(model, X_test, names[y_test], n_shapelets=2, matrix=True)
plt.show()
