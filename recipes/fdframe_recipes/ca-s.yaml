description: Finds operating modes and small fault classes, and their count. CA_S, refined by a Gaussian mixture.
features: [standardize]
clustering: {mixture: {start: ca_s}}
