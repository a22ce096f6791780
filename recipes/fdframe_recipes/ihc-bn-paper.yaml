description: Improved hill climbing as published, with unsmoothed tables and the target as the only evidence.
features: [correlated, discretize]
isolation: {bn_posterior: {learner: ihc, smoothing: 0, evidence: target}}
