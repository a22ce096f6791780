description: A one-class SVM on the scaled tags.
features: [standardize]
detector: {ocsvm: {nu: 0.1}}
