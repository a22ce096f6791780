description: Root causes from a Bayesian network. Set its target and causes; with no target it only learns the network.
features: [discretize]
isolation: {bn_posterior: {learner: order_search}}
