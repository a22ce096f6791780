description: scikit-learn's isolation forest, calibrated.
features: [standardize]
detector: sklearn_isolation_forest
