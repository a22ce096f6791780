description: Kernel principal components, with T2 and the full SPE.
features: [standardize]
detector: {kpca: {variance: 0.85}}
