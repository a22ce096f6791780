description: PCA for each block of tags that share information, with Bayesian fusion and LARS isolation.
features: [standardize, mi_blocks]
detector: {pca: {variance: 0.99}}
fusion: bayes
isolation: lars
