import pytest

from tests.events.test_detector import make_detector, make_log

plt = pytest.importorskip("matplotlib.pyplot")
plot_alarm_tradeoff = pytest.importorskip("skts.plotting").plot_alarm_tradeoff


def test_tradeoff_marks_the_threshold_of_each_class():
    log = make_log(1500, strength=0.8)
    log["state"] = log["state"].map({0: "ok", 1: r"$\leak$", 2: "_jam"})
    detector = make_detector(background="ok", detect_novelty=False)
    with pytest.raises(ValueError, match="Set max_false_alarm_rate"):
        plot_alarm_tradeoff(detector.fit(log))
    ax = plot_alarm_tradeoff(detector.set_params(max_false_alarm_rate="20/h").fit(log))
    ax.figure.canvas.draw()
    plt.close(ax.figure)
    dots = [line.get_xydata()[0] for line in ax.lines if line.get_marker() == "o"]
    table = detector.tradeoff_.set_index(["label", "threshold"])
    for (rate, recall), key in zip(dots, detector.thresholds_.items(), strict=True):
        assert table.loc[key, "false_alarms_per_hour"] <= rate <= 10
        assert recall == table.loc[key, "recall"]
    assert ax.get_legend().texts[1].get_text() == "events of class _jam"
