"""What every package shares: the input contract, checks, seeding and threads."""

from skts._core import rules
from skts._core.batch import (
    Batch,
    FloatArray,
    IntArray,
    compute_block_moments,
    compute_offsets,
    group_rows,
    to_steps,
)
from skts._core.channels import (
    MAX_LEVELS,
    Channel,
    ChannelWeights,
    clip_outliers,
    compute_channel_factors,
    compute_channel_scales,
    find_channel_index,
    find_levels,
    format_channel_label,
)
from skts._core.estimators.base import SeriesClassifierMixin, SeriesEstimator
from skts._core.estimators.callbacks import propagate_callbacks, track_tasks
from skts._core.estimators.decorators import estimator, public, public_function
from skts._core.estimators.docstrings import shared_docs
from skts._core.estimators.named_steps import NamedStepsMixin, make_steps_rule
from skts._core.inputs.column_names import (
    are_step_names,
    find_common_prefix,
    is_time_name,
)
from skts._core.inputs.containers import (
    get_dimension_names,
    get_series_dimension,
    is_instance,
    make_tensor_like,
    match_container,
    put_series_first,
    take_rows,
)
from skts._core.inputs.contract import (
    SwappedAxesWarning,
    check_weights,
    read_batch,
    read_named_set,
    read_named_single,
    read_padded,
)
from skts._core.inputs.dates import (
    TIME_UNIT,
    count_time,
    is_time_column,
    parse_times,
    parse_times_and_format,
)
from skts._core.inputs.frames import (
    get_column_names,
    is_foreign_column,
    is_frame,
    make_column_like,
    make_frame_like,
    to_pandas,
)
from skts._core.inputs.labels import (
    as_entries,
    as_text,
    check_label_order,
    check_sample_count,
    encode_labels,
    is_class_target,
    read_groups,
    read_labels,
)
from skts._core.inputs.layout import Container, Layout, Names, SeriesLike, get_layout
from skts._core.inputs.nested import find_series_columns
from skts._core.inputs.statics import read_static_columns
from skts._core.inputs.values import LARGEST_VALUE, compute_observed_lengths
from skts._core.jit import get_vector_width, helper, jit
from skts._core.messages import warn
from skts._core.migrations import (
    State,
    VersionedMixin,
    register_defaults,
    register_migration,
    register_old_module,
)
from skts._core.resources import (
    check_memory,
    get_working_bytes,
    iter_chunks,
    make_missing_extra_error,
    map_threads,
    track_progress,
)
from skts._core.samples import MutableSamples, Samples
from skts._core.seeding import DISTRIBUTIONS, Seed, draw_unit_noise, make_rng
from skts._core.statics import StaticEncoder, to_static_columns
