description: PyOD's distance under a robust covariance, calibrated. It needs the extra pyod.
features: [standardize]
detector: pyod_mcd
