description: DKPS-KPCA as Liu and others published it. It often comes out blind, and fails; for a plant, use dkps-kpca.
detector:
  bisect:
    setting: pipeline.detector.kpca.width
    between: [1, 2000]
    false_alarms: [0.005, 0.01]
    detector:
      pipeline:
        features: [standardize]
        detector: {kpca: {spe: span, confidence: 0.95}}
        calibration: none
    on_failure: error
calibration: none
alarm: {exceedances: 1, window: 1, clear_after: 1}
