from skts.irregular import IrregularSeries

OWN_INPUT = {"SummaryFeatures", "ToGrid", "TripletMasking", "TripletNoise"}


def changed(records, time=lambda t: t, value=lambda v: v, statics=True):
    return [
        IrregularSeries(
            time(item.times),
            item.variables,
            value(item.values),
            item.statics if statics else None,
        )
        for item in records
    ]
