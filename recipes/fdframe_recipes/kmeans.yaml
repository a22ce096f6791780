description: Groups the rows into a given number of operating modes, by k-means.
features: [standardize]
clustering: {kmeans: {clusters: 3}}
