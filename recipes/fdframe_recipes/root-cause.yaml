description: A detector raises the event, and a Bayesian network names its cause. Set the network's target and causes.
# The network learns from brief upsets in the training rows, so the detector looks at ten rows for one that lasts.
features: [standardize, {lag: {lags: 9}}]
detector: pca
isolation: bn_posterior
