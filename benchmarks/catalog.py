"""What is timed, on which input. It imports no peer, so the tests can read it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from benchmarks.inputs import Data, bells, stays, trace, walks

SIZES = "small", "usual", "large"
FILE = (*SIZES, "channels", "ragged")
RECORDS, FUNCTION = (*FILE, "grid-search"), (*FILE, "float32")
ESTIMATOR = (*FUNCTION, "grid-search")
KINDS = ("headline", *ESTIMATOR, "first-call")


@dataclass(frozen=True)
class Benchmark:
    """One row of the table: ``build(name, *data(), **options)`` returns its `Case`.

    `build` is a function's path in `benchmarks.cases`. `target` is the ratio that we
    aim for, or a pair of them: for narrower vectors, and for AVX-512.
    """

    name: str
    kind: str
    title: str
    build: str
    data: Callable[[], Data]
    target: float | tuple[float, float] | None
    options: dict[str, Any]


BENCHMARKS: list[Benchmark] = []


def add(names: str, build: str, inputs: list[tuple], target=None, **options) -> None:
    """Declare each of `names` on each input, which is a kind, a title and data."""
    BENCHMARKS.extend(
        Benchmark(name, kind, title, build, data, target, options)
        for name in names.split()
        for kind, title, data in inputs
    )


def sweep(
    small: tuple, usual: tuple, large: tuple = (), kinds=ESTIMATOR
) -> list[tuple]:
    """Return an input of each kind. A shape is a number of series and their length."""
    shapes = {"small": small, "first-call": small}
    shapes["large"] = large or (10 * usual[0], usual[1])
    forms = {
        "channels": {"channels": 6},
        "ragged": {"ragged": True},
        "float32": {"dtype": "float32"},
    }
    inputs = []
    for kind in (*kinds, "first-call"):
        n, length = shapes.get(kind, usual)
        data = partial(walks, n, length, **forms.get(kind, {}))
        inputs.append((kind, f"{n} x {length}", data))
    return inputs


def headline(title: str, data: Callable, *args: Any, **kwargs: Any) -> list[tuple]:
    return [("headline", title, partial(data, *args, **kwargs))]


fast_inputs = partial(sweep, (40, 64), (500, 256))
slow_inputs = partial(sweep, (40, 32), (100, 128))
elastic = partial(sweep, (16, 32), (40, 96))
network = partial(sweep, (16, 32), (32, 64))
shapelets = sweep((12, 64), (24, 96))
# The work of these grows with the square of the length, or of the number of series.
pair = sweep((2, 32), (2, 256), (2, 810), FUNCTION)
square = partial(sweep, (16, 32), (40, 128), (126, 128))

EXEMPT = {
    "Unlabeled": "It only holds records.",
    "paits_search": "It only builds scikit-learn's search, whose time is the fits'.",
    "paits_strategies": "It returns a fixed grid.",
}

# Formatting would spread each declaration over several lines.
# fmt: off
add("whole-job", "whole_job:whole_job_case",
    headline("Grid search, 60 x 256, 2 settings, 3 folds", bells, 60, 256), 15)

add("dtw", "dtw:make_distance_case", pair)
add("dtw", "dtw:make_distance_case", headline("40 steps", walks, 2, 40), 0.7)
add("dtw", "dtw:make_distance_case", headline("1,200 steps", walks, 2, 1200), 4)
add("dtw_path", "dtw:make_path_case", pair)
add("cdist_dtw", "dtw:make_matrix_case", square(FUNCTION))
add("cdist_dtw", "dtw:make_matrix_case",
    headline("100 x 100, 275 steps", trace)
    + headline("64 x 64, 100 steps", walks, 128, 100)
    + headline("8 x 8, 2000 steps", walks, 16, 2000), (20, 40))
add("cdist_dtw", "dtw:make_matrix_case",
    headline("100 x 100, 275 steps, 10% band", trace), (14, 20), radius=28)
add("cdist_dtw", "dtw:make_matrix_case",
    headline("60 x 60, 137 to 275 steps", walks, 120, 275, ragged=True), (15, 25))
add("cdist_dtw", "dtw:make_matrix_case",
    headline("40 x 40, 275 steps, 6 channels", walks, 80, 275, 6), 12)
add("cdist_dtw", "dtw:make_threads_case",
    headline("300 series of 275 steps, n_jobs=2", walks, 300, 275), 1.7)
add("cdist_dtw", "dtw:make_matrix_case",
    headline("64 x 64, 100 steps, float32", walks, 128, 100, dtype="float32")
    + headline("8 x 8, 2000 steps, float32", walks, 16, 2000, dtype="float32"), 35)
add("find_matches", "dtw:make_matches_case", slow_inputs(kinds=FUNCTION))
add("find_matches", "dtw:make_matches_case",
    headline("150 steps in 200,000", walks, 1334, 150), 15)
add("find_matches", "dtw:make_matches_case",
    headline("150 steps in 200,000, normalised", walks, 1334, 150), normalize=True)
add("dba", "dtw:make_dba_case", elastic(kinds=FUNCTION))
add("dba", "dtw:make_dba_case",
    headline("5 iterations, 26 x 275", trace, label=1), (14, 20))
add("dba", "dtw:make_dba_case", headline("5 iterations, 12 x 45", walks, 12, 45), 2)

add("soft_dtw", "elastic:make_soft_distance_case", pair)
add("soft_dtw_alignment", "elastic:make_soft_alignment_case", pair)
add("cdist_soft_dtw", "elastic:make_soft_matrix_case", square(FUNCTION))
add("cdist_soft_dtw", "elastic:make_soft_matrix_case",
    headline("24 x 24, 275 steps", trace, 48), (26, 40))
add("soft_dba", "elastic:make_soft_dba_case", sweep((8, 32), (16, 96), kinds=FUNCTION))
add("soft_dba", "elastic:make_soft_dba_case",
    headline("26 x 275", trace, label=1)
    + headline("30 x 130", walks, 30, 130), (14, 22))
add("BarycenterKMeans", "elastic:make_kmeans_case", sweep((16, 32), (24, 96)))
add("DBACentroidClassifier SoftDBACentroidClassifier", "elastic:make_elastic_case",
    elastic())
add("KNeighborsDTWClassifier", "elastic:make_elastic_case", square())
add("KNeighborsDTWClassifier", "elastic:make_search_case",
    headline("predict, Trace", trace)
    + headline("predict, 500 noisy series of 128 steps", bells, 600, 128), (35, 45))

add("Chain Drift Jittering MagnitudeWarping Pooling Quantization Reversal Smoothing "
    "TimeMasking TimeWarping WindowSlicing", "resamplers:tsaug_case", fast_inputs())
many = headline("5000 x 512", walks, 5000, 512)
add("WindowSlicing", "resamplers:tsaug_case", many, 3)
add("MagnitudeWarping", "resamplers:tsaug_case", many, 5)
add("TimeWarping", "resamplers:tsaug_case", many, 15)
add("ADASYN Duplication SMOTE", "resamplers:oversampler_case", fast_inputs())
add("Undersampling", "resamplers:undersampler_case", fast_inputs())
add("ElasticSMOTE OHIT", "resamplers:oversampler_case", sweep((40, 32), (48, 64)))
add("DiscriminativeGuidedWarping RandomGuidedWarping SPAWNER WeightedDBA",
    "resamplers:mixing_case", slow_inputs())
training = headline("Trace, 100 x 275", trace, 100)
add("RandomGuidedWarping SPAWNER", "resamplers:mixing_case", training, 20)
add("DiscriminativeGuidedWarping", "resamplers:mixing_case", training, 3.33)
add("WeightedDBA", "resamplers:mixing_case", training, 2)
add("AmplitudePhasePerturbation Constrained FrequencyMasking Mixup OneOf Permutation "
    "Rotation Scaling Surrogates TimeShift WindowWarping", "plain:plain_case",
    fast_inputs())
add("GaussianSampler GaussianTreeSampler ICAPerturbation STLBootstrap",
    "plain:plain_case", slow_inputs())
add("AutoAugmenter EMDPerturbation EqualizedMixture FrequencyWarping INOS "
    "MixtureAutoregression StochasticFeatureMapping VariationTransfer",
    "others:lone_case", slow_inputs())

add("CompoundImage GramianAngularField MarkovTransitionField RecurrencePlot",
    "images:make_image_case", sweep((20, 64), (100, 96)))
add("GramianAngularField MarkovTransitionField RecurrencePlot",
    "images:make_image_case", headline("1000 x 256", walks, 1000, 256), 5)
add("GramianAngularField", "images:make_image_case",
    headline("1000 x 256 to 64", walks, 1000, 256), 5, side=64)
# Sets this small have room for so many shapelets only if they may overlap.
add("DilatedShapeletTransform", "features:dilated_case", shapelets,
    max_shapelets=1000, alpha_similarity=0.0)
add("DilatedShapeletTransform", "features:dilated_case", training, 5)
add("DilatedShapeletTransform", "features:dilated_case",
    headline("100 x 512, 1,000 shapelets", walks, 100, 512), 5, max_shapelets=1000)
add("PIPShapeletTransform", "others:lone_case", shapelets)
add("RocketTransform", "features:rocket_case", slow_inputs())
add("RocketTransform", "features:rocket_case",
    headline("500 x 150", walks, 500, 150)
    + headline("500 x 150 x 9", walks, 500, 150, 9), 3)
add("IntervalFeatures", "features:interval_case", fast_inputs())
add("SpectralFeatures", "features:spectral_case", fast_inputs())
add("channel_importance", "features:importance_case", slow_inputs(kinds=FUNCTION))
add("EventDetector", "events:detector_case", slow_inputs(kinds=FUNCTION))
add("EventDetector", "events:search_case", slow_inputs(kinds=["grid-search"])[:1])
add("EventStream", "events:stream_case", slow_inputs(kinds=FUNCTION))
add("EventStream", "events:stream_case",
    headline("11 updates of 1 machine, 60 x 8", walks, 100, 120, 8))
add("EventStream", "events:stream_case",
    headline("11 updates of 100 machines, 60 x 8", walks, 100, 120, 8), n_machines=100)
add("score_events make_event_scorer", "events:score_case", fast_inputs(kinds=FUNCTION))
add("compute_attributions", "events:attributions_case", slow_inputs(kinds=FUNCTION))
add("select_samples_to_label", "events:labeling_case", slow_inputs(kinds=FUNCTION))
add("select_samples_to_label", "events:labeling_case",
    headline("10 of 100,000 x 64", walks, 100_000, 64))
add("BalancedRidgeClassifier", "features:ridge_case", fast_inputs())
add("AutoRegressor", "features:regressor_case", slow_inputs())
add("AutoClassifier", "features:auto_case", slow_inputs())
add("AutoClassifier", "features:auto_case",
    headline("fit and predict, Trace", trace)
    + headline("fit and predict, 200 x 150 x 9", walks, 200, 150, 9), 5)

add("AugmentedClassifier", "others:augmented_case", slow_inputs())
add("compare_augmenters", "others:comparison_case", slow_inputs(kinds=FUNCTION))
add("WindowKFold", "others:splitter_case", fast_inputs(kinds=SIZES))
add("dataset_properties", "others:properties_case", fast_inputs(kinds=FUNCTION))

add("make_windows", "logs:windows_case", fast_inputs(kinds=FUNCTION))
windows = partial(add, "make_windows", "logs:windows_case", target=1, size=60, step=20)
log = partial(walks, 20, 100_000, 6)
windows(headline("2 million rows, 60 every 20", log))
windows(headline("2 million rows, shuffled", log), sort=True)
windows(headline("2 million rows, 2% missing", log), fill=True)
add("WindowExtractor", "logs:extractor_search_case",
    fast_inputs(kinds=["grid-search"])[:1])
add("WindowExtractor", "logs:extractor_case", fast_inputs(kinds=FUNCTION))
add("make_event_windows", "logs:event_windows_case", fast_inputs(kinds=FUNCTION))
add("from_frame", "logs:frame_case", fast_inputs(kinds=FUNCTION))
add("to_events", "logs:events_case", fast_inputs(kinds=FUNCTION))
add("ChannelScaler", "logs:scaler_case", fast_inputs())

add("SummaryFeatures ToGrid", "records:features_case", fast_inputs(kinds=RECORDS))
add("TripletMasking TripletNoise", "records:perturbation_case",
    fast_inputs(kinds=RECORDS))
add("IrregularSeries from_long", "records:building_case", fast_inputs(kinds=FILE))

add("load_ucr read_series", "files:reading_case", slow_inputs(kinds=FILE), 1)
add("write_ts", "files:writing_case", slow_inputs(kinds=FUNCTION), 1)
add("load_physionet2012", "files:stays_case", slow_inputs(kinds=FILE), 1)
add("read_irregular", "files:timestamps_case", slow_inputs(kinds=FILE), 1)
add("make_cylinder_bell_funnel", "others:generator_case",
    sweep((30, 128), (300, 128), kinds=FILE))
add("make_icu_stays", "others:generator_case", slow_inputs(kinds=SIZES))
add("load_trace", "others:generator_case", sweep((200, 275), (200, 275), (), ["usual"]))
add("make_machine_log", "logs:generator_case", slow_inputs(kinds=SIZES))

add("plot_alignment plot_attention plot_centroids plot_gains plot_images plot_pca "
    "plot_attributions plot_recording plot_resampled plot_samples plot_shapelets "
    "plot_alarm_tradeoff",
    "plots:plot_case", network(kinds=FUNCTION))

add("BLSTMClassifier ImageCNNClassifier LSTMClassifier LSTMFCNClassifier MLPClassifier "
    "ResNetClassifier VGGClassifier", "networks:network_case", network())
add("ResNetClassifier", "networks:network_case",
    headline("20 updates of 16 x 128", walks, 64, 128), 1, n_updates=20)
add("ConditionalGAN ConditionalVAE LSTMAutoencoder ShapeFormerClassifier "
    "TiledCNNClassifier", "networks:lone_case", network())
add("PAITSClassifier", "networks:lone_case", network(kinds=RECORDS))
add("PAITSClassifier", "paits:epoch_case",
    headline("an unmasked epoch of 2,000 records of about 40 triplets", stays, 2000), 2)
add("SoftDTWLoss", "networks:soft_dtw_loss_case",
    slow_inputs(kinds=(*SIZES, "channels"))
    + headline("32 pairs of 100 steps, forward and backward", walks, 32, 100), 10)
add("PAITSEncoder", "networks:encoder_case", network(kinds=FILE))
# fmt: on
