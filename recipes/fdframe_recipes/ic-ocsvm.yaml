description: One-class SVMs on the dominant and the residual independent components.
features: [standardize, {ica: {dominant: 0.3}}]
detector: {ocsvm: {nu: 0.1, unbounded: true}}
isolation: hyperplane_similarity
