description: scikit-learn's local outlier factor, calibrated.
features: [standardize]
detector: sklearn_lof
