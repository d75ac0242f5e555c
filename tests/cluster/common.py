EXPECTED_FAILURES = {
    "BarycenterKMeans": {
        "check_sample_weight_equivalence_on_dense_data": (
            "Starts are drawn at random among the rows, and repeating rows changes the "
            "draw. With given starts, test_kmeans.py shows the equivalence."
        )
    }
}
