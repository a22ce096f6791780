description: For a plant with several loads or grades. Finds its operating modes, and watches each with its own PCA.
detector:
  per_mode:
    clustering: {mixture: {start: ca_s}}
    detector: {pipeline: {features: [standardize], detector: pca}}
