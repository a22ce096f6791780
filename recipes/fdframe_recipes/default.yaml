description: The one to start with. Watches every relation among the tags, and needs no tuning.
detector: mahalanobis
