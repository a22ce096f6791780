description: Kernel PCA with its width found by bisection, a guard against blindness and a safe fallback.
detector:
  bisect:
    setting: pipeline.detector.kpca.width
    between: [1, 2000]
    false_alarms: [0.005, 0.01]
    detector:
      pipeline:
        features: [whiten]
        detector: {kpca: {spe: span, confidence: 0.95, landmarks: 1000}}
        calibration: none
    refit: true
    fallback:
      pipeline:
        features: [whiten]
        detector: {kpca: {spe: full, unbounded: true}}
        calibration: none
