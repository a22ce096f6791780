description: The Mahalanobis distance from normal operation, over all tags.
detector: mahalanobis
