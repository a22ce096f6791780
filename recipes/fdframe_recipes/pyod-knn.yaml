description: PyOD's distance from the nearest training rows, calibrated. It needs the extra pyod.
features: [standardize]
detector: pyod_knn
