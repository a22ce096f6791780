description: Principal components, with T2 and SPE.
features: [standardize]
detector: {pca: {variance: 0.9}}
