description: Dynamic PCA, on each row and the two before it.
features: [standardize, {lag: {lags: 2}}]
detector: {pca: {variance: 0.9}}
