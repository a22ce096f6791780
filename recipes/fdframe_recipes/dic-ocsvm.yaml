description: One-class SVMs on dynamic independent components. Names faults by the likeness of their hyperplanes.
features: [standardize, {dica: {lags: 2, dominant: 0.3}}]
detector: {ocsvm: {nu: 0.1, unbounded: true}}
isolation: hyperplane_similarity
